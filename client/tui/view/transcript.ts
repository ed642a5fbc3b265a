import { type Block, note } from '../../conversation/view.ts';
import { blockLines, type LastingBlock, type Layout, replyLines } from './blocks.ts';
import { MarkdownView } from './markdown.ts';
import { fit } from './text.ts';

/** Every frame compares every line, so at this many blocks the older half is let go. */
const MOST_BLOCKS = 2000;

type Streaming = { text: string; lines: string[]; restsUntil: number };
const NOTHING_STREAMING: Streaming = { text: '', lines: [], restsUntil: 0 };

/** These follow one another with no blank line between. */
function isOneLiner(block: Block): boolean {
  if (block.kind === 'note') return block.topic !== 'info' && block.topic !== 'error';
  return block.kind === 'output' || block.kind === 'thinking' || (block.kind === 'result' && !block.diff);
}

/** The conversation as lines. It only grows at its end, since a change higher up makes pi-tui draw it all again. */
export class Transcript {
  #blocks: LastingBlock[] = [];
  #layout = '';
  #lines: string[] = [];
  #drawn = 0;
  readonly #markdown = new MarkdownView();
  #streaming = NOTHING_STREAMING;

  add(blocks: readonly Block[]): void {
    for (const block of blocks) if (block.kind !== 'call') this.#blocks.push(block);
    if (this.#blocks.length <= MOST_BLOCKS) return;
    const remark = note('aside', 'Earlier messages are no longer shown. "annal log" has them all.');
    this.#blocks = [remark, ...this.#blocks.slice(-MOST_BLOCKS / 2)];
    this.#layout = '';
  }

  /** `reply` is the one that is streaming. */
  lines(layout: Layout, reply: string): string[] {
    const key = JSON.stringify(layout);
    if (key !== this.#layout) this.#startOver(key);
    for (const block of this.#blocks.slice(this.#drawn)) this.#draw(block, layout);
    const { text, restsUntil } = this.#streaming;
    const hasGrown = reply.startsWith(text);
    if (reply !== text && (!hasGrown || performance.now() >= restsUntil)) this.#stream(reply, layout.width);
    return this.#lines.concat(this.#streaming.lines);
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
    this.#drawn = 0;
    this.#streaming = NOTHING_STREAMING;
  }

  #draw(block: LastingBlock, layout: Layout): void {
    const previous = this.#blocks[this.#drawn - 1];
    if (previous && !(isOneLiner(previous) && isOneLiner(block))) this.#lines.push('');
    for (const line of blockLines(block, layout, this.#markdown)) this.#lines.push(fit(line, layout.width));
    this.#drawn++;
  }
}
