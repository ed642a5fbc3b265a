import type { Section } from './split.ts';
import { type Fields, readYaml } from './yaml.ts';

/** A top-level key with its value, which runs on over indented and blank lines. */
const ENTRY = /^([\w-]+):(?=\s)(.*(?:\n(?:[ \t].*|(?=\n)))*)/gm;
const PROSE_KEYS = ['description', 'argument-hint'];
const GUARD_LINE =
  /\n[ \t]+(?:disable-model-invocation|user-invocable|allowed-tools|context|hooks|sandbox|metadata|annal\.flow)[ \t]*:/;
/** A block scalar, an anchor, an alias, or one whole quoted string. */
const DELIBERATE =
  /^(?:[|>][-+\d]*(?:[ \t]*\n|[ \t]+#|$)|&\w+\s|!!|\*\w+$|(?:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')(?:\s+#.*)?$)/s;
const UNCLOSED = /^(?:\[[^\]]*|\{[^}]*|"[^"]*|'[^']*)$/;

/** Prose is taken to the end of its line even where YAML would read it, since YAML cuts it short at ` #`. */
const isProse = (key: string, value: string): boolean =>
  PROSE_KEYS.includes(key) && !DELIBERATE.test(value) && !UNCLOSED.test(value);

const isBadPlainValue = (value: string): boolean => /^[`@%]|^[^[{"'|>&*!#].*:(?:\s|$)/.test(value);

/** Puts a value in quotes, on as many lines as it had. */
function quoteLooseValue(entry: string, key: string, written: string): string {
  const value = written.trim();
  const startsBelow = /^[ \t]*\n/.test(written);
  const isLoose = isProse(key, value) || (!startsBelow && isBadPlainValue(value));
  // A guard that was indented by mistake must break the skill, and not vanish into the text above it.
  if (value === '' || !isLoose || GUARD_LINE.test(written)) return entry;
  const text = value.replace(/\n[ \t]*/g, ' ');
  return `${key}: ${JSON.stringify(text)}${written.replace(/[^\n]/g, '')}`;
}

/** Reads frontmatter as people write it. Only single values are repaired, so no key is ever dropped. */
export function readFrontmatter(header: Section): Fields {
  return readYaml({ ...header, text: header.text.replace(ENTRY, quoteLooseValue) }, 'the frontmatter');
}

/** Undefined where the value is no way of writing yes or no. */
export function readBoolean(value: unknown): boolean | undefined {
  if (typeof value !== 'string') return undefined;
  if (/^(?:true|yes|y|on|1)$/i.test(value.trim())) return true;
  return /^(?:false|no|n|off|0)$/i.test(value.trim()) ? false : undefined;
}
