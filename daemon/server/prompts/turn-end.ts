import type { Data } from '../../../shared/events/index.ts';
import type { Question } from '../../../shared/events/question.ts';
import type { Outcome, TurnReport } from '../../../shared/events/turn.ts';
import { emptyEnd } from '../../../shared/protocol/empty-end.ts';
import type { RunView, TurnEnd, TurnResult } from '../../../shared/protocol/views.ts';
import type { EventStore } from '../../store/event-store.ts';

const ENDINGS: Record<Outcome, { exit: TurnEnd['exit']; subtype: TurnResult['subtype'] }> = {
  done: { exit: 0, subtype: 'success' },
  waiting: { exit: 3, subtype: 'needs_input' },
  failed: { exit: 1, subtype: 'error_during_execution' },
  max_turns: { exit: 1, subtype: 'error_max_turns' },
  max_budget: { exit: 1, subtype: 'error_max_budget_usd' },
  timeout: { exit: 1, subtype: 'error_timeout' },
  cancelled: { exit: 130, subtype: 'error_during_execution' },
  no_output: { exit: 1, subtype: 'error_max_structured_output_retries' },
};

const DROPPED_EXITS = { cancelled: 130, refused: 2, blocked: 2, interrupted: 1, timeout: 1 } as const;

export async function runViews(store: EventStore, session: string, ids: readonly string[]): Promise<RunView[]> {
  const rows = ids.length > 0 ? await store.runs({ session, ids: [...ids] }) : [];
  return rows.sort((a, b) => a.seq - b.seq).map(({ view }) => view);
}

export async function endOfReport(
  store: EventStore,
  session: string,
  report: TurnReport,
  asked: Question | null,
  durationMs: number,
): Promise<TurnEnd> {
  const { exit, subtype } = ENDINGS[report.outcome];
  const { reply, error } = report;
  const result: TurnResult = {
    type: 'result',
    subtype,
    is_error: error !== null,
    result: error ?? reply,
    session_id: session,
    num_turns: report.steps,
    duration_ms: Math.max(0, durationMs),
    total_cost_usd: report.cost_usd,
    usage: report.usage,
    permission_denials: report.denials,
    runs: await runViews(store, session, report.runs),
    question: report.outcome === 'waiting' ? asked : null,
    ...(report.output && { structured_output: report.output }),
  };
  return { exit, reply, error, result };
}

export function endOfDropped(session: string, { cause, reason }: Data<'prompt.dropped'>): TurnEnd {
  const end = emptyEnd(DROPPED_EXITS[cause], reason, { session_id: session });
  return cause === 'timeout' ? { ...end, result: { ...end.result, subtype: ENDINGS.timeout.subtype } } : end;
}

/** For a steering message that waits behind a question. */
export function endOfHeld(session: string, question: Question): TurnEnd {
  const end = emptyEnd(0, '', { session_id: session });
  return { ...end, exit: 3, result: { ...end.result, subtype: 'needs_input', question } };
}

/** For a turn whose question has come to nothing since. */
export function endedOtherwise(end: TurnEnd, exit: 1 | 130, error: string): TurnEnd {
  const result = { subtype: ENDINGS.failed.subtype, is_error: true, result: error, question: null };
  return { ...end, exit, error, result: { ...end.result, ...result } };
}
