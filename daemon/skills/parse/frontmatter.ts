import { FRONTMATTER_BYTES } from '../../../shared/limits.ts';
import { lineAt, type Section, SkillFault } from './fault.ts';
import { type Fields, readYaml } from './yaml.ts';

const FIRST_TEXT = /<!--[\s\S]*?(?:-->|$)|(\S[^\n]*)/g;
const OPENING = /^---[ \t]*(?:ya?ml[ \t]*)?$/i;
const CLOSING = '\n---';

/** A top-level key with its value, which runs on over indented and blank lines. */
const ENTRY = /^([\w-]+):(?=\s)(.*(?:\n(?:[ \t].*|(?=\n)))*)/gm;
const PROSE_KEYS = ['description', 'argument-hint'];
const GUARD_LINE =
  /\n[ \t]+(?:disable-model-invocation|user-invocable|allowed-tools|context|hooks|sandbox|metadata|annal\.flow)[ \t]*:/;
/** A block scalar, an anchor, an alias, or one whole quoted string. */
const DELIBERATE =
  /^(?:[|>][-+\d]*(?:[ \t]*\n|[ \t]+#|$)|&\w+\s|!!|\*\w+$|(?:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')(?:\s+#.*)?$)/s;
const UNCLOSED = /^(?:\[[^\]]*|\{[^}]*|"[^"]*|'[^']*)$/;

/** Throws a `SkillFault` where the frontmatter is broken. */
export function readFrontmatter(text: string): { header: Section; fields: Fields; body: Section } {
  // Several times faster than `replace`, where there are very many.
  const file = { text: text.split('\r\n').join('\n').split('\r').join('\n'), line: 1 };
  const bounds = boundsOfFrontmatter(file);
  if (bounds === null) {
    refuseBuriedFrontmatter(file);
    return { header: { text: '', line: 1 }, fields: {}, body: bodyOf(file, file.text) };
  }
  const { start, end } = bounds;
  const header = { text: `${file.text.slice(start + 1, end)}\n`, line: lineAt(file, start) + 1 };
  const fields = readYaml(repaired(header), 'the frontmatter');
  return { header, fields, body: bodyOf(file, file.text.slice(end + CLOSING.length)) };
}

/** The line breaks after the opening line and before the closing one, or null if there is no frontmatter. */
function boundsOfFrontmatter(file: Section): { start: number; end: number } | null {
  const opening = firstText(file.text);
  if (!/^(?:---|\+\+\+)/.test(opening.text)) return null;
  const line = lineAt(file, opening.at);
  if (!OPENING.test(opening.text)) {
    const message = `frontmatter opened with "${opening.text.slice(0, 20)}" is not YAML, and is never evaluated`;
    throw new SkillFault(line, message, 'Write it as YAML between two "---" lines.');
  }
  const start = opening.at + opening.text.length;
  const rest = file.text.slice(start);
  const end = rest.indexOf(CLOSING);
  if (end < 0) throw new SkillFault(line, 'the frontmatter is not closed', 'End it with a "---" line.');
  if (!/^\n---[ \t]*(?:\n|$)/.test(rest.slice(end))) {
    throw new SkillFault(
      lineAt(file, start + end + 1),
      'the frontmatter is not closed before this line, which only starts like its end',
      'Write just "---", or remove the line.',
    );
  }
  if (Buffer.byteLength(rest.slice(0, end)) > FRONTMATTER_BYTES) {
    throw new SkillFault(line, 'the frontmatter is over the limit of 64 kB', 'Move long text into the body.');
  }
  return { start, end: start + end };
}

/** As a chat window hands a skill out: in a code fence, or under a sentence. It would run without its guards. */
function refuseBuriedFrontmatter(file: Section): void {
  const { at } = firstText(file.text);
  const fenced = /^(?:`{3,}|~{3,})[\w ]*\n\s*---[ \t]*\n[\w-]+:/.test(file.text.slice(at, at + 200));
  const guard = file.text.search(/(?<![\w`])(?:annal\.flow|disable-model-invocation)["']?:/);
  if (!fenced && guard === -1) return;
  const place = fenced ? 'is inside a code fence' : 'is not at the top of the file';
  const fix = `Remove ${fenced ? 'the opening and closing fence' : 'what stands above or around it'}, so that the file begins with "---".`;
  throw new SkillFault(lineAt(file, fenced ? at : guard), `the frontmatter ${place}`, fix);
}

/** Blank lines and comments may stand above the frontmatter; were it missed, its guards would be too. */
function firstText(text: string): { text: string; at: number } {
  for (const match of text.matchAll(FIRST_TEXT)) if (match[1]) return { text: match[1], at: match.index };
  return { text: '', at: 0 };
}

/** `content` is the end of the file. */
function bodyOf(file: Section, content: string): Section {
  const rest = content.trimStart();
  return { text: rest.trimEnd(), line: lineAt(file, file.text.length - rest.length) };
}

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

/** Frontmatter as people write it, made YAML. Only single values are repaired, so no key is ever dropped. */
const repaired = (header: Section): Section => ({ ...header, text: header.text.replace(ENTRY, quoteLooseValue) });

/** Undefined where the value is no way of writing yes or no. */
export function readBoolean(value: unknown): boolean | undefined {
  if (typeof value !== 'string') return undefined;
  if (/^(?:true|yes|y|on|1)$/i.test(value.trim())) return true;
  return /^(?:false|no|n|off|0)$/i.test(value.trim()) ? false : undefined;
}
