import * as z from 'zod/mini';
import { Cancellation } from '../../shared/events/turn.ts';
import type { Person } from '../../shared/events/values.ts';
import type { RunView, SearchHit, SessionView, Tombstone } from '../../shared/protocol/views.ts';
import type { StoredEvent } from './stored-event.ts';

export type SessionRow = SessionView & {
  lastSeq: number;
  head: string;
  /** The id of its open question, and the `seq` of that. */
  question: string | null;
  askedSeq: number;
  /** The session that it was forked from, which may be gone. */
  parent: string | null;
  /** For a subagent: the session that began it, which may be gone. */
  owner: string | null;
  /** It, or the session whose subagent it is, is deleted once its turn is over. */
  ephemeral: boolean;
  /** It came from an export, and has not been resumed since. It is then `idle`, with no question. */
  imported: boolean;
};

export type SessionFilter = {
  id?: string;
  idPrefix?: string;
  name?: string;
  cwd?: string;
  state?: SessionView['state'];
  questionPrefix?: string;
  /** Its question had expired by this time. */
  expiredBy?: string;
  /** One that a person can go on with: no subagent, and not ephemeral. */
  listed?: true;
  ephemeral?: true;
  /** The subagents that this session's log names. A fork's names those of the turns that it copied. */
  namedBy?: string;
  /** The sessions whose logs name this subagent. */
  naming?: string;
  limit?: number;
};

export type SessionEnd = { id: string; seq: number; hash: string };

export type RunRow = {
  view: RunView;
  /** The session whose log this row was folded from. */
  session: string;
  invocation: string;
  /** The `seq` of its `run.started`. */
  seq: number;
  /** The blob that holds its SKILL.md. */
  blob: string;
  executing_since: string | null;
  /** Its part of the known costs, where each request is split evenly among the runs that count it. */
  cost_share: number;
};

export type RunFilter = {
  session?: string;
  /** With `session`: more sessions, whose runs are listed among its own. */
  subagents?: string[];
  idPrefix?: string;
  ids?: string[];
  skill?: string;
  since?: string;
  until?: string;
  open?: true;
};

/** The salts and payloads of `events` are swapped in, and `voucher` appended. The last rebuilds all that held the old text. */
export type ScrubBatch = { events: readonly StoredEvent[]; voucher: StoredEvent; isLast: boolean };

export type Snapshot = { seq: number; build: string; state: Buffer };

/** Sent by another daemon. `changed`: new events, new scratch text or a freed lease. */
export const Signal = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('changed'), session: z.string() }),
  z.object({ kind: z.literal('cancel'), session: z.string(), command: z.string(), request: Cancellation }),
]);
export type Signal = z.infer<typeof Signal>;

/** The writer's lease has lapsed, or the log has moved past `expectedSeq`. Nothing was written. */
export class FencedError extends Error {}

export type Held = { id: string; epoch: number };

export type Head = { id: string; count: number; head: string; first: StoredEvent };

/** Verified events that follow `expectedSeq`. */
export type Addition = Held & { expectedSeq: number; pages: AsyncIterable<StoredEvent[]> };

/** The events themselves. Each write also updates the projections, in the same transaction. */
export interface Log {
  /**
   * With `expectedSeq` 0 it creates the session, and refuses an id or name that is in use.
   * A `model.responded`, `model.failed` or `turn.ended` removes the session's scratch text.
   */
  append(session: string, expectedSeq: number, epoch: number, events: readonly StoredEvent[]): Promise<void>;
  /** Creates `child` from the first `upTo` events of `parent`, and then `events`. */
  fork(parent: string, upTo: number, child: string, epoch: number, events: readonly StoredEvent[]): Promise<void>;
  /** Adds to a session and then its subagents, all or none, and marks each that grows as imported. */
  import(root: Addition, subagents?: readonly Addition[]): Promise<void>;
  scrub(session: string, epoch: number, batch: ScrubBatch): Promise<void>;
  /**
   * With it go those of its `subagents` that no other log names. Each is listed after the one above it. All that go leave
   * a tombstone, unless they are ephemeral.
   */
  delete(session: string, epoch: number, by: Person, subagents?: readonly Held[]): Promise<void>;
  /** Oldest first. */
  tombstones(since: string): Promise<Tombstone[]>;
  /** The next page of events after `after`, bounded in count and in bytes. Empty only at the end of the log. */
  read(session: string, after: number, types?: readonly string[]): Promise<StoredEvent[]>;
  /** Every session that has events, whatever the projections say. */
  sessionIds(): Promise<string[]>;
  /** Where each of those ends, at one moment, in order of id. */
  heads(): Promise<Head[]>;
  /** The input by which a client's command took effect. */
  findCommand(command: string): Promise<StoredEvent | null>;
}

/** Answers from tables that can be dropped and rebuilt from the log. Lists come newest first. */
export interface Projections {
  sessions(filter?: SessionFilter): Promise<SessionRow[]>;
  /** Without `session`, a run that forks have inherited comes once, from the session that began it if that remains. */
  runs(filter: RunFilter): Promise<RunRow[]>;
  /** The same, a few at a time, with other work in between. */
  runPages(filter: RunFilter): AsyncIterable<RunRow[]>;
  /** The median time that this skill's `done` runs spent executing. */
  medianSeconds(skill: string): Promise<number | null>;
  /** The phases that models have reported for any run. */
  reportedPhases(): Promise<string[]>;
  /** The last event of each session that is kept, or its last one `before` a time. The longest unused come first. */
  ends(before?: string): Promise<SessionEnd[]>;
  /** A short text that changes when any session grows. */
  tally(): Promise<string>;
  search(text: string): Promise<SearchHit[]>;
}

export interface Blobs {
  /** Writes in pieces, with other work in between. The blob can be read only once it is whole. */
  putBlob(sha256: string, pieces: AsyncIterable<Buffer> | Iterable<Buffer>): Promise<void>;
  hasBlob(sha256: string): Promise<boolean>;
  readBlob(sha256: string): AsyncIterable<Buffer>;
  /**
   * Keeps a blob, stored or about to be, from being dropped before the session's event that names it is committed. That
   * holds until the session's lease is released. Returns those that are stored.
   */
  claimBlobs(session: string, hashes: readonly string[]): Promise<Set<string>>;
  /** Those that no session refers to or has claimed, such as a crash or a refused prompt leaves. */
  unusedBlobs(): Promise<string[]>;
  /** Removes those of `candidates` that are still unused, and returns them. */
  dropUnusedBlobs(candidates: readonly string[]): Promise<string[]>;
}

/** What is not yet, or is only derived from, an event. */
export interface Scratch {
  /** Adds to the text of a reply that is still streaming. */
  appendScratch(session: string, epoch: number, request: number, text: string): Promise<void>;
  /** For a `request` that is never appended to. */
  replaceScratch(session: string, epoch: number, request: number, text: string): Promise<void>;
  readScratch(session: string, request: number): Promise<string>;
  /** Ignored if the session has been scrubbed or deleted since `snapshot.seq`. */
  saveSnapshot(session: string, snapshot: Snapshot): Promise<void>;
  loadSnapshot(session: string, build: string): Promise<Snapshot | null>;
}

/** One writer a session. With one daemon to a database, as on SQLite, a lease is always granted. */
export interface Leases {
  /** Returns the fencing epoch, or null while another daemon holds the session. It is renewed until released. */
  acquire(session: string): Promise<number | null>;
  /** Checked on the database's clock. */
  holds(session: string, epoch: number): Promise<boolean>;
  release(session: string, epoch: number): Promise<void>;
  /** Delivery is not guaranteed, so those who wait also poll. Writes and releases signal `changed` by themselves. */
  signal(signal: Signal): Promise<void>;
  onSignal(listener: (signal: Signal) => void): void;
}

export type LockHolder = { session: string; run: string };

interface Locks {
  /**
   * Gives the lock to an open run unless another has it, and returns the one that has it now. A run holds it until it
   * ends or its session is deleted, and a copy of it in a fork or an import holds none.
   */
  takeLock(name: string, taker: LockHolder): Promise<LockHolder>;
}

export interface EventStore extends Log, Projections, Blobs, Scratch, Leases, Locks {
  /** Whether other daemons may write to the same log. */
  readonly shared: boolean;
  /**
   * Clears removed text out of free pages and the write-ahead log. Returns a warning of what it cannot reach. A `quick`
   * one, which is for ephemeral sessions, puts off the work that grows with the database.
   */
  purge(pace?: 'quick'): Promise<string | null>;
  /** Faults in the database itself; none when it is sound. */
  check(): Promise<string[]>;
  /** True once its files have been removed or replaced. It has then saved what it could, and refuses all else. */
  isLost(): Promise<boolean>;
  /** What befell its files, for the user. Each is given once. */
  takeNotices(): string[];
  backup(file: string): Promise<void>;
  close(): Promise<void>;
}

export async function* readEvents(
  log: Pick<Log, 'read'>,
  session: string,
  after = 0,
  types?: readonly string[],
): AsyncGenerator<StoredEvent[]> {
  for (let page = await log.read(session, after, types); page.length > 0; ) {
    yield page;
    // SQLite answers without yielding, so a long read would hold up every other session.
    await new Promise(setImmediate);
    page = await log.read(session, page.at(-1)?.seq ?? after, types);
  }
}
