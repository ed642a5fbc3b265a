import { readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Flow, StepOf } from '../../shared/events/skill.ts';
import { SIGNERS_BYTES } from '../../shared/limits.ts';
import { decodeText } from '../../shared/text.ts';
import type { Definition } from './parse/definition.ts';
import { SkillFault, sectionFrom, sliceFrom } from './parse/fault.ts';

const KEY_TYPE = String.raw`(?:ssh|ecdsa|sk)-[\w.@-]+ +AAAA`;
const SIGNER = new RegExp(String.raw`^(?!${KEY_TYPE})\S.*\s${KEY_TYPE}`);

/** Without comments, and with the line ends and the encoding that OpenSSH reads. */
function readList(path: string, { file, count }: NonNullable<StepOf<'approve'>['signers']>, line: number): string {
  const fault = (problem: string, fix: string): SkillFault =>
    new SkillFault(line, `the signers file "${file}" ${problem}`, fix);
  const form = 'Give each signer a line: a name, a space, and the text of their .pub file.';
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile()) throw fault("is not in the skill's folder", form);
  if (stats.size > SIGNERS_BYTES)
    throw fault(`is over the limit of ${SIGNERS_BYTES / 1024} kB`, 'List only those who approve.');
  const lines = decodeText(readFileSync(path))
    .split(/\r\n?|\n/)
    .map((text) => text.replace(/\s+/g, ' ').trim().replace(/^#.*/, ''));
  const wrong = lines.findIndex((text) => text !== '' && !SIGNER.test(text));
  if (wrong !== -1) throw fault(`has no name and key on its line ${wrong + 1}`, form);
  const signers = lines.filter(Boolean);
  // One line can stand for many, with a wildcard or as a certificate authority.
  if (signers.length < count && !signers.some((text) => /[*?]|cert-authority/.test(text)))
    throw fault(`lists ${signers.length}, and ${count} must sign`, form);
  return `${signers.join('\n')}\n`;
}

/** The flow with its lists of signers, which lie beside the skill's file at `path`. Throws a `SkillFault`. */
export function withSigners({ flow, header }: Pick<Definition, 'flow' | 'header'>, path: string): Flow | null {
  if (!flow?.steps) return flow;
  let rest = sectionFrom(header, 'steps');
  const steps = flow.steps.map((step) => {
    if (step.kind !== 'approve' || !step.signers) return step;
    const own = sectionFrom(rest, 'signers');
    rest = sliceFrom(own, own.text.indexOf(':') + 1);
    const allowed = readList(join(dirname(path), step.signers.file), step.signers, own.line);
    return { ...step, signers: { ...step.signers, allowed } };
  });
  return { ...flow, steps };
}
