import type { Fact } from '../../../shared/events/index.ts';
import { pending } from '../../core/pending.ts';
import type { Session } from '../../core/session.ts';
import type { Effect } from '../../core/step.ts';
import { currentPrompt } from '../../core/turn/control.ts';
import { activeTurn } from '../../core/turn/state.ts';
import { pacer } from '../../files/pace.ts';
import { FencedError } from '../../store/event-store.ts';
import type { Driving, EffectContext, HeldPrompt, Writers } from '../effects/context.ts';
import { isQuiet, perform } from '../effects/perform.ts';
import type { Journal } from './journal.ts';

const LEASE_CHECK_MS = 2000;
const COMMIT_POLL_MS = 20;
/** Quiet effects share a commit only up to this many events, since a commit holds up the loop. */
const EVENTS_PER_COMMIT = 100;
/** The command behind events that no client's command caused. */
export const RECOVERY = 'recovery';

type Task = { abort: AbortController; quiet: boolean };

/** Joins the core to the world: starts the effects that it wants, stops the others, and records each outcome. */
export class Driver {
  readonly journal: Journal;
  readonly #resources: Driving;
  readonly #writers: Writers;
  /** The queued and running prompts, by `seq`. Their clients' credentials are held here and nowhere else. */
  readonly #held = new Map<number, HeldPrompt>();
  /** The effects that are wanted and under way, by key. */
  readonly #tasks = new Map<string, Task>();
  /** All that has yet to settle: those effects, the ones that were stopped, and commits. */
  readonly #unsettled = new Set<Promise<void>>();
  /** Quiet effects may never wait for anything, so thousands in a row would keep other sessions out. */
  readonly #pause = pacer();
  #recorded = false;
  #fault: { error: unknown } | null = null;

  constructor(resources: Driving, journal: Journal, writers: Writers) {
    this.#resources = resources;
    this.journal = journal;
    this.#writers = writers;
  }

  /** Records an input that is no effect's outcome. `held` comes with a prompt. */
  record(input: Fact, command: string, held?: HeldPrompt): void {
    if (held) this.#held.set(this.journal.state.seq + 1, held);
    this.journal.record(input, command);
    this.#recorded = true;
    if (this.#unsettled.size === 0) return;
    this.#track(this.journal.commit());
    this.#reconcile();
  }

  /** An imported log may end in mid-turn, so nothing is due until something has been recorded. */
  get hasWork(): boolean {
    return this.#recorded && (this.journal.hasStaged || pending(this.journal.state).length > 0);
  }

  /** Runs until the session needs nothing more. */
  async drive(): Promise<void> {
    const watch = this.#resources.store.shared ? setInterval(() => void this.#checkLease(), LEASE_CHECK_MS) : undefined;
    if (this.#recorded) this.#reconcile();
    while (this.#unsettled.size > 0) await Promise.all(this.#unsettled);
    clearInterval(watch);
    if (this.#fault) throw this.#fault.error;
  }

  /** Resolves once what is committed passes `test`, or nothing more will be. */
  async committed(test: (state: Session) => boolean): Promise<void> {
    const { journal } = this;
    while (!this.#fault && !test(journal.committed.state)) await this.#resources.feed.next(journal.id, COMMIT_POLL_MS);
  }

  #reconcile(): void {
    if (this.#fault) return;
    try {
      const wanted = new Map(pending(this.journal.state).map((effect) => [effect.key, effect]));
      for (const [key, { abort }] of this.#tasks) {
        if (!wanted.has(key)) this.#tasks.delete(key);
        if (!wanted.has(key) || wanted.get(key)?.stopping) abort.abort();
      }
      for (const effect of wanted.values()) if (!this.#tasks.has(effect.key)) this.#start(effect);
      const canWait = [...this.#tasks.values()].some(({ quiet }) => quiet);
      if (!canWait && this.journal.hasStaged) this.#track(this.journal.commit());
      this.#holdServers();
      this.#forgetPrompts();
    } catch (error) {
      this.#fail(error);
    }
  }

  #start(effect: Effect): void {
    const { state, epoch } = this.journal;
    const abort = new AbortController();
    // A hook that a dead daemon began finds no client here, and so is never run twice.
    const held = this.#held.get(effect.kind === 'run_hook' ? effect.occasion.prompt : (currentPrompt(state)?.seq ?? 0));
    const blobs = this.#resources.blobsFor(this.journal.id);
    const record = async (input: Fact): Promise<number> => {
      if (this.#tasks.get(effect.key)?.abort !== abort) abort.signal.throwIfAborted();
      const seq = this.journal.state.seq + 1;
      this.record(input, held?.sender.command ?? RECOVERY);
      await this.journal.commit();
      return seq;
    };
    const { signal } = abort;
    const context = { ...this.#resources, state, blobs, epoch, held, writers: this.#writers, signal, record };
    const task = { abort, quiet: isQuiet(effect, context) };
    if (effect.stopping) abort.abort();
    this.#tasks.set(effect.key, task);
    this.#track(this.#run(effect, task, context));
  }

  /** Nothing acts on the world before the decision to is on disk. An outcome that is no longer wanted is dropped. */
  async #run(effect: Effect, task: Task, context: EffectContext): Promise<void> {
    const isWanted = (): boolean => this.#tasks.get(effect.key) === task;
    if (!task.quiet || this.journal.staged >= EVENTS_PER_COMMIT) await this.journal.commit();
    await this.#pause();
    const performing = isWanted() ? perform(effect, context) : Promise.resolve([]);
    const inputs = await performing.catch((error: unknown) => (isWanted() ? Promise.reject(error) : []));
    if (!isWanted()) return;
    this.#tasks.delete(effect.key);
    await this.journal.recordInSlices(inputs, context.held?.sender.command ?? RECOVERY);
    this.#reconcile();
  }

  #track(work: Promise<void>): void {
    const settled = work.catch((error: unknown) => this.#fail(error)).then(() => void this.#unsettled.delete(settled));
    this.#unsettled.add(settled);
  }

  async #checkLease(): Promise<void> {
    // An unreachable database is no verdict: the next commit retries, and is fenced if the lease has lapsed.
    const holds = await this.#resources.store.holds(this.journal.id, this.journal.epoch).catch(() => null);
    if (holds === false) this.#fail(new FencedError());
  }

  #fail(error: unknown): void {
    this.#fault ??= { error };
    for (const { abort } of this.#tasks.values()) abort.abort();
    this.#tasks.clear();
  }

  #holdServers(): void {
    const { id, state } = this.journal;
    const { turn } = state.turns;
    const tools = turn && this.#held.get(turn.latest.seq)?.preparation.mcp;
    if (!turn) this.#resources.mcp.release(id);
    else if (tools) this.#resources.mcp.hold(id, { prompt: turn.prompt.seq, paused: turn.paused }, tools);
  }

  #forgetPrompts(): void {
    const { turns } = this.journal.state;
    const live = [activeTurn(turns)?.latest, ...turns.queue];
    for (const seq of this.#held.keys()) if (!live.some((prompt) => prompt?.seq === seq)) this.#held.delete(seq);
  }
}
