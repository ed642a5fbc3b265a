import type { Draft } from '../draft.ts';
import type { Effect } from '../step.ts';
import { activeTurn, type Turns } from './state.ts';
import { type Prompt, timeoutOf } from './turn.ts';

export const TIMED_OUT = 'the time that --timeout gave has run out.';

function timer({ seq, time = '' }: Prompt, ms: number | undefined): Effect[] {
  return ms === undefined
    ? []
    : [{ key: `deadline:${seq}`, kind: 'await_deadline', prompt: seq, at: Date.parse(time) + ms }];
}

/** Time in the queue counts, and time that is spent waiting for a person does not. */
export function deadlines(turns: Turns): Effect[] {
  const turn = activeTurn(turns);
  const own = turn && !turn.stopping ? timer(turn.latest, timeoutOf(turn)) : [];
  return own.concat(turns.queue.flatMap((prompt) => timer(prompt, prompt.options.timeout_ms)));
}

export function timeOut(draft: Draft, prompt: number): void {
  const { queue, turn } = draft.state.turns;
  if (queue.some(({ seq }) => seq === prompt))
    draft.emit('prompt.dropped', { prompt, cause: 'timeout', reason: TIMED_OUT });
  else if (turn?.latest.seq === prompt && !turn.paused && !turn.stopping)
    draft.emit('turn.stopping', { cause: 'timeout' });
}
