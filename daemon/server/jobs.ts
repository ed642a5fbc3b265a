import { hostname } from 'node:os';
import { messageOf } from '../../shared/errors.ts';
import type { Fact } from '../../shared/events/index.ts';
import type { JobEnd } from '../../shared/events/tool.ts';
import type { Job } from '../core/jobs.ts';
import type { Session } from '../core/session.ts';
import { isInside } from '../files/real-path.ts';

const MOST_IN_A_SESSION = 32;

/** What the jobs need of their sessions' logs. */
type JobLog = {
  /** The session, once that call has its result. */
  after(session: string, call: string): Promise<Session>;
  record(session: string, input: Fact): Promise<unknown>;
};

type Running = {
  session: string;
  id: string;
  abort: AbortController;
  ended: Promise<unknown>;
  recorded: Promise<void>;
};

const ended = (id: string, end: JobEnd): Fact => ({ type: 'job.ended', actor: 'daemon', data: { id, ...end } });

function stopAll(jobs: readonly Running[]): Promise<unknown> {
  for (const { abort } of jobs) abort.abort();
  return Promise.all(jobs.map(({ recorded }) => recorded));
}

/**
 * The background jobs that this daemon runs. They are no effects of a driver, which would hold the session's lease for
 * as long as one ran, and so keep every other machine out of it.
 */
export class Jobs {
  readonly #home: string;
  readonly #log: JobLog;
  readonly #running = new Set<Running>();

  constructor(home: string, log: JobLog) {
    this.#home = home;
    this.#log = log;
  }

  get isBusy(): boolean {
    return this.#running.size > 0;
  }

  runningIn(session: string): Running[] {
    return [...this.#running].filter((job) => job.session === session);
  }

  start(
    { session, call, id }: { session: string; call: string; id: string },
    run: (signal: AbortSignal) => Promise<JobEnd>,
  ): void {
    if (this.runningIn(session).length >= MOST_IN_A_SESSION)
      throw new Error(`${MOST_IN_A_SESSION} jobs are running, which is the limit. Stop one with TaskStop.`);
    const abort = new AbortController();
    const end = run(abort.signal).catch(
      (error: unknown): JobEnd => ({ state: 'failed', detail: `failed: ${messageOf(error)}` }),
    );
    const record = async (): Promise<void> => {
      const isOnRecord = (await this.#log.after(session, call)).jobs.some((job) => job.id === id);
      if (isOnRecord) await this.#log.record(session, ended(id, await end));
    };
    // No job runs off the record. An end that cannot be recorded counts as a loss when it is next looked at.
    const recorded = record()
      .catch(() => {})
      .then(async () => {
        abort.abort();
        await end;
        this.#running.delete(job);
      });
    const job = { session, id, abort, ended: end, recorded };
    this.#running.add(job);
  }

  /** Undefined if it does not run here. */
  stop(session: string, id: string): Running | undefined {
    const job = this.runningIn(session).find((one) => one.id === id);
    job?.abort.abort();
    return job;
  }

  /** Resolves once their ends are on record. */
  async stopAllIn(session: string): Promise<void> {
    await stopAll(this.runningIn(session));
  }

  /** The ends of the jobs that an earlier daemon of this home was running. */
  lostIn({ id: session, jobs }: Session): Fact[] {
    const isLost = ({ id, end, host, output }: Job): boolean =>
      !end &&
      host === hostname() &&
      isInside(output, this.#home) &&
      !this.runningIn(session).some((job) => job.id === id);
    return jobs
      .filter(isLost)
      .map(({ id }) => ended(id, { state: 'lost', detail: 'was stopped when its daemon died' }));
  }

  async close(): Promise<void> {
    await stopAll([...this.#running]);
  }
}
