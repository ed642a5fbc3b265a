import { failure } from '../../../shared/errors.ts';
import type { Fact } from '../../../shared/events/index.ts';
import { isBusy } from '../../core/turn/state.ts';
import { FencedError } from '../../store/event-store.ts';
import { ModelLine } from '../effects/model.ts';
import { faultPoint } from '../fault-points.ts';
import type { Resources } from '../runtime.ts';
import { Driver, RECOVERY } from './driver.ts';
import { type Folded, foldLog, isStillStored, nothingFolded } from './folding.ts';
import { Journal } from './journal.ts';
import { loadSnapshot, saveSnapshot } from './snapshot.ts';

/** Fewer events than this fold again faster than a snapshot is written. */
const SNAPSHOT_ON_LEAVING = 200;
const SNAPSHOT_IN_USE = 1000;
const RECOVERED: Fact = { type: 'session.recovered', actor: 'daemon', data: {} };
const RECOVERY_POLL_MS = 20;

const isRecovering = ({ state, committed }: Journal): boolean =>
  committed.state.seq < state.seq || state.turns.turn?.stopping === 'crash';

/** Called each time that another daemon turns out to hold the session. It waits a little, or throws to give up. */
export type Wait = () => Promise<void>;

/** One session in this daemon. It holds the session's lease only while it has work, and lets that in one at a time. */
export class SessionRunner {
  readonly #id: string;
  readonly #resources: Resources;
  #line = new ModelLine();
  #known: Folded | null = null;
  #snapshotSeq = 0;
  #driver: Driver | null = null;
  #driving: Promise<void> | null = null;
  #entrance: Promise<unknown> = Promise.resolve();
  #callers = 0;
  lastUsed = performance.now();

  constructor(resources: Resources, id: string) {
    this.#resources = resources;
    this.#id = id;
  }

  get busy(): boolean {
    return this.#callers > 0 || this.#driver !== null;
  }

  /** The driver, while a turn of this session runs here. */
  get running(): Driver | null {
    return this.#driving ? this.#driver : null;
  }

  /** What is committed. A session whose daemon has died is recovered first. */
  async read(): Promise<Folded> {
    if (this.#driver) return this.#driver.journal.committed;
    const folded = await this.#inOrder(() => this.#catchUp());
    if (this.#driver || !(await this.#isAbandoned(folded))) return folded;
    const driver = (await this.#tryWriting(async (acquired) => acquired))?.value;
    if (!driver) return folded;
    // Only the recovery is waited for, and not the turn of a prompt that has come in behind it.
    while (this.running === driver && isRecovering(driver.journal))
      await this.#resources.feed.next(this.#id, RECOVERY_POLL_MS);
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
      if (this.#driving) return null;
      await this.#release();
      const { store, feed } = this.#resources;
      const epoch = await store.acquire(this.#id);
      if (epoch === null) return null;
      try {
        return { value: await work(epoch) };
      } finally {
        this.#forget();
        await store.release(this.#id, epoch);
        feed.publish(this.#id, { kind: 'changed' });
      }
    });
  }

  /** Stops what runs, as a crash would but with nothing left to recover, and leaves a snapshot. */
  async close(): Promise<void> {
    // In order, so that a prompt that is being admitted does not start its turn afterwards.
    await this.#inOrder(async () => this.running?.record(RECOVERED, RECOVERY));
    await this.#driving;
    await this.#inOrder(async () => {
      await this.#release();
      await this.#snapshot(SNAPSHOT_ON_LEAVING);
    });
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
        if (driver === this.#driver) this.#driving ??= this.#drive(driver);
      }
    });
  }

  async #acquire(): Promise<Driver | null> {
    const { store } = this.#resources;
    const epoch = await store.acquire(this.#id);
    if (epoch === null) return null;
    try {
      const folded = await this.#catchUp();
      const driver = new Driver(this.#resources, new Journal(this.#resources, this.#id, epoch, folded), this.#line);
      if (await this.#isAbandoned(folded)) {
        driver.record(RECOVERED, RECOVERY);
        faultPoint('during-recovery');
      }
      this.#driver = driver;
      return driver;
    } catch (error) {
      await store.release(this.#id, epoch);
      throw error;
    }
  }

  /** An imported session is left as its export was until a client resumes it. */
  async #isAbandoned({ state }: Folded): Promise<boolean> {
    return isBusy(state.turns) && !(await this.#resources.store.sessions({ id: this.#id }))[0]?.imported;
  }

  async #catchUp(): Promise<Folded> {
    const { store } = this.#resources;
    if (this.#driver) return this.#driver.journal.committed;
    if (this.#known && !store.shared) return this.#known;
    if (!this.#known) {
      this.#known = await loadSnapshot(store, this.#id, this.#line.main);
      this.#snapshotSeq = this.#known.state.seq;
    }
    const from = this.#known;
    this.#known = null;
    const isStale = store.shared && !(await isStillStored(store, this.#id, from));
    if (isStale) this.#forget();
    this.#known = await foldLog(store, this.#id, isStale ? nothingFolded(this.#id) : from);
    return this.#known;
  }

  async #drive(driver: Driver): Promise<void> {
    try {
      do await driver.drive();
      while (driver.hasWork);
    } catch (error) {
      this.#abandon(driver.journal, error);
    }
    this.#driving = null;
    // A snapshot is only a cache, and a lease that cannot be released lapses.
    this.#inOrder(() => this.#rest()).catch(() => {});
  }

  /** What was committed stands. The next use of the session finds the open turn, and recovers it. */
  #abandon({ epoch }: Journal, error: unknown): void {
    const { store, feed } = this.#resources;
    this.#driver = null;
    this.#forget();
    const lost = store.shared
      ? 'another machine has taken over this session, so this turn was stopped. Send a prompt to go on.'
      : `the log of session ${this.#id} was changed outside Annal. Run "annal verify" to see how.`;
    feed.publish(this.#id, { kind: 'failed', error: error instanceof FencedError ? failure(lost) : error });
    this.#inOrder(() => store.release(this.#id, epoch)).catch(() => {});
  }

  async #rest(): Promise<void> {
    if (this.#driving) return;
    await this.#release();
    // Lets the reply reach its client first.
    await new Promise(setImmediate);
    await this.#snapshot(SNAPSHOT_IN_USE);
  }

  async #release(): Promise<void> {
    if (!this.#driver || this.#driving) return;
    const { committed, epoch } = this.#driver.journal;
    this.#known = committed;
    this.#driver = null;
    await this.#resources.store.release(this.#id, epoch);
  }

  async #snapshot(afterEvents: number): Promise<void> {
    const known = this.#known;
    if (!known || known.state.seq - this.#snapshotSeq < afterEvents) return;
    this.#snapshotSeq = known.state.seq;
    await saveSnapshot(this.#resources.store, this.#id, known, this.#line.main);
  }

  #forget(): void {
    this.#known = null;
    this.#line = new ModelLine();
  }
}
