import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { closeSync, openSync, rmSync, writeFileSync } from 'node:fs';
import type { Part, Spill } from '../../shared/events/values.ts';
import { DATA_BYTES, MB } from '../../shared/limits.ts';
import { REPLACED_NOTE } from '../../shared/text.ts';
import type { Masker } from './mask.ts';
import { SAMPLE_BYTES, sampleFile } from './sample.ts';
import type { Keeping } from './show-file.ts';
import { describeBinary, excerptOf, fitsInline, isNoise, showNuls, withNote } from './show-file.ts';

export type Shown = { parts: Part[]; spill?: Spill };

/** Takes data of any size in bounded memory, and masks it. What is too long to go inline becomes a blob. */
export class Capture {
  readonly #keeping: Keeping;
  readonly #mask: ReturnType<Masker['stream']>;
  readonly #hash = createHash('sha256');
  #held: Buffer[] = [];
  #heldBytes = 0;
  #offered = 0;
  #open = true;
  #draft: { path: string; file: number } | undefined;

  private constructor(keeping: Keeping) {
    this.#keeping = keeping;
    this.#mask = keeping.masker.stream();
  }

  /** Runs `work` with a new capture, and leaves no draft behind however it ends. */
  static async during<T>(keeping: Keeping, work: (capture: Capture) => Promise<T>): Promise<T> {
    const capture = new Capture(keeping);
    try {
      return await work(capture);
    } finally {
      capture.#discardDraft();
    }
  }

  /** More than the limit was written, and the rest was dropped. */
  get overflowed(): boolean {
    return this.#offered > DATA_BYTES;
  }

  /** Ignored after the end, since a process that was stopped may still have output on its way. */
  write(bytes: Buffer): void {
    if (!this.#open) return;
    const room = Math.max(0, DATA_BYTES - this.#offered);
    this.#offered += bytes.length;
    this.#hold(this.#mask.push(bytes.toString('latin1', 0, room)));
    if (this.#heldBytes > SAMPLE_BYTES) this.#flush();
  }

  /** The text itself if it fits, and otherwise an excerpt that names its file. */
  async finish(): Promise<{ text: string; spill?: Spill }> {
    this.#end();
    if (!this.#draft) {
      const bytes = Buffer.concat(this.#held);
      const text = bytes.toString();
      if (fitsInline(text) && !isNoise(bytes))
        return { text: isUtf8(bytes) ? showNuls(text) : withNote(showNuls(text), `[${REPLACED_NOTE}]`) };
    }
    const spill = await this.spill();
    const file = sampleFile(spill.path);
    return { text: isNoise(file.head) ? describeBinary(file) : excerptOf(file, this.#keeping.masker), spill };
  }

  /** Keeps all that was written as a blob, whatever its size. */
  async spill(): Promise<Spill> {
    this.#end();
    const draft = this.#flush();
    const blob = this.#hash.digest('hex');
    await this.#keeping.blobs.keepDraft(draft, blob);
    return { blob, path: this.#keeping.blobs.pathOf(blob) };
  }

  #end(): void {
    this.#open = false;
    const rest = this.#mask.end();
    // Where the limit cut the data, what the mask held back may be most of a key.
    if (!this.overflowed) this.#hold(rest);
  }

  #hold(latin1: string): void {
    this.#held.push(Buffer.from(latin1, 'latin1'));
    this.#heldBytes += latin1.length;
  }

  /** Synchronous, so that a fast writer is held back by the disk rather than queued in memory. */
  #flush(): string {
    if (!this.#draft) {
      const path = this.#keeping.blobs.temporaryPath();
      this.#draft = { path, file: openSync(path, 'wx', 0o600) };
    }
    const bytes = Buffer.concat(this.#held);
    this.#held = [];
    this.#heldBytes = 0;
    this.#hash.update(bytes);
    writeFileSync(this.#draft.file, bytes);
    return this.#draft.path;
  }

  #discardDraft(): void {
    this.#open = false;
    if (!this.#draft) return;
    closeSync(this.#draft.file);
    rmSync(this.#draft.path, { force: true });
  }
}

export const shownText = ({ text, spill }: { text: string; spill?: Spill }): Shown => ({
  parts: [{ type: 'text', text }],
  ...(spill && { spill }),
});

export function captureAll(pieces: AsyncIterable<Buffer> | Iterable<Buffer>, keeping: Keeping): Promise<Shown> {
  return Capture.during(keeping, async (capture) => {
    for await (const piece of pieces) {
      capture.write(piece);
      if (capture.overflowed) break;
    }
    const { text, ...kept } = await capture.finish();
    return shownText({ ...kept, text: capture.overflowed ? withNote(text, OVERFLOW_NOTE) : text });
  });
}

export const OVERFLOW_NOTE = `Stopped: the output passed the limit of ${DATA_BYTES / MB} MB.`;
