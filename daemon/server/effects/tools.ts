import { messageOf } from '../../../shared/errors.ts';
import type { Fact } from '../../../shared/events/index.ts';
import type { Inspection } from '../../../shared/events/tool.ts';
import { type CallRequest, traitsOf } from '../../core/calls/state.ts';
import { givenInstructions } from '../../core/context/instructions.ts';
import { setupOf, turnOf } from '../../core/session.ts';
import type { EffectOf } from '../../core/step.ts';
import { sha256 } from '../../files/hash.ts';
import { FencedError } from '../../store/event-store.ts';
import type { ToolContext } from '../../tools/tool.ts';
import { inspectCall, runCall } from '../../tools/toolbox.ts';
import { faultPoint } from '../fault-points.ts';
import { LiveCall } from '../live.ts';
import { type EffectContext, heldBy } from './context.ts';
import { changedFiles } from './files.ts';
import { readSkill } from './skills.ts';
import { toolContext } from './tool-context.ts';

export function inspected({ id, name, context }: CallRequest, inspection: Inspection & { notices?: string[] }): Fact {
  return { type: 'tool.inspected', actor: 'daemon', data: { context, call: id, name, ...inspection } };
}

export async function inspectSkill({ call, name }: EffectOf<'inspect_skill'>, context: EffectContext): Promise<Fact[]> {
  const { sender, preparation } = heldBy(context);
  const invalid = (reason: string): Fact[] => [inspected(call, { access: { kind: 'invalid', reason } })];
  const entry = preparation.scan.catalog.forModel(name);
  if ('problem' in entry) return invalid(entry.problem);
  try {
    const [{ model }, { options }] = [setupOf(context.state), turnOf(context.state).prompt];
    const { skill, warnings } = await readSkill(entry, { ...context, ...sender, ...preparation, model, options });
    const targets = [{ name: skill.path, version: sha256(JSON.stringify([skill.sha256, skill.files])) }];
    const found = inspected(call, { access: { kind: 'skill', name: skill.name }, targets, notices: warnings });
    return [{ type: 'skill.loaded', actor: 'daemon', data: skill }, found];
  } catch (error) {
    return invalid(messageOf(error));
  }
}

export async function inspectTool({ call }: EffectOf<'inspect_call'>, context: EffectContext): Promise<Fact[]> {
  return [...(await changedFiles(context)), inspected(call, await inspectCall(call, toolContext(call, context)))];
}

/** Only a call that runs alone can be a command. */
async function watched<T>(
  call: CallRequest,
  context: EffectContext,
  run: (printed: ToolContext['printed']) => Promise<T>,
): Promise<T> {
  const { store, feed, state, epoch, live } = context;
  if (traitsOf(setupOf(state), call.name).effect !== 'changes') return run(undefined);
  const watch = new LiveCall({ store, feed, epoch, session: state.id, masker: heldBy(context).sender.masker }, call.id);
  live.set(state.id, watch);
  try {
    return await run((screen) => watch.printed(screen));
  } finally {
    if (live.get(state.id) === watch) live.delete(state.id);
    await watch.end();
  }
}

export async function runTool({ call }: EffectOf<'run_tool'>, context: EffectContext): Promise<Fact[]> {
  const { store, state, epoch } = context;
  if (!(await store.holds(state.id, epoch))) throw new FencedError();
  faultPoint('before-tool');
  const tools = toolContext(call, context);
  const outcome = await watched(call, context, (printed) => runCall(call, Object.assign(tools, { printed })));
  faultPoint('after-tool');
  const { instructions } = heldBy(context).preparation;
  const { isDenied, isGated } = tools;
  const covering =
    outcome.file &&
    instructions?.covering(outcome.file.path, { given: () => givenInstructions(state), isDenied, isGated });
  const data = { context: call.context, call: call.id, name: call.name, ...outcome, ...covering };
  if (call.step !== undefined) delete data.cwd;
  // So that what the run itself has changed is not taken for a change during a later wait.
  const changes = traitsOf(setupOf(state), call.name).effect === 'changes' ? await changedFiles(context) : [];
  return [...changes, { type: 'tool.finished', actor: 'tool', data }];
}
