// A seal as it is kept: a text file, and its signature beside it.
import { lstatSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { AnnalError, codeOf, failure, messageOf, refusal } from '../../shared/errors.ts';
import type { Signed } from '../../shared/events/step.ts';
import { MB, SEAL_BYTES } from '../../shared/limits.ts';
import type { Seal } from '../../shared/protocol/views.ts';
import { checkSignature, sign } from '../../shared/signatures.ts';
import { decodeText } from '../../shared/text.ts';
import { flagBytes, flagFile } from './arguments/files.ts';

/** An approval's text begins with "approve", so neither can pass for the other. */
const FIRST_LINE = 'annal-seal 1';
const TIME = /^time (\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z)$/;
const SESSION = /^([0-9a-f-]{36}) ([1-9]\d{0,9}) ([0-9a-f]{64})$/;

const textOf = ({ time, sessions }: Seal): string =>
  [FIRST_LINE, `time ${time}`, ...sessions.map(({ id, count, head }) => `${id} ${count} ${head}`), ''].join('\n');

function parse(file: string, text: string): Seal {
  const [first = '', second = '', ...lines] = text.replace(/\n$/, '').split('\n');
  if (first !== FIRST_LINE && /^annal-seal \d+$/.test(first))
    throw failure(`${file} is a seal of a newer Annal. Upgrade to read it.`);
  const time = TIME.exec(second)?.[1];
  if (first !== FIRST_LINE || !time) throw failure(`${file} is not a seal. Name the file that "annal seal" wrote.`);
  const sessions = lines.map((line, index) => {
    const [, id, count, head] = SESSION.exec(line) ?? [];
    if (!id || !head) throw failure(`${file}: line ${index + 3} is not a session's id, count and head.`);
    return { id, count: Number(count), head };
  });
  return { time, sessions };
}

function refuseTaken(file: string): void {
  for (const path of [file, `${file}.sig`])
    if (lstatSync(path, { throwIfNoEntry: false }))
      throw refusal(`${path} already exists, and a seal is never overwritten. Name a new file.`);
}

/** The seal appears only once it is whole, and its signature is there. */
export function writeSeal(file: string, seal: Seal, key: string): void {
  const text = textOf(seal);
  if (text.length > SEAL_BYTES)
    throw refusal(
      `a seal is limited to ${SEAL_BYTES / MB} MB, and ${seal.sessions.length} sessions do not fit. Export and delete some first.`,
    );
  // A stored hash can be any text, and what cannot be read back would prove nothing of the other sessions either.
  const damaged = seal.sessions.find(({ id, count, head }) => !SESSION.test(`${id} ${count} ${head}`));
  if (damaged) throw failure(`session ${damaged.id} is damaged, and nothing was sealed. See "annal verify".`);
  const draft = join(dirname(file), `annal-seal-${process.pid}.partial`);
  const made: string[] = [];
  try {
    refuseTaken(file);
    const signature = sign(text, key);
    // A passphrase may have taken a while.
    refuseTaken(file);
    for (const [path, content] of [
      [`${file}.sig`, signature],
      [file, text],
    ] as const) {
      made.push(draft);
      writeFileSync(draft, content, { flag: 'wx', flush: true });
      renameSync(draft, path);
      made.push(path);
    }
  } catch (error) {
    for (const path of made) rmSync(path, { force: true });
    if (error instanceof AnnalError) throw error;
    throw refusal(
      `cannot write ${file} (${codeOf(error) ?? messageOf(error)}). Choose a folder that you can write to.`,
    );
  }
}

/** The text as it was before an editor, a mail program or git saved it again. */
const asWritten = (bytes: Buffer): string =>
  `${decodeText(bytes)
    .trim()
    .replace(/\s+/g, (space) => (/[\r\n]/.test(space) ? '\n' : ' '))}\n`;

/** Reads a seal whose signature is good, and is by one of the signers. */
export async function readSeal(file: string, signers: string): Promise<{ seal: Seal; signed: Signed }> {
  const bytes = await flagBytes('--seal', file, SEAL_BYTES);
  const allowed = await flagFile('--signers', signers);
  if (!lstatSync(`${file}.sig`, { throwIfNoEntry: false }))
    throw failure(`${file} has no signature. Keep ${file}.sig beside it.`);
  const signature = asWritten(await flagBytes('the signature', `${file}.sig`));
  if (!/^-----BEGIN SSH SIGNATURE-----\n.+\n-----END SSH SIGNATURE-----\n$/s.test(signature))
    throw failure(`${file}.sig is not a whole SSH signature. Get the original.`);
  const claim = { signature, allowed, time: new Date().toISOString() };
  const check = (text: string | Buffer) => checkSignature({ ...claim, text }, { PATH: process.env.PATH ?? '' });
  const signed = await check(bytes);
  if (signed === 'unlisted')
    throw failure(
      `${file} was not signed by a key that ${signers} lists as valid now.\nEach signer has a line there: a name, a space, and the text of their .pub file. If the line has namespaces=, that must include annal.`,
    );
  if (signed !== 'bad') return { seal: parse(file, bytes.toString()), signed };
  if ((await check(asWritten(bytes))) === 'bad')
    throw failure(
      `the signature does not fit ${file}: the file was changed, or ${file}.sig was made for something else.`,
    );
  throw failure(
    `the signature does not fit ${file}, which was saved again with other line ends (CRLF), blank space, a BOM or another encoding.\nIts words are as signed. Get the original, or save it as UTF-8 with no BOM, and one LF after each line.`,
  );
}
