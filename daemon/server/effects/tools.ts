import { existsSync, mkdirSync } from 'node:fs';
import { hostname } from 'node:os';
import { basename, delimiter, dirname, join } from 'node:path';
import { messageOf } from '../../../shared/errors.ts';
import type { Fact } from '../../../shared/events/index.ts';
import { keptBlobs, type Skill } from '../../../shared/events/skill.ts';
import type { Inspection } from '../../../shared/events/tool.ts';
import { policyOf } from '../../core/calls/policy.ts';
import { type CallRequest, traitsOf } from '../../core/calls/state.ts';
import { givenInstructions } from '../../core/context/instructions.ts';
import { modelOf } from '../../core/context/opening.ts';
import { BYTES_PER_TOKEN, windowOf } from '../../core/context/size.ts';
import { currentConversation } from '../../core/context/state.ts';
import { folderOf } from '../../core/expansion/values.ts';
import { gatedRuns } from '../../core/flow/state.ts';
import { guardsOf, isReadDenied, judge } from '../../core/permissions/judge.ts';
import { type Session, setupOf, turnOf } from '../../core/session.ts';
import type { EffectOf } from '../../core/step.ts';
import { steppingRun } from '../../core/steps/current.ts';
import type { BlobCache } from '../../files/blob-cache.ts';
import { sha256 } from '../../files/hash.ts';
import { withoutDatabasePassword } from '../../files/mask.ts';
import { isInside, realPath } from '../../files/real-path.ts';
import { canSearch } from '../../models/providers.ts';
import { isSkillFile } from '../../skills/walk.ts';
import { FencedError } from '../../store/event-store.ts';
import { PRELUDE_VARIABLE, type ToolContext } from '../../tools/tool.ts';
import { inspectCall, runCall } from '../../tools/toolbox.ts';
import { faultPoint } from '../fault-points.ts';
import { envFilesOf } from '../hooks/env-files.ts';
import { LiveCall } from '../live.ts';
import { sandboxFor } from '../sandbox/session.ts';
import { secretsFor } from '../secrets.ts';
import { commandFolder, quote } from './client-script.ts';
import { type EffectContext, heldBy, rootIdOf, skillCopiesOf } from './context.ts';
import { changedFiles } from './files.ts';
import { askAside } from './model.ts';
import { readSkill } from './skills.ts';

/** A plugin's programs come last, so that none stands in for one that a rule allows. */
export function toolPath(context: EffectContext): string {
  const { sender, preparation } = heldBy(context);
  const given = sender.env.PATH ?? '/usr/local/bin:/usr/bin:/bin';
  return [commandFolder(context.home), given, ...preparation.scan.bins].join(delimiter);
}

/** It names the output folder. */
export const invocationOf = (state: Session): string | null =>
  (steppingRun(state) ?? state.flow.runs.at(-1) ?? setupOf(state).descent)?.invocation ?? null;

const outputFolderOf = (state: Session): string =>
  join(setupOf(state).folders.outputs, invocationOf(state) ?? 'general');

/** The client's environment, less the database's password, and with what a skill's scripts need. */
function toolEnvironment(call: CallRequest, context: EffectContext): Record<string, string> {
  const { state } = context;
  const { folders } = setupOf(state);
  const { sender } = heldBy(context);
  const env = withoutDatabasePassword(sender.env);
  const owner = state.flow.runs.find(({ id }) => id === call.inline)?.skill;
  const output = outputFolderOf(state);
  for (const folder of [folders.work, output]) mkdirSync(folder, { recursive: true, mode: 0o700 });
  return {
    ...env,
    ...call.env,
    ...(owner && secretsFor(owner, sender)),
    ...(owner && call.step !== undefined && { CLAUDE_SKILL_DIR: folderOf(owner), CLAUDE_SESSION_ID: state.id }),
    PATH: toolPath(context),
    [PRELUDE_VARIABLE]: envFilesOf(setupOf(state))
      .filter(existsSync)
      .map((file) => `. ${quote(file)}`)
      .join('\n'),
    // A subagent's tool can no more answer the root's questions than the root's own can.
    ANNAL_SESSION: rootIdOf(state),
    ANNAL_TOOL_CALL: call.id,
    ANNAL_WORK_DIR: folders.work,
    ANNAL_OUTPUT_DIR: output,
    CLAUDE_PROJECT_DIR: folders.project,
  };
}

/** Wherever a skill's instructions can be read. Any of its files may be a link that leads out of its folder. */
function placesOf(skill: Skill, blobs: BlobCache): string[] {
  const { path, blob, files, origin = path } = skill;
  const folders = isSkillFile(basename(path)) ? [dirname(path), dirname(origin)] : [];
  const stored = [blob, ...keptBlobs(skill)].map((one) => blobs.pathOf(one));
  return [path, ...stored, ...folders, ...files.map((file) => join(dirname(path), file.path))].map(realPath);
}

/** A Read may fill a third of the window, and those of one reply half of it between them, down to a twentieth each. */
function readBytes(state: Session): number {
  const reply = currentConversation(state.contexts).messages.findLast((message) => message.role === 'assistant');
  const reads = reply?.calls.filter(({ name }) => name === 'Read').length ?? 1;
  const shares = Math.min(Math.max(3, 2 * reads), 20);
  return Math.floor((windowOf(state.contexts, modelOf(state)) * BYTES_PER_TOKEN) / shares);
}

function jobsOf(call: CallRequest, { state, jobs }: EffectContext): ToolContext['jobs'] {
  return {
    start(command, run) {
      const id = `job-${state.seq}`;
      const job = { id, command, output: join(setupOf(state).folders.work, '.jobs', `${id}.log`), host: hostname() };
      jobs.start({ session: state.id, call: call.id, id }, (signal) => run(job.output, signal));
      return job;
    },
    async stop(id) {
      const job = jobs.stop(state.id, id);
      await job?.ended;
      return job !== undefined;
    },
  };
}

function toolContext(call: CallRequest, context: EffectContext): ToolContext {
  const { state, home, blobs, signal } = context;
  const { sender, preparation } = heldBy(context);
  const { scan, mcp } = preparation;
  if (!mcp) throw new Error(`a tool of session ${state.id} was called before its turn was prepared`);
  const policy = policyOf(state);
  const gated = gatedRuns(state.flow).flatMap(({ skill }) => placesOf(skill, blobs));
  const isGated = (path: string): boolean => gated.some((place) => isInside(path, place));
  const mayFetch = ({ href: url, hostname: host }: URL, isPrivate: boolean, mode = policy.mode): boolean =>
    judge(call.name, { kind: 'fetch', url, host, private: isPrivate }, { ...policy, mode }).verdict === 'allow';
  return {
    home,
    blobs,
    signal,
    masker: sender.masker,
    conditions: sender.conditions,
    mcp,
    jobs: jobsOf(call, context),
    sandbox: sandboxFor(call, outputFolderOf(state), context),
    userHome: policy.home,
    cwd: policy.cwd,
    // A step must not depend on where the model, or a step before it, went.
    shellCwd: (call.step === undefined && state.workspace.shellCwd) || policy.cwd,
    addedDirs: policy.addedDirs,
    shellEnv: () => toolEnvironment(call, context),
    inline: call.inline !== null,
    get readBytes() {
      return readBytes(state);
    },
    isDenied: (path) => isGated(path) || isReadDenied(path, policy),
    isGated,
    guards: guardsOf(policy, gated),
    // Where no rule allows it at all, someone has said yes to this very address.
    mayReachPrivate: (url) => mayFetch(url, true) || !mayFetch(url, false),
    isHostGuarded: (url) => !mayFetch(url, false, 'bypassPermissions'),
    search: canSearch(setupOf(state).model) ? (request) => askAside({ ...request, purpose: 'search' }, context) : null,
    env: sender.env,
    inSkill: (path) => scan.catalog.contains(path) || skillCopiesOf(context).some((copy) => isInside(path, copy)),
    seen: (path) => state.workspace.seen.findLast((file) => file.path === path),
  };
}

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
