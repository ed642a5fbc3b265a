import { type Draft, sendAttachments, sendPrompt } from '../draft.ts';
import { nextInlineCall } from '../flow/execution.ts';
import { type Session, turnOf } from '../session.ts';
import { nextStepCall } from '../steps/commands.ts';
import { answerPlan } from '../tools/plan-mode.ts';
import { answerOf, type Control } from '../turn/control.ts';
import { openQuestion } from '../turn/state.ts';
import { authorOf, type Prompt } from '../turn/turn.ts';
import { finishCall, nextCall, refuseCall, refuseWaitingCalls, requestOf, startCall } from './results.ts';
import { type CallRequest, findCall } from './state.ts';

function waitingCall(state: Session): CallRequest | null {
  const open = nextCall(state);
  const ofStep = nextStepCall(state);
  // A step's check comes after the model's calls, and `on_failure` before those that are left.
  const isAsking = ofStep && findCall(turnOf(state).calls, ofStep.id).status === 'asking';
  return isAsking ? ofStep : (nextInlineCall(state) ?? (open ? requestOf(state, open) : null));
}

/** Resumes the paused turn with the answer to its `permission`, `ask` or `plan` question. */
export function answerCall(draft: Draft, prompt: Prompt, control: Control | null): void {
  const question = openQuestion(draft.state.turns)?.asked;
  const call = question?.agent ? null : waitingCall(draft.state);
  if (!question || !(call || question.agent))
    throw new Error(`session ${draft.state.id} is paused with no call waiting`);

  const answer = answerOf(control);
  const granted = answer === 'yes' && prompt.options.remember && question.kind === 'permission' ? question.rules : [];
  const scope = granted.length > 0 && prompt.options.remember === 'project' && { for_project: true };
  const { seq } = prompt;
  draft.emit('turn.resumed', { prompt: seq });
  draft.emit(
    'question.answered',
    { id: question.id, prompt: seq, ...authorOf(prompt), answer, granted, ...scope },
    'user',
  );

  if (!call) {
    // The answer itself goes to the subagent.
    sendAttachments(draft, prompt.attachments);
    return;
  }
  if (question.kind === 'ask') {
    startCall(draft, call);
    finishCall(draft, call, `The user answered: ${prompt.text}`);
  } else if (question.kind === 'plan') {
    answerPlan(draft, call, prompt, answer === 'yes');
  } else if (answer !== 'yes') {
    const why = prompt.reason ? ` They said: ${prompt.reason}` : '';
    refuseCall(draft, call, 'user', `The user did not allow this call.${why}`);
  }
  if (question.kind === 'permission' && answer === 'text') {
    refuseWaitingCalls(draft, 'Not run: the user sent a message instead.');
    sendPrompt(draft, prompt);
  } else {
    sendAttachments(draft, prompt.attachments);
  }
}
