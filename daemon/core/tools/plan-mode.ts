import * as z from 'zod/mini';
import { pauseStep } from '../calls/pause.ts';
import { policyOf } from '../calls/policy.ts';
import { finishCall, refuseCall, startCall } from '../calls/results.ts';
import type { CallRequest } from '../calls/state.ts';
import type { Draft } from '../draft.ts';
import type { Prompt } from '../turn/turn.ts';
import { coreTool } from './core-tool.ts';

export const enterPlanMode = coreTool({
  name: 'EnterPlanMode',
  description: 'Enters plan mode, to agree on an approach before a large or unclear change. Not for simple tasks.',
  input: z.object({}),
  step: (state, call) => (draft) => {
    const { mode } = policyOf(state);
    if (mode === 'dontAsk')
      return refuseCall(draft, call, 'invalid', 'Nobody can approve a plan in dontAsk mode. Go on without one.');
    startCall(draft, call);
    if (mode !== 'plan') draft.emit('mode.changed', { mode: 'plan', by: null }, 'model');
    finishCall(draft, call, 'You are in plan mode.');
  },
});

export const exitPlanMode = coreTool({
  name: 'ExitPlanMode',
  description: 'In plan mode, shows the user your plan, in Markdown, and waits for their yes.',
  input: z.object({ plan: z.string().check(z.minLength(1)) }),
  step: (state, call, { plan }) =>
    policyOf(state).mode === 'plan'
      ? pauseStep(state, (draft) => ({
          id: draft.newId('question'),
          kind: 'plan',
          text: `${plan.trim()}\n\nGo ahead with this plan?`,
          plan,
        }))
      : (draft) => refuseCall(draft, call, 'invalid', 'You are not in plan mode. Go on with the task.'),
});

export function answerPlan(draft: Draft, call: CallRequest, { text, reason, options }: Prompt, isYes: boolean): void {
  // A client may send the flags of its first prompt with every later one.
  const given = options.permission_mode === 'plan' ? undefined : options.permission_mode;
  startCall(draft, call);
  if (isYes) draft.emit('mode.changed', { mode: given ?? 'default', by: null });
  finishCall(
    draft,
    call,
    isYes
      ? 'The user approved the plan. Carry it out.'
      : `The user did not approve the plan, and answered: ${reason ?? text}`,
  );
}
