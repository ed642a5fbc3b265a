// What follows at once from a hook's end. A verdict on a call or a compaction waits until that is next looked at.
import type { Data } from '../../../shared/events/index.ts';
import { describeHook } from '../../../shared/wording.ts';
import type { Draft } from '../draft.ts';
import { stepsAreOver } from '../steps/current.ts';
import { activeTurn } from '../turn/state.ts';
import { holdsUp, isAwaited, type Occasion, promptOccasion, rulingOf } from './state.ts';
import { beforePrompt, giveContext } from './turn.ts';

export function hookEnded(draft: Draft, { started, index, failure, decision, message }: Data<'hook.ended'>): void {
  const occasion = draft.state.hooks.occasions.find(({ seq }) => seq === started);
  const hook = occasion?.hooks[index];
  if (!occasion || !hook || occasion.stopping) return;
  if (failure !== undefined) {
    const sequel = decision === 'block' ? 'That counts as a no.' : 'Annal goes on without it.';
    draft.notify(`The ${occasion.event} hook "${describeHook(hook)}" of ${hook.source} failed: ${failure}\n${sequel}`);
  }
  if (message) draft.notify(message);
  if (isAwaited(hook) && !holdsUp(occasion)) settle(draft, occasion);
}

function settle(draft: Draft, occasion: Occasion): void {
  const { event } = occasion;
  const { decision, reason, context } = rulingOf(occasion);
  const isBlocked = decision === 'block';
  const { queue, steering } = draft.state.turns;
  const prompt = [...queue, ...steering].find(({ seq }) => promptOccasion(seq) === occasion.occasion);
  if (prompt) {
    const dropped = {
      prompt: prompt.seq,
      cause: 'blocked' as const,
      reason: `a ${event} hook blocked the prompt: ${reason}`,
    };
    if (isBlocked) draft.emit('prompt.dropped', { ...dropped, ...(steering.includes(prompt) && { held: true }) });
    else beforePrompt(draft.state, prompt)?.(draft);
  } else if (event === 'Stop' || event === 'SubagentStop') {
    if (!isBlocked || occasion.verdicts.some((verdict) => verdict?.stop !== undefined)) return;
    if (stepsAreOver(draft.state))
      draft.notify(`A ${event} hook asks for more, but the flow's steps are over: ${reason}`);
    else draft.say('reminder', `A ${event} hook says that you are not done:\n${reason}`);
  } else if (event === 'PreCompact') {
    if (isBlocked) draft.notify(`A PreCompact hook blocked the compaction: ${reason}`);
  } else if (activeTurn(draft.state.turns)) {
    giveContext(draft, event, isBlocked && event.startsWith('Post') ? [reason, ...context] : context);
  }
}
