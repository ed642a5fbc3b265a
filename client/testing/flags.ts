// A case's flags: which of them need trust, and the options that they give a turn.
import { resolve } from 'node:path';
import { type Command, Option } from 'commander';
import { messageOf, refusal } from '../../shared/errors.ts';
import { clip } from '../../shared/escape.ts';
import type { TurnOptions } from '../../shared/events/turn.ts';
import { isInline } from '../cli/arguments/files.ts';
import { optionNamed, sortArguments } from '../cli/arguments/sort.ts';
import { addTurnFlags, type TurnFlags, turnOptions } from '../cli/arguments/turn-flags.ts';
import { emptyProgram, execute } from '../cli/program.ts';
import { isInside } from './case.ts';

/** `annal test` settles these itself. */
const NOT_FOR_CASES = /^--(model|provider|stdin|detach|wait|cancel-on-exit)(=|$)/;
/** Any other may grant, as may one that is added later. */
const HARMLESS =
  /^--(yes|require-skill|permission-mode=(default|plan|dontAsk)|(file|effort|timeout|max-turns|max-budget-usd|json-schema|agent|tools|disallowedTools|disallowed-tools|(append-)?system-prompt(-file)?)=.*)$/s;

const parser = (): Command =>
  addTurnFlags(emptyProgram()).addOption(new Option('--remember <scope>').choices(['session', 'project']));

const { options: OPTIONS } = parser();

/** Each as `--name=value`, with its value again if that is a path. */
function sorted(words: readonly string[]): { flag: string; name: string; path: string | null }[] {
  // After an operand, a list takes every word that follows it.
  const { flags, operands } = sortArguments(['prompt', ...words], OPTIONS);
  if (operands[1] !== undefined) throw refusal(`"${clip(operands[1])}" in flags is no flag, and the value of none.`);
  return flags.map((flag) => {
    const [, name = flag, value] = /^(.*?)=(.*)$/s.exec(flag) ?? [];
    const option = optionNamed(name, OPTIONS);
    if (!option || NOT_FOR_CASES.test(flag)) throw refusal(`a case cannot have the flag ${clip(name)}. Leave it out.`);
    const isPath = /<(path|dir)/.test(option.flags) || (/<(json|configs)/.test(option.flags) && !isInline(value ?? ''));
    return { flag, name, path: isPath ? (value ?? null) : null };
  });
}

/** The first flag that only a trusted project's case may have. */
export function grantAmong(words: readonly string[]): string | undefined {
  const leaves = (path: string): boolean => !isInside(path.replace(/^\$\{CLAUDE_(PROJECT|SKILL)_DIR\}/, '.'));
  return sorted(words).find(({ flag, path }) => !HARMLESS.test(flag) || (path !== null && leaves(path)))?.flag;
}

/** The one answer to a permission question that needs no trust. */
export const isNo = (text: string): boolean => text.trim().toLowerCase() === 'no';

/** Relative paths start from the case's `project`. */
export async function turnOf(words: string[], project: string): Promise<{ options: TurnOptions; files: string[] }> {
  const program = parser();
  const absolute = sorted(words).map(({ flag, name, path }) => (path ? `${name}=${resolve(project, path)}` : flag));
  await execute(program, absolute, 'annal');
  const flags = program.opts<TurnFlags & Pick<TurnOptions, 'remember'>>();
  return { options: { ...(await turnOptions(flags)), remember: flags.remember }, files: flags.file ?? [] };
}

/** Says which file a refusal is about. */
export async function about<T>(file: string, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw refusal(`${file}: ${messageOf(error)}`);
  }
}
