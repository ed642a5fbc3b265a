import type { Data } from '../../../shared/events/index.ts';
import { answerCall } from '../calls/answers.ts';
import { newsStep, refreshContext, tellOfListing } from '../context/opening.ts';
import { type Draft, sendPrompt } from '../draft.ts';
import { startOver } from '../flow/restart.ts';
import { endRuns, namesOf, renewInherited, startRuns } from '../flow/runs.ts';
import { gatedRuns, loadedSkill, openRuns } from '../flow/state.ts';
import { beforePrompt, givePromptContext } from '../hooks/turn.ts';
import { followIntent, goesOn, type Intent, intentOf } from '../steps/intents.ts';
import { endTurn } from './closing.ts';
import { answerOf, type Control, controlOf, interruption, isAside, questionSeenBy, resumesTurn } from './control.ts';
import { closeQuestions, endStoppedRuns } from './interruptions.ts';
import { activeTurn } from './state.ts';
import { authorOf, type Prompt } from './turn.ts';

export function openTurn(draft: Draft, prepared: Data<'prompt.prepared'>): void {
  const prompt = draft.state.turns.queue.find(({ seq }) => seq === prepared.prompt);
  if (!prompt) return;
  const before = draft.state;
  // It is prepared again once its hooks have run, since they may change what it reads.
  const hooks = beforePrompt(before, prompt);
  if (hooks) hooks(draft);
  else takeUp(draft, prompt, prepared);
  if (activeTurn(draft.state.turns)?.latest.seq === prompt.seq) givePromptContext(draft, before, prompt);
}

function takeUp(draft: Draft, prompt: Prompt, prepared: Data<'prompt.prepared'>): void {
  const control = controlOf(draft.state, prompt);

  if (resumesTurn(draft.state, prompt, prepared.skills.length > 0)) {
    answerCall(draft, prompt, control);
    giveNotices(draft, prepared.notices);
    return;
  }
  const leavesPausedTurn = isAside(prompt) || (control === 'start_over' && !interruption(draft.state, prompt));
  if (draft.state.turns.turn && !leavesPausedTurn) {
    // The prompt stays in the queue, and is prepared again once the paused turn has closed.
    closeQuestions(draft);
    draft.emit('turn.stopping', { cause: 'abandoned' });
    return;
  }

  draft.emit('turn.started', { prompt: prompt.seq });
  giveNotices(draft, prepared.notices);
  if (isAside(prompt)) return;
  const intent = prepared.skills.length > 0 ? null : intentOf(draft.state, prompt);
  if (intent) takeUpSteps(draft, prompt, intent);
  else if (control === 'cancel') cancelRuns(draft);
  else if (control === 'start_over') startOver(draft, prompt);
  else converse(draft, prompt, prepared, control);
}

function giveNotices(draft: Draft, notices: readonly string[]): void {
  const { setup, warned } = draft.state.workspace;
  const news = setup?.warnings.filter((warning) => !warned.includes(warning)) ?? [];
  for (const notice of new Set([...news, ...notices])) draft.notify(notice);
}

function takeUpSteps(draft: Draft, prompt: Prompt, intent: Intent): void {
  endStoppedRuns(draft);
  if (goesOn(intent)) bringUpToDate(draft);
  followIntent(draft, prompt, intent);
}

function bringUpToDate(draft: Draft): void {
  refreshContext(draft);
  tellOfListing(draft);
  newsStep(draft.state)?.(draft);
}

function cancelRuns(draft: Draft): void {
  const runs = openRuns(draft.state.flow);
  closeQuestions(draft);
  endRuns(draft, runs, 'cancelled', 'The user cancelled it.');
  endTurn(draft, {
    outcome: 'done',
    reply: runs.length > 0 ? `Cancelled ${namesOf(runs)}.` : 'Nothing is running now.',
  });
}

function converse(draft: Draft, prompt: Prompt, prepared: Data<'prompt.prepared'>, control: Control | null): void {
  const skills = prepared.skills.flatMap((name) => loadedSkill(draft.state.flow, name) ?? []);
  const question = skills.length === 0 && questionSeenBy(draft.state, prompt);
  if (question) {
    const answer = answerOf(control);
    const answered = { id: question.id, prompt: prompt.seq, ...authorOf(prompt) };
    draft.emit('question.answered', { ...answered, answer, granted: [] }, 'user');
  }
  closeQuestions(draft);
  endStoppedRuns(draft);
  bringUpToDate(draft);

  if (skills.length > 0) {
    const replaced = openRuns(draft.state.flow);
    if (replaced.length > 0) draft.notify(`Cancelled ${namesOf(replaced)}, as another skill was typed.`);
    endRuns(draft, replaced, 'cancelled', 'Another skill was typed.');
    startRuns(draft, skills, { invokedBy: 'user', arguments: prepared.arguments, call: null });
  } else if (gatedRuns(draft.state.flow).length > 0) {
    renewInherited(draft);
  } else {
    sendPrompt(draft, prompt);
  }
}
