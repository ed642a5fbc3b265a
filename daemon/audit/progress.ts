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
