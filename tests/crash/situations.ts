import { type Evidence, ofType, unknownCalls } from './promises.ts';
import { cutShort } from './step-promises.ts';
import type { Witness } from './witness.ts';

const STEP_COMMANDS: Record<string, string> = { run: "a step's command", check: "a step's check", undo: 'on_failure' };

/** What a kill interrupted in one session, read from the events of the recovery that followed. */
export function situationsOf({ log, status }: Evidence, witness: Witness, ran: readonly string[]): string[] {
  const recent = log.slice(witness.checkedUpTo);
  const requests = ofType(recent, 'model.failed').filter(({ data }) => data.cause === 'crash');
  const calls = unknownCalls(recent);
  const stepCalls = calls.flatMap((call) => STEP_COMMANDS[call.split('-')[0] ?? ''] ?? []);
  const approvedLast = ofType(recent, 'approval.given', 'run.resumed').at(-1)?.type === 'approval.given';
  return [
    ...requests.map(({ data }) =>
      witness.replies.has(data.request) ? 'a reply partly shown' : 'a request open, nothing shown',
    ),
    ...(stepCalls.length > 0
      ? stepCalls
      : calls.map((call) => (ran.includes(call) ? 'a tool begun' : 'a tool recorded, not yet begun'))),
    ...cutShort(recent).map(({ data }) => `a step cut short: ${data.step}`),
    ...(approvedLast ? ['a run approved, not yet resumed'] : []),
    ...(calls.length > 1 ? ['several calls running together'] : []),
    ...ofType(recent, 'prompt.dropped').map(() => 'a prompt queued'),
    ...(witness.unacknowledged > 0 ? ['a prompt sent, not yet acknowledged'] : []),
    ...(status?.question ? [`a question open: ${status.question.kind}`] : []),
  ];
}
