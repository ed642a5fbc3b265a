import type { Fact, LoggedEvent } from '../../../shared/events/index.ts';
import { decide, deciding } from '../../core/decide.ts';
import type { Session } from '../../core/session.ts';
import { atOnce, inSlices, type Work } from '../../files/pace.ts';
import { type StoredEvent, sealEvent } from '../../store/stored-event.ts';
import { faultPoint } from '../fault-points.ts';
import type { Resources } from '../resources.ts';
import type { Folded } from './folding.ts';

/** The state that some inputs would lead to. Nothing is recorded. */
export function preview(state: Session, inputs: readonly Fact[]): Session {
  return inputs.reduce((before, input) => decide(before, input, '').state, state);
}

type Staged = { stored: StoredEvent; event: LoggedEvent };

/** One session's log while this daemon holds its lease: inputs go in, and committed events come out on the feed. */
export class Journal {
  readonly id: string;
  readonly epoch: number;
  readonly #resources: Pick<Resources, 'store' | 'feed'>;
  #latest: Folded;
  #committed: Folded;
  #staged: Staged[] = [];
  /** For a fork that is not stored yet, the session whose events it starts with. */
  #parent: string | null = null;
  /** A decision that is being made in slices. Whatever needs the state before its end finishes it at once. */
  #deciding: Work<void> | null = null;
  #writing: Promise<void> = Promise.resolve();

  constructor(resources: Pick<Resources, 'store' | 'feed'>, id: string, epoch: number, folded: Folded) {
    this.#resources = resources;
    this.id = id;
    this.epoch = epoch;
    this.#latest = folded;
    this.#committed = folded;
  }

  /** With the staged events, which nothing outside may act on or see. */
  get state(): Session {
    if (this.#deciding) atOnce(this.#deciding);
    return this.#latest.state;
  }

  get committed(): Folded {
    return this.#committed;
  }

  /** Whether some event is not on disk yet. */
  get hasStaged(): boolean {
    return this.#latest !== this.#committed;
  }

  /** How many events no commit has taken up yet. */
  get staged(): number {
    return this.#staged.length;
  }

  startFrom(parent: string, past: Folded): void {
    this.#parent = parent;
    this.#latest = past;
  }

  /** Stages the input and the decisions that follow from it. */
  record(input: Fact, command: string): void {
    atOnce(this.#stage(this.state, [input], command));
  }

  /** The same, while other sessions go on. */
  recordInSlices(inputs: readonly Fact[], command: string): Promise<void> {
    this.#deciding = this.#stage(this.state, inputs, command);
    return inSlices(this.#deciding);
  }

  /** All is staged in one step, so that no commit holds half of a decision. */
  *#stage(before: Session, inputs: readonly Fact[], command: string): Work<void> {
    const staged: Staged[] = [];
    let [state, head] = [before, this.#latest.head];
    for (const input of inputs) {
      const decided = yield* deciding(state, input, new Date().toISOString());
      state = decided.state;
      for (const event of decided.events) {
        const stored = sealEvent(event, { previous: head, origin: this.id, command });
        staged.push({ stored, event: { ...event, hash: stored.hash } });
        head = stored.hash;
        yield;
      }
    }
    this.#deciding = null;
    this.#staged = this.#staged.concat(staged);
    if (staged.length > 0) this.#latest = { state, head };
  }

  /** Once one commit has failed, every later one fails too. */
  commit(): Promise<void> {
    this.#writing = this.#writing.then(() => this.#write());
    return this.#writing;
  }

  async #write(): Promise<void> {
    const [batch, folded] = [this.#staged.splice(0), this.#latest];
    if (batch.length === 0) return;
    const { store, feed } = this.#resources;
    const events = batch.map(({ stored }) => stored);
    const before = folded.state.seq - batch.length;
    faultPoint('before-commit');
    if (this.#parent) await store.fork(this.#parent, before, this.id, this.epoch, events);
    else await store.append(this.id, before, this.epoch, events);
    faultPoint('after-commit');
    this.#parent = null;
    this.#committed = folded;
    feed.publish(this.id, { kind: 'events', events: batch.map(({ event }) => event) });
  }
}
