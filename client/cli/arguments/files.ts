import { createReadStream, statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { ParseError } from 'jsonc-parser';
import { codeOf, messageOf, refusal } from '../../../shared/errors.ts';
import { clip } from '../../../shared/escape.ts';
import type { JsonObject } from '../../../shared/events/values.ts';
import { isObject } from '../../../shared/json.ts';
import { MB, PROMPT_BYTES } from '../../../shared/limits.ts';
import { cautionsOn, decodeText } from '../../../shared/text.ts';
import { warn } from '../../terminal/output.ts';

const UNREADABLE: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a directory',
  EACCES: 'you may not read it',
};

const unusable = (flag: string, path: string, problem: string): Error => refusal(`${flag} ${clip(path)}: ${problem}.`);

/** What is in the file or pipe that a flag names. */
export async function flagBytes(flag: string, path: string, limit = PROMPT_BYTES): Promise<Buffer> {
  // `end` is the last byte read, so one too many shows that there is more.
  const chunks = await createReadStream(path, { end: limit })
    .toArray()
    .catch((error: unknown) => {
      throw unusable(flag, path, `${UNREADABLE[codeOf(error) ?? ''] ?? messageOf(error)}. Check the path`);
    });
  const bytes = Buffer.concat(chunks);
  if (bytes.length > limit) throw unusable(flag, path, `it is over the limit of ${limit / MB} MB. Give a shorter one`);
  return bytes;
}

export async function flagFile(flag: string, path: string): Promise<string> {
  const bytes = await flagBytes(flag, path);
  const text = decodeText(bytes);
  if (text.includes('\0')) throw unusable(flag, path, 'it is not text. Save it as UTF-8');
  for (const caution of cautionsOn(path, bytes)) warn(caution);
  return text.replace(/\r\n?/g, '\n');
}

export const isInline = (value: string): boolean => /^\s*([{["]|(true|false|null|\d+)\s*$)/.test(value);

/** An object, written out or in a file. Comments and trailing commas are taken, as in a settings file. */
export async function flagObject(flag: string, value: string): Promise<JsonObject> {
  const text = isInline(value) ? value : await flagFile(flag, value);
  const { getNodeValue, parseTree } = await import('jsonc-parser');
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { allowTrailingComma: true });
  const [error] = errors;
  if (error) {
    const lines = text.slice(0, error.offset).split('\n');
    const place = `line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`;
    const way = flag.startsWith('--') ? 'Give an object in single quotes, or a file that holds one' : 'Mend it there';
    throw refusal(`${flag} is not valid JSON at ${place}. ${way}.`);
  }
  const object: unknown = root && getNodeValue(root);
  if (!isObject(object) || Array.isArray(object)) throw refusal(`${flag} must be a JSON object, in { and }.`);
  return object;
}

/** The daemon reads a settings file itself, but cannot open this process's pipes. */
export async function settingsFlag(value: string): Promise<string> {
  if (value.trimStart().startsWith('{')) return value;
  const isPipe = /^\/dev\/(stdin|fd\/)/.test(value) || statSync(value, { throwIfNoEntry: false })?.isFIFO();
  return isPipe ? JSON.stringify(await flagObject('--settings', value)) : resolve(value);
}
