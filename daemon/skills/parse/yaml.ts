import { messageOf } from '../../../shared/errors.ts';
import { type Section, SkillFault } from './fault.ts';

/** Every scalar is its text or null, so that `007` and `2024-01-01` stay as they were written. */
export type Fields = Record<string, unknown>;

export const isFields = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

let parse: ((text: string) => unknown) | undefined;

/** Required on first use, so that a daemon with no skills never runs it. The scan is synchronous. */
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

/** Reads a YAML map, or throws a fault that names `what` and the line. */
export function readYaml({ text, line }: Section, what: string): Fields {
  if (text.trim() === '') return {};
  parse ??= createParser();
  let value: unknown;
  try {
    value = parse(text);
  } catch (error) {
    const message = messageOf(error);
    const [, reason = message, at = '1'] = /^(.*) at line (\d+), column/.exec(message) ?? [];
    // The parser notices an unclosed bracket only past the end.
    const offset = Math.min(Math.max(Number(at) - 1, 0), text.trimEnd().split('\n').length - 1);
    const fix = 'Check the indentation, brackets and quotes.';
    throw new SkillFault(line + offset, `${what} is not valid YAML: ${reason.split('\n')[0]}`, fix);
  }
  if (value === undefined || value === null) return {};
  if (!isFields(value)) throw new SkillFault(line, `${what} is not a YAML map`, 'Write it as "key: value" lines.');
  return value;
}
