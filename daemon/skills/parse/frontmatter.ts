import { FRONTMATTER_BYTES } from '../../../shared/limits.ts';
import { keyLine, lineAt, type Section, SkillFault } from './fault.ts';
import { FLOW_SPELLING } from './flow.ts';
import { type Fields, readYaml } from './yaml.ts';

const FIRST_TEXT = /<!--[\s\S]*?(?:-->|$)|(\S[^\n]*)/g;
const OPENING = /^---[ \t]*(?:ya?ml[ \t]*)?$/i;
const FENCED = /^(?:`{3,}|~{3,})[\w ]*\n\s*\\?---[ \t]*\n[\w-]+:/;
const ESCAPED = /^\\-\\?-\\?-[ \t\\]*\n\s*[\w\\-]+:/;
const BURIED_GUARD = keyLine(FLOW_SPELLING, /disable\\?-model\\?-invocation/);
const FALSE_INDENT = /^([ \t]*)(?![ \t])([\s\p{Cf}])[\s\p{Cf}]*(.*)/u;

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
  const start = startOfFrontmatter(file);
  if (start === null) {
    refuseBuriedFrontmatter(file);
    return { header: { text: '', line: 1 }, fields: {}, body: bodyOf(file, file.text) };
  }
  const line = lineAt(file, start) + 1;
  const headerOf = (raw: string): Section => ({ text: `${raw.slice(1)}\n`, line });
  const yaml = (raw: string): Fields => {
    refuseFalseIndents(headerOf(raw));
    return readYaml(repaired(headerOf(raw)), 'the frontmatter');
  };
  // Required here, so that a daemon with no skills never runs it.
  const matter: typeof import('gray-matter') = require('gray-matter');
  // With a bare opening line, no other engine can be chosen. Given options, it skips its global cache.
  const { matter: raw, data: fields, content } = matter(`---${file.text.slice(start)}`, { engines: { yaml } });
  return { header: headerOf(raw), fields, body: bodyOf(file, content) };
}

/**
 * The end of the opening line, or null if there is none. This refuses what gray-matter would get wrong: it lets an
 * unclosed frontmatter swallow the body, and closes one at any line that starts with three dashes.
 */
function startOfFrontmatter(file: Section): number | null {
  const opening = firstText(file.text);
  if (!/^(?:---|\+\+\+)/.test(opening.text)) return null;
  const line = lineAt(file, opening.at);
  if (!OPENING.test(opening.text)) {
    const message = `frontmatter opened with "${opening.text.slice(0, 20)}" is not YAML, and is never evaluated`;
    throw new SkillFault(line, message, 'Write it as YAML between two "---" lines.');
  }
  const start = opening.at + opening.text.length;
  const rest = file.text.slice(start);
  const end = rest.indexOf('\n---');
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
  // gray-matter takes quadratic time over a stretch of blank lines.
  const gap = rest.slice(0, end).search(/(?<!\s)\s{1000}/);
  if (gap !== -1) {
    throw new SkillFault(lineAt(file, start + gap), 'the frontmatter has 1,000 blanks in a row', 'Remove them.');
  }
  return start;
}

/** Web pages and input methods indent with spaces that YAML takes for part of a key, which is then another key. */
function refuseFalseIndents({ text, line }: Section): void {
  for (const [index, written] of text.split('\n').entries()) {
    const [, indent = '', space, rest = ''] = FALSE_INDENT.exec(written) ?? [];
    // A paragraph of a description may well begin with one.
    if (!space || rest === '' || (indent !== '' && !/^(?:- |["']?[\w.-]+["']?\s*:)/.test(rest))) continue;
    const code = space.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0');
    throw new SkillFault(line + index, `this line is indented with U+${code}`, 'Indent it with ordinary spaces.');
  }
}

/** As a chat window or an editor hands a skill out: fenced, escaped, or under a sentence. It would run without its guards. */
function refuseBuriedFrontmatter(file: Section): void {
  const { at } = firstText(file.text);
  const top = file.text.slice(at, at + 200);
  const fault = (index: number, place: string, extra: string): SkillFault =>
    new SkillFault(
      lineAt(file, index),
      `the frontmatter ${place}`,
      `Remove ${extra}, so that the file begins with "---".`,
    );
  if (FENCED.test(top)) throw fault(at, 'is inside a code fence', 'the opening and closing fence');
  if (ESCAPED.test(top)) throw fault(at, 'is escaped as Markdown', 'the backslashes in a plain text editor');
  const guard = file.text.search(BURIED_GUARD);
  if (guard !== -1) throw fault(guard, 'is not at the top of the file', 'what stands above or around it');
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
