import { refusal } from '../../../shared/errors.ts';
import type { Fact } from '../../../shared/events/index.ts';
import type { Skill } from '../../../shared/events/skill.ts';
import type { Run } from '../../core/flow/run.ts';
import { gatedRuns, restartableRuns } from '../../core/flow/state.ts';
import { NO_MODEL } from '../../core/no-model.ts';
import { RULES_VERSION } from '../../core/rules.ts';
import { type Session, turnOf } from '../../core/session.ts';
import type { EffectOf } from '../../core/step.ts';
import { isWanted, steppingRun, stepsLeft } from '../../core/steps/current.ts';
import { goesOn, intentOf, intentProblem } from '../../core/steps/intents.ts';
import { type Control, controlOf, resumesTurn } from '../../core/turn/control.ts';
import type { Prompt } from '../../core/turn/turn.ts';
import { tryModel } from '../../models/choose.ts';
import { requirePrice } from '../../models/prices.ts';
import { parseInvocation } from '../../skills/invocation.ts';
import { explain } from '../lifecycle/explain.ts';
import { type ProjectScan, scanProject } from '../project-scan.ts';
import { refuseTypedSecret, secretsFor } from '../secrets.ts';
import { type EffectContext, heldBy, type Preparation } from './context.ts';
import { type Preparing, setupChange } from './setup.ts';
import { asResumed, readSkill, rereadSkill, type SkillSource } from './skills.ts';

type TypedSkills = { skills: Skill[]; arguments: string; notices: string[]; meant?: string | undefined };
const NOTHING_TYPED: TypedSkills = { skills: [], arguments: '', notices: [] };

const loaded = (skill: Skill): Fact => ({ type: 'skill.loaded', actor: 'daemon', data: skill });

function prepared(prompt: Prompt, { skills, arguments: args, notices }: TypedSkills): Fact {
  const data = {
    prompt: prompt.seq,
    rules: RULES_VERSION,
    skills: skills.map(({ name }) => name),
    arguments: skills.length > 0 ? args : '',
    notices: [...notices, ...prompt.attachments.flatMap(({ caution }) => caution ?? [])],
  };
  return { type: 'prompt.prepared', actor: 'daemon', data };
}

async function typedSkills({ prompt, sender, scan }: Preparing, source: SkillSource): Promise<TypedSkills> {
  if (sender.rerun) return { skills: [sender.rerun.skill], arguments: sender.rerun.arguments, notices: [] };
  const invocation = parseInvocation(prompt.text, scan.catalog);
  const read = await Promise.all(invocation.skills.map((entry) => readSkill(entry, source)));
  const notices = [...invocation.notices, ...read.flatMap(({ warnings }) => warnings)];
  return { ...invocation, skills: read.map(({ skill }) => skill), notices };
}

function requireSkill({ state, prompt }: Preparing, typed: TypedSkills): void {
  const isAnswer =
    (gatedRuns(state.flow).length > 0 || state.turns.turn?.paused) && !prompt.text.trimStart().startsWith('/');
  if (!prompt.options.require_skill || prompt.options.shell || typed.skills.length > 0 || isAnswer) return;
  const hint = typed.meant ? `Did you mean /${typed.meant}?` : '"annal skills" lists them.';
  throw refusal(`the prompt starts with no skill, and --require-skill was given. ${hint}`);
}

/** The earlier runs whose bodies a prompt may send, and whose skills are so read again. */
function aboutToExecute({ flow }: Session, control: Control | null): Run[] {
  if (control !== 'start_over')
    return control === 'compact' || control === 'shell' || control === 'leave' ? [] : gatedRuns(flow);
  const runs = restartableRuns(flow);
  return runs.some(({ skill }) => skill.flow) ? [] : runs;
}

const isForModel = ({ flow }: Skill): boolean => flow?.steps?.some(({ kind }) => kind === 'prompt') ?? true;

/** `skills` are those to record. `paused` is the prompt of the turn that this one answers. */
type Needs = { skills: Skill[]; needsModel: boolean; notices?: string[]; paused?: Prompt };

/** Whether the steps that are left need a model. It throws if they lack a secret. */
function needsModelToGoOn(run: Run, { sender }: Preparing): boolean {
  secretsFor(run.skill, sender);
  return stepsLeft(run).some((step) => step.kind === 'prompt' && isWanted(step, run));
}

/** What the turn needs: to take up a run's steps, to go on from a question, or to begin. */
async function needsOf(preparing: Preparing, typed: TypedSkills, source: SkillSource): Promise<Needs> {
  const { state, prompt, sender, scan } = preparing;
  const isTyped = typed.skills.length > 0;
  const problem = !isTyped && intentProblem(state, prompt);
  if (problem) throw refusal(problem);
  const intent = !isTyped && intentOf(state, prompt);
  if (intent) {
    if (!goesOn(intent)) return { skills: [], needsModel: false };
    const { skill, notices } = await asResumed(intent.run, scan);
    return { skills: [skill], notices, needsModel: needsModelToGoOn(intent.run, preparing) };
  }

  requireSkill(preparing, typed);
  if (resumesTurn(state, prompt, isTyped)) {
    const run = steppingRun(state);
    return { skills: [], needsModel: !run || needsModelToGoOn(run, preparing), paused: turnOf(state).prompt };
  }

  const control = controlOf(state, prompt);
  const waiting = isTyped ? [] : aboutToExecute(state, control);
  const reread = await Promise.all(waiting.map((run) => rereadSkill(run.skill, source)));
  const skills = [...new Map([...typed.skills, ...reread].map((skill) => [skill.name, skill])).values()];
  for (const skill of skills) {
    refuseTypedSecret(prompt, skill);
    if (control !== 'no') secretsFor(skill, sender);
  }
  const named = control === 'start_over' ? restartableRuns(state.flow).map((run) => run.skill) : skills;
  return { skills, needsModel: named.length === 0 || named.some(isForModel) };
}

export const unprepared = (scan: ProjectScan, inputs: Fact[]): Preparation => ({
  inputs,
  after: null,
  model: null,
  scan,
  mcp: null,
});

/** Reads all that a prompt's turn depends on, as the inputs that record it. It throws what refuses the prompt. */
export async function prepare(preparing: Preparing): Promise<Preparation> {
  const { resources, state, prompt, sender, scan } = preparing;
  const control = controlOf(state, prompt);
  // Cancelling must work with no credentials.
  if (control === 'cancel') return unprepared(scan, [prepared(prompt, NOTHING_TYPED)]);

  const recorded = sender.model ?? state.workspace.setup?.model ?? null;
  const chosen = tryModel(scan.preferences, prompt.options, recorded);
  const source = {
    ...resources,
    ...sender,
    scan,
    blobs: resources.blobsFor(state.id),
    model: chosen instanceof Error ? null : chosen,
    options: prompt.options,
  };
  const typed = control || prompt.resume ? NOTHING_TYPED : await typedSkills(preparing, source);
  const { skills, needsModel, notices = typed.notices, paused } = await needsOf(preparing, typed, source);
  if (chosen instanceof Error && needsModel) throw chosen;
  const model = source.model ?? recorded ?? NO_MODEL;
  for (const one of [prompt, paused]) requirePrice(model, one?.options.max_budget_usd);

  const { changes, mcp, instructions } = await setupChange(preparing, model, paused ?? prompt);
  const inputs = [...changes, ...skills.map(loaded), prepared(prompt, { ...typed, notices })];
  return { inputs, after: null, model, scan, mcp, instructions };
}

/** A subagent has what its parent's turn read. */
export const isStillPrepared = ({ held, state }: EffectContext): boolean =>
  held?.preparation.after === state.seq || state.workspace.setup?.descent !== undefined;

/** A prompt that had to wait is prepared again, since every turn sees the disk as it is then. */
export async function prepareQueued({ prompt }: EffectOf<'prepare'>, context: EffectContext): Promise<Fact[]> {
  const { state, home, signal } = context;
  const held = heldBy(context);
  const { sender } = held;
  if (isStillPrepared(context)) return held.preparation.inputs;
  try {
    const scan = await scanProject(home, sender.moveTo ?? state.workspace.cwd, sender.env, held.preparation.scan.flags);
    const preparation = await prepare({ resources: context, state, prompt, sender, scan });
    if (!signal.aborted) held.preparation = preparation;
    return preparation.inputs;
  } catch (error) {
    const reason = explain(error, null);
    return [{ type: 'prompt.dropped', actor: 'daemon', data: { prompt: prompt.seq, cause: 'refused', reason } }];
  }
}
