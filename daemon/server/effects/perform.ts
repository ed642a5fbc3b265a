import { setTimeout as sleep } from 'node:timers/promises';
import type { Fact } from '../../../shared/events/index.ts';
import { LONGEST_TIMER_MS } from '../../../shared/limits.ts';
import type { Effect, EffectOf } from '../../core/step.ts';
import { isQuick } from '../../tools/toolbox.ts';
import { inspectAgent, runAgent, stopAgent } from '../agents/effects.ts';
import { closeSpan, withinSpan } from './checkpoints.ts';
import type { EffectContext } from './context.ts';
import { inspectFiles, inspectOutputs, setWorkAside } from './files.ts';
import { takeLock } from './lock.ts';
import { sendWritten, writeRequest } from './model.ts';
import { isStillPrepared, prepareQueued } from './prepare.ts';
import { keepGrants } from './setup.ts';
import { inspectOutput } from './structured-output.ts';
import { inspectSkill, inspectTool, runTool } from './tools.ts';

type Performer<E> = {
  /** Does it, and returns the inputs that say how it went. */
  perform(effect: E, context: EffectContext): Promise<Fact[]>;
  /** True where it is quick and changes nothing, so that what is staged can be committed with what follows it. */
  isQuiet?(effect: E, context: EffectContext): boolean;
  /** Its outcome is recorded as it is, where any other's has the client's keys masked. */
  unmasked?: true;
};

async function awaitDeadline({ prompt, at }: EffectOf<'await_deadline'>, { signal }: EffectContext): Promise<Fact[]> {
  while (Date.now() < at && !signal.aborted)
    await sleep(Math.min(at - Date.now(), LONGEST_TIMER_MS), null, { signal }).catch(() => {});
  return [{ type: 'deadline.passed', actor: 'daemon', data: { prompt } }];
}

const PERFORMERS: { [Kind in Effect['kind']]: Performer<EffectOf<Kind>> } = {
  prepare: { perform: prepareQueued, isQuiet: (_, context) => isStillPrepared(context) },
  inspect_files: { perform: inspectFiles },
  inspect_call: { perform: inspectTool, isQuiet: () => true },
  inspect_skill: { perform: inspectSkill, isQuiet: () => true },
  inspect_output: { perform: inspectOutput },
  inspect_agent: { perform: inspectAgent, isQuiet: () => true },
  run_agent: { perform: runAgent },
  stop_agent: { perform: stopAgent },
  run_hook: { perform: async (effect, context) => (await import('../hooks/run.ts')).runHook(effect, context) },
  run_tool: {
    perform: (effect, context) => withinSpan(effect.call, context, () => runTool(effect, context)),
    isQuiet: ({ call }) => isQuick(call),
  },
  // A request is kept as the very bytes that are sent, and all that it holds was masked on its way in.
  write_request: { perform: writeRequest, isQuiet: ({ delayMs }) => delayMs === 0, unmasked: true },
  await_reply: { perform: sendWritten },
  await_deadline: { perform: awaitDeadline },
  keep_grants: { perform: keepGrants },
  take_lock: { perform: takeLock },
  take_checkpoint: { perform: closeSpan },
  set_work_aside: { perform: setWorkAside },
  inspect_outputs: { perform: inspectOutputs },
};

const performerOf = <Kind extends Effect['kind']>(kind: Kind): Performer<EffectOf<Kind>> => PERFORMERS[kind];

export function isQuiet(effect: Effect, context: EffectContext): boolean {
  return performerOf(effect.kind).isQuiet?.(effect, context) ?? false;
}

export async function perform(effect: Effect, context: EffectContext): Promise<Fact[]> {
  const performer = performerOf(effect.kind);
  const inputs = await performer.perform(effect, context);
  return performer.unmasked ? inputs : (context.held?.sender.masker.json(inputs) ?? inputs);
}
