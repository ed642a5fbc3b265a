import type { Fact } from '../../../shared/events/index.ts';
import { pending } from '../../core/pending.ts';
import type { Session } from '../../core/session.ts';
import type { Effect } from '../../core/step.ts';
import { FencedError } from '../../store/event-store.ts';
import type { ModelLine } from '../effects/model.ts';
import { perform } from '../effects/perform.ts';
import type { Visit } from '../effects/visit.ts';
import type { Resources } from '../runtime.ts';
import type { Journal } from './journal.ts';

const LEASE_CHECK_MS = 2000;
/** The command behind events that no client's command caused. */
export const RECOVERY = 'recovery';

function identityOf(effect: Effect | null): string {
  if (effect?.kind === 'prepare') return `prepare ${effect.prompt.seq}`;
  return effect && 'call' in effect ? `${effect.kind} ${effect.call.id}` : (effect?.kind ?? '');
}

/** A turn that is stopping still waits for the outcome of its tool or request, so these are cut short. */
function mustStop({ kind }: Effect, { turns }: Session): boolean {
  return Boolean(turns.turn?.stopping) && (kind === 'run_tool' || kind === 'await_reply');
}

/** These are quick and change nothing, so what is staged can wait and be committed with what follows them. */
function isQuiet(effect: Effect, visit: Visit | undefined, state: Session): boolean {
  if (effect.kind === 'prepare') return visit?.ready?.seq === state.seq;
  // A Read takes effect only when its result is sent or shown, and that is after the next commit.
  if (effect.kind === 'run_tool') return effect.call.name === 'Read';
  return effect.kind === 'inspect_call' || (effect.kind === 'write_request' && effect.delayMs === 0);
}

/** The loop that joins the core to the world: commit, ask the core what it needs, do that, and record the outcome. */
export class Driver {
  readonly journal: Journal;
  readonly #resources: Resources;
  readonly #line: ModelLine;
  /** The clients behind the queued and running prompts, by `seq`. Their credentials are held here and nowhere else. */
  readonly #visits = new Map<number, Visit>();
  #underWay: { effect: Effect; abort: AbortController } | null = null;
  #recorded = false;
  #fault: { error: unknown } | null = null;

  constructor(resources: Resources, journal: Journal, line: ModelLine) {
    this.#resources = resources;
    this.journal = journal;
    this.#line = line;
  }

  /** Records an input from outside the loop, and stops the effect under way if it is no longer wanted. */
  record(input: Fact, command: string, visit?: Visit): void {
    if (visit) this.#visits.set(this.journal.state.seq + 1, visit);
    this.journal.record(input, command);
    this.#recorded = true;
    if (!this.#underWay) return;
    const { effect, abort } = this.#underWay;
    const { state } = this.journal;
    if (mustStop(effect, state) || identityOf(pending(state)) !== identityOf(effect)) abort.abort();
    this.journal.commit().catch((error: unknown) => this.#fail(error));
  }

  /** An imported log may end in mid-turn, so nothing is due until something has been recorded. */
  get hasWork(): boolean {
    return this.#recorded && (this.journal.hasStaged || pending(this.journal.state) !== null);
  }

  /** Runs until the session needs nothing more. */
  async drive(): Promise<void> {
    const watch = this.#resources.store.shared ? setInterval(() => void this.#checkLease(), LEASE_CHECK_MS) : undefined;
    try {
      while (this.hasWork) {
        const effect = pending(this.journal.state);
        await (effect ? this.#step(effect) : this.journal.commit());
      }
      await this.journal.commit();
    } finally {
      clearInterval(watch);
    }
  }

  async #step(effect: Effect): Promise<void> {
    const { journal } = this;
    const { state } = journal;
    const visit = this.#visits.get(effect.kind === 'prepare' ? effect.prompt.seq : (state.turns.turn?.latest.seq ?? 0));
    const abort = new AbortController();
    this.#underWay = { effect, abort };
    if (mustStop(effect, state)) abort.abort();
    try {
      if (!isQuiet(effect, visit, state)) await journal.commit();
      const { store } = this.#resources;
      if (effect.kind === 'run_tool' && !(await store.holds(journal.id, journal.epoch))) throw new FencedError();
      this.#throwFault();
      const inputs = await perform(effect, {
        ...this.#resources,
        state,
        epoch: journal.epoch,
        visit,
        line: this.#line,
        signal: abort.signal,
      });
      this.#throwFault();
      const stillWanted = journal.state === state || identityOf(pending(journal.state)) === identityOf(effect);
      if (stillWanted) for (const input of inputs) journal.record(input, visit?.command ?? RECOVERY);
    } finally {
      this.#underWay = null;
      this.#forgetVisits();
    }
  }

  async #checkLease(): Promise<void> {
    // An unreachable database is no verdict: the next commit retries, and is fenced if the lease has lapsed.
    const holds = await this.#resources.store.holds(this.journal.id, this.journal.epoch).catch(() => null);
    if (holds === false) this.#fail(new FencedError());
  }

  #throwFault(): void {
    if (this.#fault) throw this.#fault.error;
  }

  #fail(error: unknown): void {
    this.#fault ??= { error };
    this.#underWay?.abort.abort();
  }

  #forgetVisits(): void {
    const { queue, turn } = this.journal.state.turns;
    const active = turn && !turn.paused ? turn.latest.seq : null;
    for (const seq of this.#visits.keys())
      if (seq !== active && !queue.some((prompt) => prompt.seq === seq)) this.#visits.delete(seq);
  }
}
