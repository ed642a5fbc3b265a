import { type Evidence, ofType } from './promises.ts';
import type { Witness } from './witness.ts';

/** What a kill interrupted in one session, read from the events of the recovery that followed. */
export function situationsOf({ log, status }: Evidence, witness: Witness, ran: readonly string[]): string[] {
  const recent = log.slice(witness.checkedUpTo);
  const requests = ofType(recent, 'model.failed').filter(({ data }) => data.cause === 'crash');
  const calls = ofType(recent, 'tool.finished').filter(({ data }) => JSON.stringify(data).includes('Outcome unknown'));
  return [
    ...requests.map(({ data }) =>
      witness.replies.has(data.request) ? 'a reply partly shown' : 'a request open, nothing shown',
    ),
    ...calls.map(({ data }) => (ran.includes(data.call) ? 'a tool begun' : 'a tool recorded, not yet begun')),
    ...(calls.length > 1 ? ['several calls running together'] : []),
    ...ofType(recent, 'prompt.dropped').map(() => 'a prompt queued'),
    ...(witness.unacknowledged > 0 ? ['a prompt sent, not yet acknowledged'] : []),
    ...(status?.question ? [`a question open: ${status.question.kind}`] : []),
  ];
}
