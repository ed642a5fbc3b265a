import { mkdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { messageOf } from '../../../shared/errors.ts';
import type { Fact } from '../../../shared/events/index.ts';
import type { Inspection } from '../../../shared/events/tool.ts';
import { isReadOnlyTool } from '../../core/calls/names.ts';
import { policyOf } from '../../core/calls/policy.ts';
import { SkillInput } from '../../core/calls/skill.ts';
import { isReadDenied } from '../../core/permissions/judge.ts';
import { setupOf } from '../../core/session.ts';
import type { Call } from '../../core/step.ts';
import { withoutDatabasePassword } from '../../files/mask.ts';
import type { ToolContext } from '../../tools/tool.ts';
import { inspectCall, runCall } from '../../tools/toolbox.ts';
import { commandFolder } from '../command-folder.ts';
import { faultPoint } from '../fault-points.ts';
import { readSkill } from './skills.ts';
import { type EffectContext, visitOf } from './visit.ts';

/** The client's environment, less the database's password, and with what a skill's scripts need. */
function toolEnvironment(call: Call, context: EffectContext): Record<string, string> {
  const { state, home } = context;
  const { folders } = setupOf(state);
  const env = withoutDatabasePassword(visitOf(context).env);
  const output = join(folders.outputs, state.flow.runs.at(-1)?.invocation ?? 'general');
  for (const folder of [folders.work, output]) mkdirSync(folder, { recursive: true, mode: 0o700 });
  return {
    ...env,
    ...call.env,
    PATH: [commandFolder(home), env.PATH ?? '/usr/local/bin:/usr/bin:/bin'].join(delimiter),
    ANNAL_SESSION: state.id,
    ANNAL_WORK_DIR: folders.work,
    ANNAL_OUTPUT_DIR: output,
    CLAUDE_PROJECT_DIR: folders.project,
  };
}

function toolContext(call: Call, context: EffectContext): ToolContext {
  const { state, home, blobs, signal } = context;
  const { masker, catalog, mcp, env } = visitOf(context);
  if (!catalog || !mcp) throw new Error(`a tool of session ${state.id} was called before its turn was prepared`);
  const policy = policyOf(state);
  return {
    home,
    blobs,
    signal,
    masker,
    mcp,
    userHome: policy.home,
    cwd: policy.cwd,
    shellCwd: state.workspace.shellCwd ?? policy.cwd,
    addedDirs: policy.addedDirs,
    env: isReadOnlyTool(call.name) ? { PATH: env.PATH ?? '', HOME: policy.home } : toolEnvironment(call, context),
    inline: call.inline !== null,
    isDenied: (path) => isReadDenied(path, policy),
    inSkill: (path) => catalog.contains(path),
    seen: (path) => state.workspace.seen.findLast((file) => file.path === path)?.sha256,
  };
}

function inspected({ id, name, context }: Call, inspection: Inspection & { notices?: string[] }): Fact {
  return { type: 'tool.inspected', actor: 'daemon', data: { context, call: id, name, ...inspection } };
}

async function inspectSkill(call: Call, context: EffectContext): Promise<Fact[]> {
  const visit = visitOf(context);
  const invalid = (reason: string): Fact[] => [inspected(call, { access: { kind: 'invalid', reason } })];
  const entry = visit.catalog?.forModel(SkillInput.parse(call.input).skill);
  if (!entry || 'problem' in entry) return invalid(entry?.problem ?? 'No skills are available.');
  try {
    const { skill, warnings } = await readSkill(entry, { ...context, ...visit, model: setupOf(context.state).model });
    const found = inspected(call, { access: { kind: 'skill', name: skill.name }, notices: warnings });
    return [{ type: 'skill.loaded', actor: 'daemon', data: skill }, found];
  } catch (error) {
    return invalid(messageOf(error));
  }
}

export async function inspect(call: Call, context: EffectContext): Promise<Fact[]> {
  if (call.name === 'Skill') return inspectSkill(call, context);
  return [inspected(call, await inspectCall(call, toolContext(call, context)))];
}

export async function runTool(call: Call, context: EffectContext): Promise<Fact> {
  faultPoint('before-tool');
  const outcome = await runCall(call, toolContext(call, context));
  faultPoint('after-tool');
  return {
    type: 'tool.finished',
    actor: 'tool',
    data: { context: call.context, call: call.id, name: call.name, ...outcome },
  };
}
