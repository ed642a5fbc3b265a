import { readFileSync, statSync } from 'node:fs';
import type { Node, ParseError } from 'jsonc-parser';
import { type AnnalError, codeOf, messageOf, refusal } from '../../shared/errors.ts';
import { cautionsOn, decodeText, type Encoding, markedEncoding } from '../../shared/text.ts';

/** A small file's text with `\n` line ends, or why it cannot be had; null if there is no such file. */
export function readTextFile(
  path: string,
  maxBytes: number,
  unmarked?: Encoding,
): { text: string; cautions: string[] } | { problem: string } | null {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats === undefined) return null;
    // Reading a pipe or a device could block the daemon for ever.
    if (!stats.isFile()) return { problem: 'it is not a regular file' };
    if (stats.size > maxBytes) return { problem: `it is larger than ${maxBytes / 1024} kB` };
    const bytes = readFileSync(path);
    return {
      text: decodeText(bytes, markedEncoding(bytes) ?? unmarked).replace(/\r\n?/g, '\n'),
      cautions: cautionsOn(path, bytes),
    };
  } catch (error) {
    const code = codeOf(error);
    return code === 'ENOTDIR' ? null : { problem: `it cannot be read (${code ?? messageOf(error)})` };
  }
}

const MAX_BYTES = 4 * 1024 * 1024;

const loadParser = (): Promise<typeof import('jsonc-parser')> => import('jsonc-parser');

/** `refuse` makes the error for a fault in one of the document's nodes, naming the file and the line. */
export type JsonDocument = {
  root: Node;
  cautions: string[];
  read(node: Node): unknown;
  refuse(at: { offset: number }, problem: string): AnnalError;
};

/** Takes a BOM, comments and trailing commas. Undefined if the file is absent; an empty file is an empty object. */
export async function readJsonDocument(path: string): Promise<JsonDocument | undefined> {
  // As JSON must be. One stray byte in a comment must not garble the path in a deny rule.
  const file = readTextFile(path, MAX_BYTES, 'utf-8');
  if (file === null) return undefined;
  if ('problem' in file) throw refusal(`${path}: ${file.problem}. Fix or remove it.`);
  return parseJsonDocument(path, file);
}

/** `path` names it in errors. */
export async function parseJsonDocument(
  path: string,
  file: { text: string; cautions: string[] },
): Promise<JsonDocument> {
  const refuse: JsonDocument['refuse'] = ({ offset }, problem) =>
    refusal(`${path}:${file.text.slice(0, offset).split('\n').length}: ${problem}`);

  const { getNodeValue, parseTree, printParseErrorCode } = await loadParser();
  const errors: ParseError[] = [];
  const root = parseTree(file.text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (error)
    throw refuse(error, `not valid JSON (${inWords(printParseErrorCode(error.error))}). Fix or remove the file.`);
  return {
    root: root ?? { type: 'object', offset: 0, length: 0, children: [] },
    cautions: file.cautions,
    read: getNodeValue,
    refuse,
  };
}

export async function readJsonFile(path: string, warnings: string[]): Promise<unknown> {
  const document = await readJsonDocument(path);
  warnings.push(...(document?.cautions ?? []));
  return document?.read(document.root);
}

/** For a flag that takes a file or its JSON. */
export const isInline = (given: string): boolean => given.trimStart().startsWith('{');

const inWords = (code: string): string => code.replace(/\B[A-Z]/g, ' $&').toLowerCase();
