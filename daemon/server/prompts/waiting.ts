// `--wait`: a client stays through a question that someone else answers.
import { AnnalError } from '../../../shared/errors.ts';
import type { EventType } from '../../../shared/events/index.ts';
import type { Question } from '../../../shared/events/question.ts';
import type { TurnEnd } from '../../../shared/protocol/views.ts';
import { answeringCommand } from '../../../shared/wording.ts';
import type { Caller } from '../../caller.ts';
import { restingRuns } from '../../core/flow/state.ts';
import { rejectionOf } from '../../core/steps/approval.ts';
import { isBusy } from '../../core/turn/state.ts';
import { readEvents } from '../../store/event-store.ts';
import { decodeEvent } from '../../store/stored-event.ts';
import type { Runtime } from '../sessions/sessions.ts';
import { admitResume } from './resume.ts';
import type { TurnRequest } from './submission.ts';
import { endedOtherwise, runViews } from './turn-end.ts';
import { type Watched, watchStored } from './turn-stream.ts';

const POLL_MS = 1000;
const WATCHED: EventType[] = [
  ...(['approval.given', 'approval.refused', 'run.resumed', 'run.ended'] as const),
  ...(['question.answered', 'question.closed', 'question.expired'] as const),
];

type Wait = { runtime: Runtime; asker: Watched; question: Question; request: TurnRequest; caller: Caller };
type Stop = { exit: 1 | 130; error: string };

/** It goes on in this client's environment, unless another has been quicker. */
async function resumeApproved(
  { runtime, asker, question, request, caller }: Wait,
  run: string,
): Promise<Watched | null> {
  const isOurs = async (): Promise<boolean> => {
    const { flow, turns } = await runtime.sessions.state(asker.session);
    return !isBusy(turns) && restingRuns(flow).some(({ id }) => id === run);
  };
  if (!(await isOurs())) return null;
  const params = { command: `${request.command}:${question.id}`, run, options: request.options };
  return admitResume(runtime, params, caller).catch(async (error: unknown) => {
    if (error instanceof AnnalError && !(await isOurs())) return null;
    throw error;
  });
}

/** All is read from the log, so a request that is sent again to a new daemon finds its way to the same place. */
async function sequelOf(wait: Wait): Promise<Watched | Stop> {
  const { runtime, asker, question, caller } = wait;
  const { session } = asker;
  const run = question.kind === 'approve' ? question.run : null;
  let [after, lastApproval, isApproved, isTold] = [asker.prompt, 0, false, false];
  for (; ; await runtime.feed.next(session, POLL_MS)) {
    caller.signal.throwIfAborted();
    if ((await runtime.sessions.state(session)).seq === 0)
      return { exit: 1, error: `session ${session} has been deleted.` };
    for await (const page of readEvents(runtime.store, session, after, WATCHED)) {
      for (const event of page.map(decodeEvent)) {
        const { type, data, seq } = event;
        after = seq;
        if (isApproved && type === 'run.resumed' && data.run === run) return watchStored(runtime, session, data.prompt);
        if (isApproved && type === 'run.ended' && data.run === run)
          return {
            exit: data.phase === 'failed' ? 1 : 130,
            error: `/${data.skill} has ended as ${data.phase}: ${data.reason}`,
          };
        if (('question' in data ? data.question : 'id' in data && data.id) !== question.id) continue;
        if (type === 'approval.refused') return { exit: 1, error: rejectionOf(data) };
        if (type === 'question.expired') return { exit: 1, error: 'nobody approved in time, so the run has failed.' };
        if (type === 'question.closed') return { exit: 130, error: 'the question was closed with no answer.' };
        if (type === 'question.answered' && data.prompt !== lastApproval)
          return watchStored(runtime, session, data.prompt);
        isApproved ||= type === 'question.answered';
        if (type !== 'approval.given' || data.prompt !== undefined) continue;
        lastApproval = seq;
        await caller.send({ kind: 'event', event });
      }
    }
    const resumed = isApproved && run && (await resumeApproved(wait, run));
    if (resumed) return resumed;
    if (!isTold && !isApproved)
      await caller.send({
        kind: 'notice',
        text: `Waiting for an answer.\n${question.text}\n${answeringCommand(question, true)}`,
      });
    isTold = true;
  }
}

/** The turn that follows the question with which `end` left off, or else the end of it all. */
export async function waitForAnswer(wait: Wait, end: TurnEnd): Promise<Watched | TurnEnd> {
  const sequel = await sequelOf(wait);
  if (!('exit' in sequel)) return sequel;
  const runs = await runViews(
    wait.runtime.store,
    wait.asker.session,
    end.result.runs.map(({ id }) => id),
  );
  return endedOtherwise({ ...end, result: { ...end.result, runs } }, sequel.exit, sequel.error);
}
