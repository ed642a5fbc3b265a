import { FRONTMATTER_BYTES } from '../../../shared/limits.ts';
import { SkillFault } from './fault.ts';

/** A part of a skill's file, and the line on which it starts. */
export type Section = { text: string; line: number };

const FIRST_TEXT = /<!--[\s\S]*?(?:-->|$)|(\S.*)/g;
const OPENING = /^---[ \t]*(?:ya?ml[ \t]*)?$/i;

export const lineAt = (section: Section, index: number): number =>
  section.line + section.text.slice(0, index).split('\n').length - 1;

/** The line of the last of `keys`, each looked for after the one before it. Falls back to the last one found. */
export function lineOfKey(section: Section, ...keys: string[]): number {
  let from = 0;
  for (const key of keys) {
    const name = key.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
    const pattern = new RegExp(`(?<=(?:^|[{,])[ \\t]*["']?)${name}["']?[ \\t]*:`, 'gm');
    pattern.lastIndex = from;
    from = pattern.exec(section.text)?.index ?? from;
  }
  return lineAt(section, from);
}

function bodyFrom(file: Section, start: number): Section {
  const rest = file.text.slice(start).trimStart();
  return { text: rest.trimEnd(), line: lineAt(file, file.text.length - rest.length) };
}

/** Blank lines and comments may stand above the frontmatter; were it missed, its guards would be too. */
function firstText(text: string): { text: string; at: number } {
  for (const match of text.matchAll(FIRST_TEXT)) if (match[1]) return { text: match[1], at: match.index };
  return { text: '', at: 0 };
}

/** Separates frontmatter from body. gray-matter cannot be left to do it: it lets an unclosed one swallow the body. */
export function splitFile(text: string): { header: Section; body: Section } {
  const file = { text: text.replace(/\r\n?/g, '\n'), line: 1 };
  const opening = firstText(file.text);
  if (!/^(?:---|\+\+\+)/.test(opening.text)) return { header: { text: '', line: 1 }, body: bodyFrom(file, 0) };
  const line = lineAt(file, opening.at);
  if (!OPENING.test(opening.text)) {
    const message = `frontmatter opened with "${opening.text.slice(0, 20)}" is not YAML, and is never evaluated`;
    throw new SkillFault(line, message, 'Write it as YAML between two "---" lines.');
  }
  const start = opening.at + opening.text.length + 1;
  const closing = /^---[ \t]*$/m.exec(file.text.slice(start));
  if (!closing) throw new SkillFault(line, 'the frontmatter is not closed', 'End it with a "---" line.');
  const header = file.text.slice(start, start + closing.index);
  if (Buffer.byteLength(header) > FRONTMATTER_BYTES) {
    throw new SkillFault(line, 'the frontmatter is over the limit of 64 kB', 'Move long text into the body.');
  }
  return { header: { text: header, line: line + 1 }, body: bodyFrom(file, start + header.length + closing[0].length) };
}
