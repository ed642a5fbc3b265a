import { stripVTControlCharacters } from 'node:util';
import { createContext, Script } from 'node:vm';
import { Markdown, type MarkdownTheme } from '@mariozechner/pi-tui';
import { bold, cyan, dim, italic, plain, struck, underline } from './style.ts';
import { codeLines } from './syntax.ts';
import { hang, shown } from './text.ts';

const THEME: MarkdownTheme = {
  heading: plain,
  link: cyan,
  linkUrl: dim,
  code: cyan,
  codeBlock: plain,
  highlightCode: codeLines,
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

const FENCE = /^\s*(?:[-*+] |\d+[.)] )?(`{3,}(?=[^`]*$)|~{3,})(.*)/;
const LIST = /^(?:[-*+]|\d+[.)]) /m;
/** Tables, quotes and rules are laid out by the width. */
const NEEDS_WIDTH = /^ *[|>]|^[-*_ ]{3,}$/m;
const UNWRAPPED = 2000;
/** The parser takes quadratic time over a paragraph. */
const LONGEST_PARSED = 50_000;
/** The time that a reply's layout may take, far above what an ordinary one needs. */
const ALLOWANCE = { firstMs: 600, leastMs: 60, msPerCharacter: 0.002, mostMs: 1500 };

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

function formatted(section: string, width: number): string[] {
  if (!LIST.test(section) || NEEDS_WIDTH.test(section)) return rendered(section, width);
  return rendered(section, UNWRAPPED).flatMap((line) => hangItem(line, width));
}

const CALL = new Script('work()');
const caller = createContext();

/**
 * Null if the work takes longer, or overflows the stack. Many shapes of text make the parser do either, and only a
 * script's timeout can stop a regular expression midway.
 */
function within(ms: number, work: () => string[]): string[] | null {
  caller.work = work;
  try {
    return CALL.runInContext(caller, { timeout: Math.ceil(ms) });
  } catch {
    return null;
  }
}

/** Draws replies, one after another. As one grows, only its last section is laid out again. */
export class MarkdownView {
  #width = 0;
  /** Null for a section that is shown as it was written. */
  #sections = new Map<string, string[] | null>();
  #plainLines = new Map<string, string[]>();
  /** The last section that the parser failed on. It will fail on more of the same. */
  #abandoned: string | undefined;
  /** Halved by each failure, so that a conversation full of them still opens quickly. */
  #patienceMs = ALLOWANCE.firstMs;

  lines(text: string, width: number): string[] {
    if (width !== this.#width) {
      this.#sections.clear();
      this.#plainLines.clear();
      this.#width = width;
    }
    const sections = sectionsOf(shown(text));
    this.#format(sections, Math.min(this.#patienceMs + text.length * ALLOWANCE.msPerCharacter, ALLOWANCE.mostMs));
    const known = this.#plainLines;
    this.#plainLines = new Map();
    const plainLine = (line: string): string[] => {
      const lines = this.#plainLines.get(line) ?? known.get(line) ?? hang('', line, width);
      this.#plainLines.set(line, lines);
      return lines;
    };
    return sections
      .flatMap((section) => ['', ...(this.#sections.get(section) ?? section.split('\n').flatMap(plainLine))])
      .slice(1);
  }

  /** A section may take half of the time that is left, so that one bad section does not spoil those after it. */
  #format(sections: readonly string[], ms: number): void {
    const deadline = performance.now() + ms;
    const known = this.#sections;
    this.#sections = new Map();
    for (const section of new Set(sections)) {
      const share = (deadline - performance.now()) / 2;
      this.#sections.set(section, known.has(section) ? (known.get(section) ?? null) : this.#attempt(section, share));
    }
  }

  #attempt(section: string, ms: number): string[] | null {
    if (ms < 5 || section.length > LONGEST_PARSED) return null;
    if (this.#abandoned !== undefined && section.startsWith(this.#abandoned)) return null;
    const lines = within(ms, () => formatted(section, this.#width));
    if (lines) return lines;
    this.#patienceMs = Math.max(this.#patienceMs / 2, ALLOWANCE.leastMs);
    // A short one only met a busy machine.
    if (section.length > 200) this.#abandoned = section;
    return null;
  }
}
