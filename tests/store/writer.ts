import { randomUUID } from 'node:crypto';
import { type Addition, type EventStore, readEvents } from '../../daemon/store/event-store.ts';
import { NO_PREVIOUS, newSalt, type StoredEvent, sealEvent } from '../../daemon/store/stored-event.ts';
import type { Fact } from '../../shared/events/index.ts';
import { created, forked, PERSON, redacted } from './facts.ts';

export const timeAt = (seconds: number): string => new Date(Date.UTC(2026, 0, 1) + seconds * 1000).toISOString();

export async function readAll(store: EventStore, session: string, types?: string[]): Promise<StoredEvent[]> {
  const events = [];
  for await (const page of readEvents(store, session, 0, types)) events.push(...page);
  return events;
}

export async function* inPages(...pages: StoredEvent[][]): AsyncGenerator<StoredEvent[]> {
  yield* pages;
}

/** Writes one session as a daemon would, and remembers what the log should then hold. Its clock stands still. */
export class Writer {
  events: StoredEvent[] = [];
  seconds = 0;
  command = 'command';

  private constructor(
    readonly store: EventStore,
    readonly id: string,
    readonly epoch: number,
  ) {}

  /** Takes the lease, and writes nothing. */
  static async lease(store: EventStore, id: string = randomUUID()): Promise<Writer> {
    const epoch = await store.acquire(id);
    if (epoch === null) throw new Error(`session ${id} is held by another daemon`);
    return new Writer(store, id, epoch);
  }

  static async begin(store: EventStore, ...facts: Fact[]): Promise<Writer> {
    const writer = await Writer.lease(store);
    return writer.append(...(facts[0]?.type === 'session.created' ? facts : [created(), ...facts]));
  }

  seal(facts: Fact[]): StoredEvent[] {
    let last = this.events.at(-1);
    return facts.map((fact) => {
      const event = { ...fact, seq: (last?.seq ?? 0) + 1, time: timeAt(this.seconds) };
      last = sealEvent(event, { previous: last?.hash ?? NO_PREVIOUS, origin: this.id, command: this.command });
      return last;
    });
  }

  async append(...facts: Fact[]): Promise<this> {
    const events = this.seal(facts);
    await this.store.append(this.id, this.events.length, this.epoch, events);
    this.events.push(...events);
    return this;
  }

  adding(pages: Addition['pages'], expectedSeq = this.events.length): Addition {
    return { id: this.id, epoch: this.epoch, expectedSeq, pages };
  }

  async import(...facts: Fact[]): Promise<this> {
    const events = this.seal(facts);
    await this.store.import(this.adding(inPages(events.slice(0, 1), events.slice(1))));
    this.events.push(...events);
    return this;
  }

  async fork(upTo = this.events.length, name: string | null = null): Promise<Writer> {
    const child = await Writer.lease(this.store);
    child.events = this.events.slice(0, upTo);
    const own = child.seal([forked(child.id, this.id, upTo, name)]);
    await this.store.fork(this.id, upTo, child.id, child.epoch, own);
    child.events.push(...own);
    return child;
  }

  async scrub(text: string): Promise<void> {
    const scrubbed: StoredEvent[] = [];
    this.events = this.events.map((event) => {
      if (!event.payload.includes(text)) return event;
      const replacement = { ...event, salt: newSalt(), payload: event.payload.replaceAll(text, '[gone]') };
      scrubbed.push(replacement);
      return replacement;
    });
    for (const voucher of this.seal([redacted()])) {
      await this.store.scrub(this.id, this.epoch, { events: scrubbed, voucher, isLast: true });
      this.events.push(voucher);
    }
  }

  delete(): Promise<void> {
    return this.store.delete(this.id, this.epoch, PERSON);
  }
}
