// What a tool is given to work with: its environment, its guards and its jobs.
import { existsSync, mkdirSync } from 'node:fs';
import { hostname } from 'node:os';
import { basename, delimiter, dirname, join } from 'node:path';
import { keptBlobs, type Skill } from '../../../shared/events/skill.ts';
import { policyOf } from '../../core/calls/policy.ts';
import type { CallRequest } from '../../core/calls/state.ts';
import { modelOf } from '../../core/context/opening.ts';
import { BYTES_PER_TOKEN, windowOf } from '../../core/context/size.ts';
import { currentConversation } from '../../core/context/state.ts';
import { folderOf } from '../../core/expansion/values.ts';
import { gatedRuns } from '../../core/flow/state.ts';
import { guardsOf, isReadDenied, judge } from '../../core/permissions/judge.ts';
import { type Session, setupOf } from '../../core/session.ts';
import { steppingRun } from '../../core/steps/current.ts';
import type { BlobCache } from '../../files/blob-cache.ts';
import { withoutDatabasePassword } from '../../files/mask.ts';
import { isInside, realPath } from '../../files/real-path.ts';
import { canSearch } from '../../models/providers.ts';
import { isSkillFile } from '../../skills/walk.ts';
import { PRELUDE_VARIABLE, type ToolContext } from '../../tools/tool.ts';
import { envFilesOf } from '../hooks/env-files.ts';
import { sandboxFor } from '../sandbox/session.ts';
import { secretsFor } from '../secrets.ts';
import { commandFolder, quote } from './client-script.ts';
import { type EffectContext, heldBy, rootIdOf, skillCopiesOf } from './context.ts';
import { askAside } from './model.ts';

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

export function toolContext(call: CallRequest, context: EffectContext): ToolContext {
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
