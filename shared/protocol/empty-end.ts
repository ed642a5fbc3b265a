import { NO_USAGE } from '../usage.ts';
import type { TurnEnd, TurnResult } from './views.ts';

type Known = Pick<TurnResult, 'session_id'> & Partial<Pick<TurnResult, 'duration_ms' | 'total_cost_usd'>>;

/** An end that no turn reported, in the shape of one that a turn did. `text` is the error, or with exit 0 the reply. */
export function emptyEnd(exit: TurnEnd['exit'], text: string, known: Known): TurnEnd {
  const { session_id, duration_ms = 0, total_cost_usd = 0 } = known;
  const failed = exit !== 0;
  const result: TurnResult = {
    type: 'result',
    subtype: failed ? 'error_during_execution' : 'success',
    is_error: failed,
    result: text,
    session_id,
    num_turns: 0,
    duration_ms,
    total_cost_usd,
    usage: NO_USAGE,
    permission_denials: [],
    runs: [],
    question: null,
  };
  return { exit, reply: failed ? '' : text, error: failed ? text : null, result };
}
