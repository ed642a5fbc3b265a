import { type Block, note } from '../session/block.ts';
import { blockLines, type Layout, replyLines } from './blocks.ts';
import { MarkdownView } from './markdown.ts';
import { fit } from './text.ts';

/** Every frame compares every line, so at this many blocks the older half is let go. */
const MOST_BLOCKS = 2000;

/** These follow one another with no blank line between. */
function isOneLiner(block: Block): boolean {
  if (block.kind === 'note') return block.tone !== 'plain' && block.tone !== 'error';
  return block.kind === 'output' || (block.kind === 'call' && !block.diff);
}

/** The conversation as lines. It only grows at its end, since a change higher up makes pi-tui draw it all again. */
export class Transcript {
  #blocks: Block[] = [];
  #layout = '';
  #lines: string[] = [];
  #drawn = 0;
  readonly #markdown = new MarkdownView();
  #streaming = { text: '', lines: [] as string[] };

  add(blocks: readonly Block[]): void {
    for (const block of blocks) this.#blocks.push(block);
    if (this.#blocks.length <= MOST_BLOCKS) return;
    const remark = note('quiet', 'Earlier messages are no longer shown. "annal log" has them all.');
    this.#blocks = [remark, ...this.#blocks.slice(-MOST_BLOCKS / 2)];
    this.#layout = '';
  }

  /** `reply` is the one that is streaming. */
  lines(layout: Layout, reply: string): string[] {
    const key = JSON.stringify(layout);
    if (key !== this.#layout) this.#startOver(key);
    for (const block of this.#blocks.slice(this.#drawn)) this.#draw(block, layout);
    if (reply !== this.#streaming.text) {
      const lines = replyLines(reply, layout.width, this.#markdown).map((line) => fit(line, layout.width));
      this.#streaming = { text: reply, lines: lines.length > 0 ? ['', ...lines] : [] };
    }
    return this.#lines.concat(this.#streaming.lines);
  }

  #startOver(layout: string): void {
    this.#layout = layout;
    this.#lines = [];
    this.#drawn = 0;
    this.#streaming = { text: '', lines: [] };
  }

  #draw(block: Block, layout: Layout): void {
    const previous = this.#blocks[this.#drawn - 1];
    if (previous && !(isOneLiner(previous) && isOneLiner(block))) this.#lines.push('');
    for (const line of blockLines(block, layout)) this.#lines.push(fit(line, layout.width));
    this.#drawn++;
  }
}
