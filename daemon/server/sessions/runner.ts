import { failure } from '../../../shared/errors.ts';
import type { Data, Fact } from '../../../shared/events/index.ts';
import { overdueQuestion } from '../../core/steps/approval.ts';
import { isBusy } from '../../core/turn/state.ts';
import { FencedError } from '../../store/event-store.ts';
import { type Driving, Writers } from '../effects/context.ts';
import { faultPoint } from '../fault-points.ts';
import { readLive } from '../live.ts';
import { Driver, RECOVERY } from './driver.ts';
import { type Folded, foldLog, isStillStored, nothingFolded } from './folding.ts';
import { Journal } from './journal.ts';
import { loadSnapshot, saveSnapshot } from './snapshot.ts';

/** Fewer events than this fold again faster than a snapshot is written. */
const SNAPSHOT_ON_LEAVING = 200;
const SNAPSHOT_IN_USE = 1000;
const recovered = (data: Data<'session.recovered'>): Fact => ({ type: 'session.recovered', actor: 'daemon', data });

/**
 * A read takes it from `unloaded` to `idle`. A write takes it on to `leased` and `driving`, and back the same way.
 * A fault, or a rewrite of the log, takes it back to `unloaded`.
 */
type State =
  | { status: 'unloaded' }
  | { status: 'idle'; folded: Folded }
  | { status: 'leased'; driver: Driver }
  | { status: 'driving'; driver: Driver; done: Promise<void> };

/** Called each time that another daemon turns out to hold the session. It waits a little, or throws to give up. */
export type Wait = () => Promise<void>;

/** One session in this daemon. It holds the session's lease only while it has work, and lets that in one at a time. */
export class SessionRunner {
  readonly #id: string;
  readonly #resources: Driving;
  #state: State = { status: 'unloaded' };
  #writers = new Writers();
  #snapshotSeq = 0;
  #entrance: Promise<unknown> = Promise.resolve();
  #callers = 0;
  lastUsed = performance.now();

  constructor(resources: Driving, id: string) {
    this.#resources = resources;
    this.#id = id;
  }

  get status(): State['status'] {
    return this.#state.status;
  }

  get busy(): boolean {
    return this.#callers > 0 || this.#driver !== null;
  }

  /** The driver, while a turn of this session runs here. */
  get running(): Driver | null {
    return this.#state.status === 'driving' ? this.#state.driver : null;
  }

  get #driver(): Driver | null {
    return 'driver' in this.#state ? this.#state.driver : null;
  }

  /** What is committed. A session whose daemon has died, or whose question has expired, is seen to first. */
  async read(): Promise<Folded> {
    if (this.#driver) return this.#driver.journal.committed;
    const folded = await this.#inOrder(() => this.#catchUp());
    if (this.#driver || !(await this.#isUnattended(folded))) return folded;
    const driver = (await this.#tryWriting(async (acquired) => acquired))?.value;
    if (!driver) return folded;
    // Only the recovery is waited for, and not the turn of a prompt that has come in behind it.
    const { seq } = driver.journal.state;
    await driver.committed((state) => state.seq >= seq && state.turns.turn?.stopping !== 'crash');
    return driver.journal.committed;
  }

  /** Runs `work` under the lease, and then drives whatever it recorded. */
  async write<T>(work: (driver: Driver) => Promise<T>, wait: Wait): Promise<T> {
    // Waiting counts as use. If this runner left memory meanwhile, a second one could write under the same lease.
    this.#callers++;
    try {
      for (;;) {
        const done = await this.#tryWriting(work);
        if (done) return done.value;
        await wait();
      }
    } finally {
      this.#callers--;
    }
  }

  /** Runs `work` on the stored log itself. Returns null while a turn runs, here or elsewhere. */
  rewrite<T>(work: (epoch: number) => Promise<T>): Promise<{ value: T } | null> {
    return this.#inOrder(async () => {
      if (this.running) return null;
      await this.#release();
      const { store, feed } = this.#resources;
      const epoch = await store.acquire(this.#id);
      if (epoch === null) return null;
      try {
        return { value: await work(epoch) };
      } finally {
        this.#unload();
        await store.release(this.#id, epoch);
        feed.publish(this.#id, { kind: 'changed' });
      }
    });
  }

  /** Stops what runs, as a crash would but with nothing left to recover, and leaves a snapshot. */
  async close(): Promise<void> {
    // In order, so that a prompt that is being admitted does not start its turn afterwards.
    await this.#inOrder(async () => this.running?.record(recovered({}), RECOVERY));
    if (this.#state.status === 'driving') await this.#state.done;
    await this.#inOrder(() => this.#rest(SNAPSHOT_ON_LEAVING));
  }

  #inOrder<T>(work: () => Promise<T>): Promise<T> {
    this.#callers++;
    const result = this.#entrance.then(work).finally(() => {
      this.#callers--;
      this.lastUsed = performance.now();
    });
    this.#entrance = result.catch(() => {});
    return result;
  }

  #tryWriting<T>(work: (driver: Driver) => Promise<T>): Promise<{ value: T } | null> {
    return this.#inOrder(async () => {
      const driver = this.#driver ?? (await this.#acquire());
      if (!driver) return null;
      try {
        const value = await work(driver);
        if (driver !== this.#driver)
          throw failure('the session was lost while this command was being read. Send it again.');
        return { value };
      } finally {
        if (this.#state.status === 'leased') this.#state = { status: 'driving', driver, done: this.#drive(driver) };
      }
    });
  }

  async #acquire(): Promise<Driver | null> {
    const { store } = this.#resources;
    const epoch = await store.acquire(this.#id);
    if (epoch === null) return null;
    try {
      const folded = await this.#catchUp();
      const driver = new Driver(this.#resources, new Journal(this.#resources, this.#id, epoch, folded), this.#writers);
      const isUnattended = await this.#isUnattended(folded);
      if (isUnattended && isBusy(folded.state.turns)) {
        const { call, output } = (await readLive(store, this.#id)) ?? {};
        driver.record(recovered(call && output ? { shown: { call, output } } : {}), RECOVERY);
        faultPoint('during-recovery');
      }
      const overdue = isUnattended && overdueQuestion(driver.journal.state, Date.now());
      if (overdue) driver.record({ type: 'question.expired', actor: 'daemon', data: { id: overdue.id } }, RECOVERY);
      this.#state = { status: 'leased', driver };
      return driver;
    } catch (error) {
      await store.release(this.#id, epoch);
      throw error;
    }
  }

  /** An imported session is left as its export was until a client resumes it. */
  async #isUnattended({ state }: Folded): Promise<boolean> {
    const hasWork = isBusy(state.turns) || overdueQuestion(state, Date.now()) !== null;
    return hasWork && !(await this.#resources.store.sessions({ id: this.#id }))[0]?.imported;
  }

  async #catchUp(): Promise<Folded> {
    const { store } = this.#resources;
    const before = this.#state;
    if ('driver' in before) return before.driver.journal.committed;
    if (before.status === 'idle' && !store.shared) return before.folded;
    this.#state = { status: 'unloaded' };
    const known = before.status === 'idle' ? before.folded : await loadSnapshot(store, this.#id, this.#writers.main);
    if (before.status === 'unloaded') this.#snapshotSeq = known.state.seq;
    const isStale = store.shared && !(await isStillStored(store, this.#id, known));
    if (isStale) this.#unload();
    const folded = await foldLog(store, this.#id, isStale ? nothingFolded(this.#id) : known);
    this.#state = { status: 'idle', folded };
    return folded;
  }

  async #drive(driver: Driver): Promise<void> {
    try {
      do await driver.drive();
      while (driver.hasWork);
      this.#state = { status: 'leased', driver };
      // A snapshot is only a cache, and a lease that cannot be released lapses.
      this.#inOrder(() => this.#rest(SNAPSHOT_IN_USE)).catch(() => {});
    } catch (error) {
      this.#abandon(driver.journal, error);
    }
  }

  /** What was committed stands. The next use of the session finds the open turn, and recovers it. */
  #abandon({ epoch }: Journal, error: unknown): void {
    const { store, feed } = this.#resources;
    this.#unload();
    const lost = store.shared
      ? 'another machine has taken over this session, so this turn was stopped. Send a prompt to go on.'
      : `the log of session ${this.#id} was changed outside Annal. Run "annal verify" to see how.`;
    feed.publish(this.#id, { kind: 'failed', error: error instanceof FencedError ? failure(lost) : error });
    this.#inOrder(() => store.release(this.#id, epoch)).catch(() => {});
  }

  async #rest(snapshotAfter: number): Promise<void> {
    await this.#release();
    if (this.#state.status !== 'idle') return;
    const { folded } = this.#state;
    if (folded.state.seq - this.#snapshotSeq < snapshotAfter) return;
    // Lets the reply reach its client first.
    await new Promise(setImmediate);
    this.#snapshotSeq = folded.state.seq;
    await saveSnapshot(this.#resources.store, this.#id, folded, this.#writers.main);
  }

  async #release(): Promise<void> {
    if (this.#state.status !== 'leased') return;
    const { committed, epoch } = this.#state.driver.journal;
    this.#state = { status: 'idle', folded: committed };
    await this.#resources.store.release(this.#id, epoch);
  }

  #unload(): void {
    this.#state = { status: 'unloaded' };
    this.#writers = new Writers();
  }
}
