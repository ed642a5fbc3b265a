import type { Piece } from '../../../shared/protocol/methods.ts';
import type { Masker } from '../../files/mask.ts';
import { faultPoint } from '../fault-points.ts';
import { scratchKey } from '../feed.ts';
import type { EffectContext } from './context.ts';

/** Short enough to read as a stream. A reply that ends sooner costs no write at all. */
const BATCH_MS = 25;

/** A reply's text, or its thinking, while it streams. Each batch reaches the disk before any client sees it. */
export class ReplyStream {
  readonly #context: EffectContext;
  readonly #kind: Piece['kind'];
  readonly #request: number;
  readonly #mask: ReturnType<Masker['stream']>;
  readonly #abort = new AbortController();
  readonly #stop = (): void => this.#abort.abort();
  #text = '';
  #unwritten = '';
  #timer: NodeJS.Timeout | undefined;
  #writing: Promise<void> = Promise.resolve();

  constructor(context: EffectContext, kind: Piece['kind'], request: number, masker: Masker) {
    this.#kind = kind;
    this.#context = context;
    this.#request = request;
    this.#mask = masker.stream();
    if (context.signal.aborted) this.#stop();
    context.signal.addEventListener('abort', this.#stop);
  }

  /** Aborts with the effect, and when a batch cannot be stored. */
  get signal(): AbortSignal {
    return this.#abort.signal;
  }

  add(text: string): void {
    this.#unwritten += this.#mask.push(text);
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.#writing = this.#writing.then(() => this.#write());
      this.#writing.catch(this.#stop);
    }, BATCH_MS);
  }

  /** Returns all of the text. What has not been shown yet is shown from the event that ends the request. */
  async end(): Promise<string> {
    clearTimeout(this.#timer);
    this.#context.signal.removeEventListener('abort', this.#stop);
    await this.#writing;
    return this.#text + this.#unwritten + this.#mask.end();
  }

  async #write(): Promise<void> {
    const { store, feed, state, epoch } = this.#context;
    // Half of a surrogate pair cannot be stored as UTF-8, so it waits for the other.
    const text = this.#unwritten.replace(/[\ud800-\udbff]$/, '');
    if (!text) return;
    const offset = this.#text.length;
    this.#text += text;
    this.#unwritten = this.#unwritten.slice(text.length);
    await store.appendScratch(state.id, epoch, scratchKey(this.#kind, this.#request), text);
    faultPoint('after-scratch');
    feed.publish(state.id, { kind: this.#kind, request: this.#request, offset, text });
  }
}
