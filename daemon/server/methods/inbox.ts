import { refusal } from '../../../shared/errors.ts';
import type { Fact } from '../../../shared/events/index.ts';
import type { Signed } from '../../../shared/events/step.ts';
import type { ParamsOf } from '../../../shared/protocol/methods.ts';
import type { Field, InboxEntry, Verdict } from '../../../shared/protocol/views.ts';
import { answeringCommand } from '../../../shared/wording.ts';
import { type Caller, personOf } from '../../caller.ts';
import { parametersOf } from '../../core/flow/reading.ts';
import { waitingFlows } from '../../core/flow/state.ts';
import type { Session } from '../../core/session.ts';
import {
  approvalProblem,
  approvalsMissing,
  awaitedApproval,
  overdueQuestion,
  type PendingApproval,
} from '../../core/steps/approval.ts';
import { openQuestion } from '../../core/turn/state.ts';
import type { SessionRow } from '../../store/event-store.ts';
import { closedQuestion, findAsker } from '../../store/lookup.ts';
import { tryDecode } from '../../store/stored-event.ts';
import { maskerIn } from '../secrets.ts';
import type { Runtime } from '../sessions/sessions.ts';
import type { Handlers } from '../socket/dispatch.ts';

function fieldsIn({ flow }: Session): Field[] {
  const fields = waitingFlows(flow).flatMap((run) =>
    parametersOf(run).map((parameter): Field => ({ ...parameter, given: run.params[parameter.name] ?? null })),
  );
  // Stacked flows share a value of one name.
  return [...new Map(fields.map((field) => [field.name, field])).values()];
}

async function entryOf({ store, sessions }: Runtime, asker: SessionRow, full = false): Promise<InboxEntry[]> {
  const { id: session, askedSeq } = asker;
  const [event] = (await store.read(session, askedSeq - 1, ['question.asked'])).map(tryDecode);
  if (event?.type !== 'question.asked') return [];
  const { id, kind, text } = event.data;
  const run = ('run' in event.data && event.data.run) || (await store.runs({ session, open: true }))[0]?.view.id;
  const entry = { id, kind, text, session_id: session, run: run ?? null, asked: event.time };
  if (!full) return [entry];
  const fields = kind === 'collect' || kind === 'confirm' ? fieldsIn(await sessions.state(session)) : [];
  return [{ ...entry, question: event.data, fields }];
}

function awaitedIn(state: Session, id: string): PendingApproval {
  const awaited = awaitedApproval(state);
  if (awaited?.question.id === id && !overdueQuestion(state, Date.now())) return awaited;
  const other = openQuestion(state.turns)?.asked;
  if (awaited || other?.id !== id) throw closedQuestion(id);
  throw refusal(`question ${id} is of kind ${other.kind}, and is answered with a prompt.\n${answeringCommand(other)}`);
}

/** The inbox, and the answers that need no model and run nothing. */
export function inboxMethods(runtime: Runtime): Pick<Handlers, 'inbox' | 'approve' | 'reject'> {
  const { store, sessions, commands } = runtime;

  async function signedBy(
    { question }: PendingApproval,
    params: ParamsOf<'approve'>,
    { env }: Caller,
  ): Promise<Signed | undefined> {
    const { signature, reason = null } = params;
    if (signature === undefined) return undefined;
    if (!question.signers)
      throw refusal('this step lists no signers, so a signature could not be checked. Leave out --key.');
    const { signerOf } = await import('../../audit/signatures.ts');
    const signed = await signerOf(question, { signature, reason, time: new Date().toISOString() }, env);
    if (!signed)
      throw refusal('that is not the signature of a key that this step lists. Sign with one of its signers file.');
    return signed;
  }

  async function record(
    type: 'approval.given' | 'approval.refused',
    params: ParamsOf<'approve'>,
    caller: Caller,
  ): Promise<Verdict> {
    const { id: session, question } = await findAsker(store, params.question);
    const state = await sessions.state(session);
    const awaited = awaitedIn(state, question ?? '');
    const { id, run, step } = awaited.question;
    const masker = maskerIn(state, caller.env);
    const reason = params.reason === undefined ? null : masker.text(params.reason.toWellFormed());
    if (reason !== (params.reason ?? null) && params.signature)
      throw refusal('the reason holds a secret, which would be signed. Give another.');
    const signed = await signedBy(awaited, params, caller);
    const data = { run, step, question: id, reason, ...personOf(caller), ...(signed && { signed }) };
    const input = (now: Session): Fact => {
      const problem = approvalProblem(awaitedIn(now, id), data);
      if (problem && type === 'approval.given') throw refusal(problem);
      return { type, actor: 'user', data };
    };
    await sessions.interject(session, params.command, input, async () => caller.signal.throwIfAborted());
    return verdictOn(session, data);
  }

  async function verdictOn(session: string, { question, run }: { question: string; run: string }): Promise<Verdict> {
    const awaited = awaitedApproval(await sessions.state(session));
    return {
      question,
      run,
      session_id: session,
      missing: awaited?.question.id === question ? approvalsMissing(awaited) : 0,
    };
  }

  const once = (
    type: 'approval.given' | 'approval.refused',
    params: ParamsOf<'approve'>,
    caller: Caller,
  ): Promise<Verdict> =>
    commands.once(params.command, {
      first: () => record(type, params, caller),
      isSame: ({ event }) => event.type === type && event.data.question.startsWith(params.question.toLowerCase()),
      again: ({ session, event }) =>
        event.type === type ? verdictOn(session, event.data) : Promise.reject(closedQuestion(params.question)),
    });

  return {
    async inbox({ question, full }) {
      await sessions.recoverAll();
      const askers =
        question === undefined ? await store.sessions({ questionPrefix: '' }) : [await findAsker(store, question)];
      const entries: InboxEntry[] = [];
      for (const asker of askers) entries.push(...(await entryOf(runtime, asker, full)));
      return entries.sort((a, b) => a.asked.localeCompare(b.asked));
    },
    approve: (params, caller) => once('approval.given', params, caller),
    async reject(params, caller) {
      if (!params.reason.trim()) throw refusal('the reason is empty. Say why, for whoever started the run.');
      return once('approval.refused', params, caller);
    },
  };
}
