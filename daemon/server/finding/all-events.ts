// Every session's events as one stream. Its place is a mark in each session, since the table's `position` will not do:
// PostgreSQL commits those out of order, SQLite uses them again after a delete, and an import reveals them late.
import { failure, messageOf } from '../../../shared/errors.ts';
import type { Marks, ParamsOf, SessionEvent } from '../../../shared/protocol/methods.ts';
import { count } from '../../../shared/wording.ts';
import type { Caller } from '../../caller.ts';
import { type EventStore, readEvents, type SessionRow } from '../../store/event-store.ts';
import { decodeEvent, type StoredEvent } from '../../store/stored-event.ts';
import type { Resources } from '../resources.ts';
import { changesTo } from './changes.ts';

type Mark = Marks[string];

/** The hash tells a session from a deleted one that had its id. */
const markOf = ({ seq, hash }: { seq: number; hash: string }): Mark => [seq, hash.slice(0, 12)];

class Collector {
  damaged = 0;
  readonly #store: EventStore;
  readonly #caller: Caller;
  readonly #marks: Map<string, Mark>;
  /** The sessions being read: a fork, and those above it. */
  readonly #reading = new Set<string>();

  constructor(store: EventStore, caller: Caller, marks: Marks) {
    this.#store = store;
    this.#caller = caller;
    this.#marks = new Map(Object.entries(marks));
  }

  async sessionsWithNews(): Promise<string[]> {
    return (await this.#store.ends()).filter((end) => !this.#isAt(end.id, end.hash)).map(({ id }) => id);
  }

  /** Stops at what is now the session's end, so that a busy one does not starve the rest. */
  async sendNews(id: string): Promise<void> {
    const [session] = await this.#store.sessions({ id });
    if (!session || session.ephemeral || this.#reading.has(id) || this.#isAt(id, session.head)) return;
    this.#reading.add(id);
    for await (const page of this.#unread(id)) {
      await this.#sendPage(session, page);
      if (this.#caller.signal.aborted || this.#seqOf(id) >= session.lastSeq) break;
    }
    this.#reading.delete(id);
  }

  #seqOf(id: string | null): number {
    return this.#marks.get(id ?? '')?.[0] ?? 0;
  }

  #isAt(id: string, hash: string): boolean {
    const mark = this.#marks.get(id);
    return mark !== undefined && hash.startsWith(mark[1]);
  }

  async *#unread(id: string): AsyncGenerator<StoredEvent[]> {
    if (this.#marks.has(id)) {
      const [marked, ...rest] = await this.#store.read(id, this.#seqOf(id) - 1);
      if (marked && this.#isAt(id, marked.hash)) yield rest;
      // It stays for a session that has just gone, whose forks hold copies.
      else if ((await this.#store.sessions({ id })).length > 0) this.#marks.delete(id);
    }
    yield* readEvents(this.#store, id, this.#seqOf(id));
  }

  /** A fork's copies are sent only where the session that recorded them is not here, and then by one fork alone. */
  async #sendPage({ id, parent }: SessionRow, page: StoredEvent[]): Promise<void> {
    const isSent = ({ origin, seq }: StoredEvent): boolean =>
      origin !== id && seq <= Math.max(this.#seqOf(origin), this.#seqOf(parent));
    const above = page.filter((stored) => stored.origin !== id && !isSent(stored)).map(({ origin }) => origin);
    for (const other of new Set(above.length > 0 && parent ? [...above, parent] : above)) await this.sendNews(other);
    const events: SessionEvent[] = [];
    const marks = new Map<string, Mark>();
    for (const stored of page) {
      marks.set(id, markOf(stored));
      if (isSent(stored)) continue;
      marks.set(stored.origin, markOf(stored));
      try {
        events.push({ session_id: id, ...decodeEvent(stored) });
      } catch (error) {
        // One such event must not keep a collector from all the rest.
        this.damaged++;
        await this.#caller.send({ kind: 'notice', text: messageOf(error) });
      }
    }
    for (const [session, mark] of marks) this.#marks.set(session, mark);
    if (marks.size > 0) await this.#caller.send({ kind: 'logged', events, marks: Object.fromEntries(marks) });
  }
}

export async function sendAllEvents(
  resources: Pick<Resources, 'store' | 'feed'>,
  { since, marks: given, follow }: ParamsOf<'log.all'>,
  caller: Caller,
): Promise<null> {
  const { store } = resources;
  const passed = since === undefined ? [] : await store.ends(since);
  const marks = { ...Object.fromEntries(passed.map((end) => [end.id, markOf(end)])), ...given };
  if (since !== undefined) await caller.send({ kind: 'logged', events: [], marks });
  const collector = new Collector(store, caller, marks);

  const poll = (): Promise<string[]> => collector.sessionsWithNews();
  for await (const changed of changesTo(resources, { poll, follow, signal: caller.signal })) {
    for (const id of changed) {
      if (!caller.signal.aborted) await collector.sendNews(id);
      // SQLite answers without yielding.
      await new Promise(setImmediate);
    }
  }
  if (collector.damaged > 0)
    throw failure(`${count(collector.damaged, 'event')} could not be read. The rest were given.`);
  return null;
}
