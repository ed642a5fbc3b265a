import { messageOf } from '../../../shared/errors.ts';
import type { Event } from '../../../shared/events/index.ts';
import type { ReplayReport } from '../../../shared/protocol/views.ts';
import { decide } from '../../core/decide.ts';
import { pending } from '../../core/pending.ts';
import { evolve, initialSession, type Session } from '../../core/session.ts';
import { type Decision, decisionsIn, diffOf } from './decisions.ts';

export type Difference = NonNullable<ReplayReport['difference']>;

/** An input and the events that the log has after it. `cut`: a fork's copy ends here, perhaps partway through them. */
export type Batch = { input: Event; decisions: Event[]; cut: boolean };

/** Explains a body that is no longer sent because its skill has gained a command, whose output no log holds. */
function awaitedCommand(state: Session, events: readonly Event[]): Decision[] {
  const [effect] = pending(events.reduce(evolve, state));
  if (effect?.kind !== 'inspect_call' || effect.call.inline === null) return [];
  return [{ seq: 0, text: `an inline command comes next: ${JSON.stringify(effect.call.input)}` }];
}

/** Decides a log's inputs again. It always goes on from the recorded events, so one difference causes no other. */
export class Recheck {
  #state: Session;

  /** `origin` is the session that recorded the first event. */
  constructor(origin: string) {
    this.#state = initialSession(origin);
  }

  /** The newest version of the rules that has a say in what follows the next input. */
  rulesFor(input: Event): number {
    const { turn, rules } = this.#state.turns;
    return input.type === 'prompt.prepared' ? Math.max(input.data.rules, turn?.rules ?? 0) : (turn?.rules ?? rules);
  }

  next(batch: Batch): Difference | null {
    const state = this.#state;
    this.#state = [batch.input, ...batch.decisions].reduce(evolve, state);
    try {
      return compare(state, batch);
    } catch (error) {
      const fault = { seq: 0, text: `nothing can be decided: ${messageOf(error)}` };
      return { seq: batch.input.seq, diff: diffOf(decisionsIn(batch.decisions), [fault]) };
    }
  }
}

function compare(state: Session, { input, decisions, cut }: Batch): Difference | null {
  const { events } = decide(state, input, input.time);
  const recorded = decisionsIn(decisions);
  const decided = decisionsIn(events.slice(1));
  const differing = recorded.find(({ text }, index) => text !== decided[index]?.text);
  if (!differing && (cut || decided.length === recorded.length)) return null;
  return { seq: differing?.seq ?? input.seq, diff: diffOf(recorded, [...decided, ...awaitedCommand(state, events)]) };
}
