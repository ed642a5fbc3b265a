import type { Caller } from '../caller.ts';
import { type Log, readEvents } from '../store/event-store.ts';
import type { StoredEvent } from '../store/stored-event.ts';

const REPORT_EVERY_MS = 100;

/** Tells the client how far a long command has got, and stops the command once the client is gone. */
export class Progress {
  readonly #caller: Caller;
  readonly #total: number;
  #done = 0;
  #reported = Date.now();

  constructor(caller: Caller, total: number) {
    this.#caller = caller;
    this.#total = total;
  }

  async advance(amount: number): Promise<void> {
    this.#caller.signal.throwIfAborted();
    this.#done += amount;
    if (Date.now() - this.#reported < REPORT_EVERY_MS) return;
    this.#reported = Date.now();
    await this.#caller.send({ kind: 'progress', done: Math.min(this.#done, this.#total), total: this.#total });
  }

  /** A session's events in pages, each counted once it has been used. */
  async *read(log: Pick<Log, 'read'>, session: string): AsyncGenerator<StoredEvent[]> {
    for await (const page of readEvents(log, session)) {
      yield page;
      await this.advance(page.length);
    }
  }
}

const PIECE_LENGTH = 256 * 1024;

const isHighSurrogate = (unit: number): boolean => unit >= 0xd800 && unit <= 0xdbff;

/** Sends part of a document in frames of bounded size, each of which the client can write out by itself. */
export async function sendText(caller: Caller, text: string): Promise<void> {
  for (let start = 0; start < text.length; ) {
    caller.signal.throwIfAborted();
    const end = start + PIECE_LENGTH - Number(isHighSurrogate(text.charCodeAt(start + PIECE_LENGTH - 1)));
    await caller.send({ kind: 'text', text: text.slice(start, end) });
    start = end;
  }
}
