import { stripVTControlCharacters } from 'node:util';
import { Markdown, type MarkdownTheme } from '@mariozechner/pi-tui';
import { bold, cyan, dim, italic, plain, struck, underline } from './style.ts';
import { hang, shown } from './text.ts';

const THEME: MarkdownTheme = {
  heading: plain,
  link: cyan,
  linkUrl: dim,
  code: cyan,
  codeBlock: plain,
  codeBlockBorder: dim,
  codeBlockIndent: '',
  quote: plain,
  quoteBorder: dim,
  hr: dim,
  listBullet: cyan,
  bold,
  italic,
  strikethrough: struck,
  underline,
};

const FENCE = /^\s*(?:[-*+] |\d+[.)] )?(`{3,}(?!.*`)|~{3,})(.*)/;
const LIST = /^(?:[-*+]|\d+[.)]) /m;
/** Tables, quotes and rules are laid out by the width. */
const NEEDS_WIDTH = /^\s*[|>]|^[-*_ ]{3,}$/m;
const UNWRAPPED = 2000;
/** The parser takes quadratic time over a paragraph. */
const LONGEST_PARSED = 50_000;

/** Cuts a text at the blank lines where Markdown starts afresh. */
function sectionsOf(text: string): string[] {
  const sections: string[][] = [];
  let fence = '';
  let afterBlank = true;
  for (const line of text.split('\n')) {
    if (sections.length === 0 || (afterBlank && !fence && /^\S/.test(line))) sections.push([]);
    // A link's definition would be swallowed, and its address with it.
    sections.at(-1)?.push(fence ? line : line.replace(/^\[(?=[^\]]+\]:)/, '\\['));
    const [, marks, rest = ''] = FENCE.exec(line) ?? [];
    if (marks && !fence) fence = marks;
    else if (marks?.startsWith(fence) && rest.trim() === '') fence = '';
    afterBlank = line.trim() === '';
  }
  return sections.map((lines) => lines.join('\n').trimEnd()).filter(Boolean);
}

const rendered = (text: string, width: number): string[] =>
  new Markdown(text, 0, 0, THEME).render(width).map((line) => line.trimEnd());

/** pi-tui wraps a list's item back to the margin. */
function hangItem(line: string, width: number): string[] {
  const indent = /^ *(?:- |\d+\. )?/.exec(stripVTControlCharacters(line))?.[0].length ?? 0;
  const [first = '', ...rest] = hang('', line, width - indent);
  return [first, ...rest.map((more) => ' '.repeat(indent) + more)];
}

function sectionLines(section: string, width: number): string[] {
  if (section.length > LONGEST_PARSED) return hang('', section, width);
  try {
    if (!LIST.test(section) || NEEDS_WIDTH.test(section)) return rendered(section, width);
    return rendered(section, UNWRAPPED).flatMap((line) => hangItem(line, width));
  } catch {
    // Deep enough nesting overflows the parser's stack.
    return hang('', section, width);
  }
}

/** Draws a reply. As it grows, only its last section is laid out again. */
export class MarkdownView {
  #width = 0;
  #sections = new Map<string, string[]>();

  lines(text: string, width: number): string[] {
    const known = width === this.#width ? this.#sections : new Map<string, string[]>();
    const sections = sectionsOf(shown(text));
    this.#width = width;
    this.#sections = new Map(sections.map((section) => [section, known.get(section) ?? sectionLines(section, width)]));
    return sections.flatMap((section) => ['', ...(this.#sections.get(section) ?? [])]).slice(1);
  }
}
