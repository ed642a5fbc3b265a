import type { Fact } from '../../../shared/events/index.ts';
import type { Effect } from '../../core/step.ts';
import { inspectFiles, inspectOutputs, setWorkAside } from './files.ts';
import { prepareQueued } from './prepare.ts';
import { inspect, runTool } from './tools.ts';
import type { EffectContext } from './visit.ts';

/** Does what the core asked for, and returns the inputs that say how it went. */
export async function perform(effect: Effect, context: EffectContext): Promise<Fact[]> {
  const inputs = await outcomeOf(effect, context);
  // A request is kept as the very bytes that are sent, and all that it holds was masked on its way in.
  return effect.kind === 'write_request' ? inputs : (context.visit?.masker.json(inputs) ?? inputs);
}

async function outcomeOf(effect: Effect, context: EffectContext): Promise<Fact[]> {
  switch (effect.kind) {
    case 'prepare':
      return prepareQueued(effect.prompt, context);
    case 'inspect_files':
      return [await inspectFiles(effect.paths, context)];
    case 'inspect_call':
      return inspect(effect.call, context);
    case 'run_tool':
      return [await runTool(effect.call, context)];
    case 'write_request':
      return context.line.write(effect, context);
    case 'await_reply':
      return [await context.line.send(effect, context)];
    case 'set_work_aside':
      return [await setWorkAside(context)];
    case 'inspect_outputs':
      return [await inspectOutputs(effect.invocations, context)];
  }
}
