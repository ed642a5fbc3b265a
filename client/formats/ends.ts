import { AnnalError, messageOf } from '../../shared/errors.ts';
import type { TurnEnd } from '../../shared/protocol/views.ts';
import { NO_USAGE } from '../../shared/usage.ts';

/** An end that the daemon did not report, in the shape of one that it did. */
function ownEnd(exit: TurnEnd['exit'], text: string, sessionId: string | null): TurnEnd {
  const failed = exit !== 0;
  return {
    exit,
    reply: failed ? '' : text,
    error: failed ? text : null,
    result: {
      type: 'result',
      subtype: failed ? 'error_during_execution' : 'success',
      is_error: failed,
      result: text,
      session_id: sessionId,
      num_turns: 0,
      duration_ms: Math.round(process.uptime() * 1000),
      // Once a prompt is stored, what its turn has spent is not known here.
      total_cost_usd: sessionId === null ? 0 : null,
      usage: NO_USAGE,
      permission_denials: [],
      runs: [],
      question: null,
    },
  };
}

export function endOfError(error: unknown, sessionId: string | null): TurnEnd {
  return ownEnd(error instanceof AnnalError && error.code === 'refused' ? 2 : 1, messageOf(error), sessionId);
}

export const endOfInterrupt = (sessionId: string | null): TurnEnd => ownEnd(130, 'cancelled.', sessionId);

export const endOfDetach = (sessionId: string | null): TurnEnd => ownEnd(0, sessionId ?? '', sessionId);
