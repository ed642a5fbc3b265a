// What a prompt means to a run with steps that waits or has failed.
import type { Draft } from '../draft.ts';
import type { Run } from '../flow/run.ts';
import { moveRuns, namesOf } from '../flow/runs.ts';
import { openRuns, RESUMABLE_RUNS, restingRuns } from '../flow/state.ts';
import { fold } from '../flow/values.ts';
import { wordingFor } from '../flow/wording.ts';
import type { Session } from '../session.ts';
import { endTurn } from '../turn/closing.ts';
import { controlOf, questionSeenBy, resumesTurn, saysYes } from '../turn/control.ts';
import { closeQuestions } from '../turn/interruptions.ts';
import { openQuestion } from '../turn/state.ts';
import { authorOf, type Prompt } from '../turn/turn.ts';
import { approvalProblem, awaitedApproval, countApproval, reject } from './approval.ts';
import { steppingRun, stepsLeft } from './current.ts';

const SKIP = /^\s*(?:skip(?: it)?|跳过|пропустить|пропусти)[\s.!。]*$/u;

/** `redo`, `skip` and `leave` answer the question about a step that a crash cut short. `remind` answers nothing. */
export type Intent = { run: Run; act: 'resume' | 'approve' | 'reject' | 'remind' | 'redo' | 'skip' | 'leave' };

/** Whether steps may be taken in its turn. */
export const goesOn = ({ act }: Intent): boolean => !['reject', 'remind', 'leave'].includes(act);

/** For a prompt that starts with no skill. Null if it is like any other. */
export function intentOf(state: Session, prompt: Prompt): Intent | null {
  const control = controlOf(state, prompt);
  if (control !== null && control !== 'yes' && control !== 'no') return null;
  const awaited = awaitedApproval(state);
  if (awaited) return { run: awaited.run, act: control === null ? 'remind' : control === 'yes' ? 'approve' : 'reject' };

  const question = questionSeenBy(state, prompt);
  const meant = prompt.resume ?? (question?.kind === 'confirm' ? question.run : undefined);
  const run = state.flow.runs.find(({ id }) => id === meant);
  if (run && prompt.resume) return { run, act: 'resume' };
  if (run && control) return { run, act: control === 'yes' ? 'redo' : 'leave' };
  if (run && SKIP.test(fold(prompt.text))) return { run, act: 'skip' };
  const approved = restingRuns(state.flow).find(({ procedure }) => procedure.rest === 'asked');
  return approved && !prompt.options.steer && saysYes(prompt.text) ? { run: approved, act: 'resume' } : null;
}

function resumeProblem({ id: session, flow, turns }: Session, { resume: id, seq }: Prompt): string | null {
  const run = flow.runs.find((one) => one.id === id);
  if (!run)
    return `a session can resume only its last ${RESUMABLE_RUNS} failed runs. To run this one anew: annal rerun ${id}`;
  if (run.inherited) return `run ${id} began in the session that this is a copy of. To run it anew: annal rerun ${id}`;
  if (run.stage === 'done' || run.stage === 'cancelled') return `run ${id} has ended as ${run.stage} meanwhile.`;
  if (run.executedIn === null) {
    const wayOn =
      run.endedIn === null
        ? `Go on with it in its session: annal -r ${session}`
        : `Type /${run.skill.name} to begin anew.`;
    return `run ${id} was never confirmed, so it has no step to go on from. ${wayOn}`;
  }
  const isTaken = turns.queue.some((other) => other.resume === id && other.seq < seq);
  if (isTaken || (run.endedIn === null && run.procedure.rest === null)) {
    const question = openQuestion(turns)?.asked.id;
    return `run ${id} is under way already. ${question ? `It waits for an answer to question ${question}, which "annal inbox" shows.` : '"annal attach" follows its session.'}`;
  }
  const others = openRuns(flow).filter((one) => one !== run && one.skill.flow);
  return others.length > 0
    ? `${namesOf(others)} is open in the session of run ${id}. Finish or cancel that first.`
    : null;
}

/** Why a prompt that starts with no skill must be refused, if it must. */
export function intentProblem(state: Session, prompt: Prompt): string | null {
  if (prompt.resume) return resumeProblem(state, prompt);
  const intent = intentOf(state, prompt);
  const awaited = awaitedApproval(state);
  if (awaited) return intent?.act === 'approve' ? approvalProblem(awaited, prompt) : null;
  const paused = state.turns.turn?.paused && steppingRun(state);
  // Any other message would close the turn, and so cancel the run halfway.
  if (paused && !controlOf(state, prompt) && !resumesTurn(state, prompt, false))
    return `/${paused.skill.name} waits for the answer to a question, so that message was not sent on. Answer it, or say cancel.`;
  const lapsed = !openQuestion(state.turns) && !intent && saysYes(prompt.text) && lapsedRun(state);
  return lapsed ? `that yes comes too late: ${lapsed.reason} To be asked again: annal resume ${lapsed.id}` : null;
}

/** The run whose failure at an approval is the last thing in the conversation. */
function lapsedRun({ flow, contexts }: Session): Run | undefined {
  const last = contexts.main.messages.at(-1);
  const run = flow.runs.find(({ id }) => last?.role === 'user' && id === last.run);
  return run?.stage === 'failed' && stepsLeft(run)[0]?.kind === 'approve' ? run : undefined;
}

/** Acts on the prompt, whose turn has just started. */
export function followIntent(draft: Draft, prompt: Prompt, { run, act }: Intent): void {
  const before = draft.state;
  const question = openQuestion(before.turns)?.asked.id ?? '';
  const step = stepsLeft(run)[0]?.name ?? '';
  const by = { ...authorOf(prompt), prompt: prompt.seq };
  const verdict = { run: run.id, step, question, reason: null, ...by };
  const answer = (answer: 'yes' | 'no' | 'text'): void =>
    draft.emit('question.answered', { id: question, ...by, answer, granted: [] }, 'user');
  const goOn = (): void => {
    draft.emit('run.resumed', { run: run.id, ...by }, 'user');
    moveRuns(draft, [run], 'executing');
  };
  switch (act) {
    case 'approve':
      draft.emit('approval.given', verdict, 'user');
      countApproval(draft, verdict, before);
      if (awaitedApproval(draft.state)) endTurn(draft, { outcome: 'waiting' });
      else goOn();
      break;
    case 'reject':
      draft.emit('approval.refused', verdict, 'user');
      reject(draft, verdict);
      endTurn(draft, { outcome: 'done', reply: `Rejected, so /${run.skill.name} is cancelled.` });
      break;
    case 'remind':
      if (!prompt.resume)
        draft.notify(
          `/${run.skill.name} waits for an approval, so that message was not sent on. To end the run, say cancel.`,
        );
      endTurn(draft, { outcome: 'waiting' });
      break;
    case 'resume':
      closeQuestions(draft);
      if (run.procedure.unknown) askAboutCrash(draft, run, step);
      else goOn();
      break;
    case 'redo':
      answer('yes');
      goOn();
      break;
    case 'skip':
      answer('text');
      goOn();
      draft.emit('step.ended', { run: run.id, step, status: 'skipped', reason: 'The user said so.' });
      break;
    case 'leave':
      answer('no');
      endTurn(draft, { outcome: 'done', reply: `/${run.skill.name} stays failed.` });
  }
}

function askAboutCrash(draft: Draft, { id, skill, params }: Run, step: string): void {
  const text = wordingFor(skill.description).cutShort(step);
  draft.emit('question.asked', { id: draft.newId('question'), kind: 'confirm', text, params, run: id, step });
  endTurn(draft, { outcome: 'waiting' });
}
