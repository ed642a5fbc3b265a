import { messageOf } from '../../../shared/errors.ts';
import { FRONTMATTER_BYTES, YAML_ALIASES } from '../../../shared/limits.ts';
import { type Section, SkillFault } from './fault.ts';

/** Every scalar is its text or null, so that `007` and `2024-01-01` stay as they were written. */
export type Fields = Record<string, unknown>;

export const isFields = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** A key with nothing after it counts as left out. */
export const isGiven = (fields: Fields, key: string): boolean => (fields[key] ?? null) !== null;

let parse: ((text: string) => unknown) | undefined;

/** Required on first use, so that a daemon with no skills never runs it. */
function createParser(): (text: string) => unknown {
  const yaml: typeof import('js-yaml') = require('js-yaml');
  const word = (tag: string, pattern: RegExp) =>
    new yaml.Type(`tag:yaml.org,2002:${tag}`, {
      kind: 'scalar',
      resolve: (text: string) => pattern.test(text),
      construct: (text: string) => (tag === 'null' ? null : text),
    });
  const schema = new yaml.Schema({
    include: [yaml.FAILSAFE_SCHEMA],
    implicit: [word('null', /^(?:~|null)$/), word('merge', /^<<$/)],
    explicit: ['bool', 'int', 'float'].map((tag) => word(tag, /^/)),
  });
  return (text) => yaml.safeLoad(text, { schema });
}

const marked = (words: readonly string[], mark: string): string[] =>
  words.filter((word) => word.startsWith(mark)).map((word) => word.slice(1));

function countAliases(text: string): number {
  const words = text.match(/[&*][^\s,[\]{}]+/g) ?? [];
  const anchors = new Set(marked(words, '&'));
  return marked(words, '*').filter((name) => anchors.has(name)).length;
}

/** Whether a value is of a size that could have been written out. A few aliases can stand for gigabytes, or for a loop. */
function isModest(value: unknown): boolean {
  let room = 2 * FRONTMATTER_BYTES;
  const values = [value];
  for (const next of values) {
    const inner = typeof next === 'object' && next !== null ? Object.values(next) : [];
    room -= typeof next === 'string' ? next.length : inner.length;
    if (room < 0) return false;
    for (const item of inner) values.push(item);
  }
  return true;
}

/** Reads a YAML map, or throws a fault that names `what` and the line. */
export function readYaml({ text, line }: Section, what: string): Fields {
  if (text.trim() === '') return {};
  const repeats = (): SkillFault =>
    new SkillFault(
      line,
      `${what} repeats too much through YAML aliases`,
      `Use at most ${YAML_ALIASES}, of short values.`,
    );
  if (countAliases(text) > YAML_ALIASES) throw repeats();
  parse ??= createParser();
  let value: unknown;
  try {
    value = parse(text);
  } catch (error) {
    if (error instanceof RangeError) throw new SkillFault(line, `${what} is nested too deeply`, 'Flatten it.');
    const message = messageOf(error);
    const [, reason = message, at = '1'] = /^(.*) at line (\d+), column/.exec(message) ?? [];
    // The parser notices an unclosed bracket only past the end.
    const offset = Math.min(Math.max(Number(at) - 1, 0), text.trimEnd().split('\n').length - 1);
    const fix = 'Check the indentation, brackets and quotes.';
    throw new SkillFault(line + offset, `${what} is not valid YAML: ${reason.split('\n')[0]}`, fix);
  }
  if (value === undefined || value === null) return {};
  if (!isFields(value)) throw new SkillFault(line, `${what} is not a YAML map`, 'Write it as "key: value" lines.');
  if (!isModest(value)) throw repeats();
  return value;
}

/** Undefined where the value is no way of writing yes or no. */
export function readBoolean(value: unknown): boolean | undefined {
  if (typeof value !== 'string') return undefined;
  if (/^(?:true|yes|y|on|1)$/i.test(value.trim())) return true;
  return /^(?:false|no|n|off|0)$/i.test(value.trim()) ? false : undefined;
}
