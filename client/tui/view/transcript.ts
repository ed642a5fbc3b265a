import { isDeepStrictEqual } from 'node:util';
import type { Question } from '../../../shared/events/question.ts';
import { type Block, note } from '../../conversation/view.ts';
import { blockLines, type LastingBlock, type Layout, replyLines } from './blocks.ts';
import { isOpen } from './checklist.ts';
import { MarkdownView } from './markdown.ts';
import { fit } from './text.ts';

/** Every frame compares every line, so at this many blocks the older half is let go. */
const MOST_BLOCKS = 2000;
/** What the choices, the editor and the status line take below a question. */
const FOOTER_ROWS = 10;

type Streaming = { text: string; lines: string[]; restsUntil: number };
const NOTHING_STREAMING: Streaming = { text: '', lines: [], restsUntil: 0 };

/** These follow one another with no blank line between. */
function isOneLiner(block: LastingBlock): boolean {
  if (block.kind === 'note') return block.topic !== 'info' && block.topic !== 'error';
  return ['output', 'thinking', 'answered'].includes(block.kind) || (block.kind === 'result' && !block.diff);
}

/** The conversation as lines. It changes only near its end, since a change higher up makes pi-tui draw it all again. */
export class Transcript {
  #blocks: LastingBlock[] = [];
  #layout = '';
  #lines: string[] = [];
  /** Where each block that has been drawn begins in `#lines`. */
  #starts: number[] = [];
  #asked: Question | undefined;
  readonly #markdown = new MarkdownView();
  #streaming = NOTHING_STREAMING;

  add(blocks: readonly Block[]): void {
    for (const block of blocks) {
      if (block.kind === 'question') this.#asked = block.question;
      // What is under way is in the footer.
      if (block.kind === 'todos' && (block.todos.length === 0 || block.todos.some(isOpen))) continue;
      if (block.kind !== 'call' && !(block.kind === 'note' && block.topic === 'progress'))
        this.#blocks.push(block.kind === 'result' ? this.#withAskedDiff(block) : block);
    }
    if (this.#blocks.length <= MOST_BLOCKS) return;
    const remark = note('aside', 'Earlier messages are no longer shown. "annal log" has them all.');
    this.#blocks = [remark, ...this.#blocks.slice(-MOST_BLOCKS / 2)];
    this.#layout = '';
  }

  /** Makes one line of a question and the prompt, with this text, that answered it, unless it has scrolled out of view. */
  fold(id: string, text: string, rows: number): void {
    const at = this.#blocks.findLastIndex((block) => block.kind === 'question' && block.question.id === id);
    const answerAt = this.#blocks.findIndex((block, i) => i > at && block.kind === 'prompt' && block.text === text);
    const [asked, answer] = [this.#blocks[at], this.#blocks[answerAt]];
    // A plan is what the work that follows is held against.
    if (asked?.kind !== 'question' || asked.question.kind === 'plan' || answer?.kind !== 'prompt') return;
    const [start = this.#lines.length, end = this.#lines.length] = this.#starts.slice(at, at + 2);
    if (end - start > rows - FOOTER_ROWS) {
      this.#asked = undefined;
      return;
    }
    this.#blocks[answerAt] = { kind: 'answered', question: asked.question, answer };
    this.#blocks.splice(at, 1);
    this.#starts.splice(at);
    this.#lines.length = start;
  }

  /** `reply` is the one that is streaming. */
  lines(layout: Layout, reply: string): string[] {
    const key = JSON.stringify(layout);
    if (key !== this.#layout) this.#startOver(key);
    for (const block of this.#blocks.slice(this.#starts.length)) this.#draw(block, layout);
    const { text, restsUntil } = this.#streaming;
    const hasGrown = reply.startsWith(text);
    if (reply !== text && (!hasGrown || performance.now() >= restsUntil)) this.#stream(reply, layout.width);
    return this.#lines.concat(this.#streaming.lines);
  }

  /** A result comes without the diff that its question showed, which is folded away by then. */
  #withAskedDiff(result: Extract<Block, { kind: 'result' }>): LastingBlock {
    const asked = this.#asked;
    if (asked?.kind !== 'permission' || !isDeepStrictEqual(asked.tool.input, result.tool.input)) return result;
    this.#asked = undefined;
    return result.outcome === 'done' ? { ...result, diff: result.diff ?? asked.diff } : result;
  }

  /** The longer a reply takes to lay out, the less often that is done, so that keys are still heard. */
  #stream(text: string, width: number): void {
    const began = performance.now();
    // A line that stood there before is known to fit.
    const before = this.#streaming.lines;
    const lines = replyLines(text, width, this.#markdown).map((line, i) =>
      line === before[i + 1] ? line : fit(line, width),
    );
    const restsUntil = began + 4 * (performance.now() - began);
    this.#streaming = { text, lines: lines.length > 0 ? ['', ...lines] : [], restsUntil };
  }

  #startOver(layout: string): void {
    this.#layout = layout;
    this.#lines = [];
    this.#starts = [];
    this.#streaming = NOTHING_STREAMING;
  }

  #draw(block: LastingBlock, layout: Layout): void {
    const previous = this.#blocks[this.#starts.length - 1];
    this.#starts.push(this.#lines.length);
    if (previous && !(isOneLiner(previous) && isOneLiner(block))) this.#lines.push('');
    for (const line of blockLines(block, layout, this.#markdown)) this.#lines.push(fit(line, layout.width));
  }
}
