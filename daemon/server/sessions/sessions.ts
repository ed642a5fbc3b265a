import { failure, refusal } from '../../../shared/errors.ts';
import type { Fact } from '../../../shared/events/index.ts';
import { runningTools } from '../../core/calls/results.ts';
import type { Session } from '../../core/session.ts';
import type { Signal } from '../../store/event-store.ts';
import type { Commands } from '../commands.ts';
import type { Driving } from '../effects/context.ts';
import type { Resources } from '../resources.ts';
import type { Driver } from './driver.ts';
import type { Folded } from './folding.ts';
import { SessionRunner, type Wait } from './runner.ts';

/** Idle sessions leave memory past this many, or after this long. */
const IDLE_SESSIONS = 8;
const IDLE_MS = 5 * 60_000;
const LEASE_POLL_MS = 500;

/** The sessions that this daemon has in memory. */
export class Sessions {
  readonly #resources: Driving;
  readonly #runners = new Map<string, SessionRunner>();
  readonly #sweeper = setInterval(() => this.#sweep(), IDLE_MS / 5).unref();
  #closed = false;

  constructor(resources: Resources) {
    const subagents: Driving['subagents'] = {
      state: async (id) => (await this.#load(id).read()).state,
      record: (id, command, make, onWait) =>
        this.#load(id).write(
          async (driver) => {
            for (const { input, held } of make(driver.journal.state)) driver.record(input, command, held);
            await driver.journal.commit();
          },
          () => onWait().then(() => resources.feed.next(id, LEASE_POLL_MS)),
        ),
    };
    this.#resources = { ...resources, subagents };
    resources.store.onSignal((signal) => this.#hear(signal));
  }

  folded(id: string): Promise<Folded> {
    return this.#runner(id).read();
  }

  async state(id: string): Promise<Session> {
    return (await this.folded(id)).state;
  }

  /** Runs `work` under the session's lease. `onWait` is called each time that another machine has it. */
  write<T>(id: string, work: (driver: Driver) => Promise<T>, onWait: Wait): Promise<T> {
    return this.#runner(id).write(work, async () => {
      await onWait();
      await this.#resources.feed.next(id, LEASE_POLL_MS);
      this.#refuseIfClosed();
    });
  }

  /** Commits the input that `make` returns, if any, without waiting for a turn that runs here. */
  interject(id: string, command: string, make: (state: Session) => Fact | null, onWait: Wait): Promise<boolean> {
    const work = async (driver: Driver): Promise<boolean> => {
      const input = make(driver.journal.state);
      if (input) driver.record(input, command);
      await driver.journal.commit();
      return input !== null;
    };
    const { running } = this.#runner(id);
    return running ? work(running) : this.write(id, work, onWait);
  }

  /** Resolves once no turn of the session is in the middle of stopping. */
  async stopped(id: string): Promise<void> {
    while ((await this.state(id)).turns.turn?.stopping) await this.#resources.feed.next(id, LEASE_POLL_MS);
  }

  /** The session, once that call is no longer running. */
  async afterCall(id: string, call: string): Promise<Session> {
    for (; ; await this.#resources.feed.next(id, LEASE_POLL_MS)) {
      const state = await this.state(id);
      if (runningTools(state).every((running) => running.id !== call)) return state;
    }
  }

  /** For work on the stored log itself. What is cached of the session is dropped afterwards. */
  async exclusive<T>(id: string, work: (epoch: number) => Promise<T>): Promise<T> {
    const [job] = this.#resources.jobs.runningIn(id);
    if (job)
      throw refusal(
        `session ${id} has a job running. Wait for it, or stop it with "annal jobs ${id} --stop ${job.id}".`,
      );
    const attempt = (): Promise<{ value: T } | null> => this.#runner(id).rewrite(work);
    // A turn that has just ended may not have let go yet.
    const done = (await attempt()) ?? (await this.#resources.feed.next(id, LEASE_POLL_MS).then(attempt));
    if (!done) throw refusal(`session ${id} is running a turn. Wait for it, or stop it with "annal cancel ${id}".`);
    return done.value;
  }

  /** Closes the turns of daemons that have died, and expired questions. A damaged session is left to report itself when it is used. */
  async recoverAll(): Promise<void> {
    for (const filter of [{ state: 'running' } as const, { expiredBy: new Date().toISOString() }])
      for (const { id } of await this.#resources.store.sessions(filter)) await this.recover(id).catch(() => {});
  }

  async recover(id: string): Promise<void> {
    await this.folded(id);
  }

  busy(): boolean {
    return [...this.#runners.values()].some((runner) => runner.running);
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearInterval(this.#sweeper);
    await Promise.allSettled([...this.#runners.values()].map((runner) => runner.close()));
  }

  #refuseIfClosed(): void {
    if (this.#closed) throw failure('the daemon is stopping. Run the command again to start a new one.');
  }

  #runner(id: string): SessionRunner {
    this.#refuseIfClosed();
    return this.#load(id);
  }

  #load(id: string): SessionRunner {
    const known = this.#runners.get(id);
    if (known) return known;
    this.#sweep();
    const runner = new SessionRunner(this.#resources, id);
    this.#runners.set(id, runner);
    return runner;
  }

  #sweep(): void {
    const idle = [...this.#runners]
      .filter(([, runner]) => !runner.busy)
      .sort(([, a], [, b]) => b.lastUsed - a.lastUsed);
    for (const [rank, [id, runner]] of idle.entries()) {
      if (rank < IDLE_SESSIONS && performance.now() - runner.lastUsed < IDLE_MS) continue;
      this.#runners.delete(id);
      // All that can fail is its snapshot, which is only a cache.
      runner.close().catch(() => {});
    }
  }

  #hear(signal: Signal): void {
    if (signal.kind === 'changed') {
      this.#resources.feed.publish(signal.session, { kind: 'changed' });
      return;
    }
    const driver = this.#runners.get(signal.session)?.running;
    const turn = driver?.journal.state.turns.turn;
    // The sender repeats its signal until it sees the turn stop.
    if (!driver || !turn || turn.latest.seq !== signal.request.prompt || turn.stopping) return;
    driver.record({ type: 'cancel.requested', actor: 'user', data: signal.request }, signal.command);
  }
}

export type Runtime = Resources & { sessions: Sessions; commands: Commands };
