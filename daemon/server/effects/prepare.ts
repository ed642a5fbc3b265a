import { refusal } from '../../../shared/errors.ts';
import type { Fact } from '../../../shared/events/index.ts';
import type { Skill } from '../../../shared/events/skill.ts';
import type { Model } from '../../../shared/events/values.ts';
import { RULES_VERSION } from '../../core/decide.ts';
import { gatedRuns } from '../../core/flow/state.ts';
import type { Session } from '../../core/session.ts';
import { controlOf, resumesTurn } from '../../core/turn/control.ts';
import type { Prompt } from '../../core/turn/state.ts';
import { parseInvocation } from '../../skills/invocation.ts';
import { explain } from '../lifecycle/explain.ts';
import type { Resources } from '../runtime.ts';
import { readWorkspace, type Workspace } from '../workspace.ts';
import { modelFor, setupChange } from './setup.ts';
import { readSkill, rereadSkill, type SkillSource } from './skills.ts';
import { type EffectContext, type Visit, visitOf } from './visit.ts';

export type Preparing = { resources: Resources; state: Session; prompt: Prompt; visit: Visit; workspace: Workspace };

type Typed = { skills: Skill[]; arguments: string; notices: string[] };
const NOTHING_TYPED: Typed = { skills: [], arguments: '', notices: [] };

const loaded = (skill: Skill): Fact => ({ type: 'skill.loaded', actor: 'daemon', data: skill });

function prepared(prompt: Prompt, { skills, arguments: args, notices }: Typed): Fact {
  const data = {
    prompt: prompt.seq,
    rules: RULES_VERSION,
    skills: skills.map(({ name }) => name),
    arguments: skills.length > 0 ? args : '',
    notices,
  };
  return { type: 'prompt.prepared', actor: 'daemon', data };
}

async function typedSkills({ prompt, visit, workspace }: Preparing, source: SkillSource): Promise<Typed> {
  if (visit.skill)
    return { skills: [visit.skill], arguments: prompt.text.slice(`/${visit.skill.name}`.length).trim(), notices: [] };
  const invocation = parseInvocation(prompt.text, workspace.catalog);
  const read = await Promise.all(invocation.skills.map((entry) => readSkill(entry, source)));
  const notices = [...invocation.notices, ...read.flatMap(({ warnings }) => warnings)];
  return { skills: read.map(({ skill }) => skill), arguments: invocation.arguments, notices };
}

function requireSkill({ state, prompt }: Preparing, typed: Typed): void {
  const goesOn =
    (gatedRuns(state.flow).length > 0 || state.turns.turn?.paused) && !prompt.text.trimStart().startsWith('/');
  if (!prompt.options.require_skill || typed.skills.length > 0 || goesOn) return;
  const hint = typed.notices.at(-1)?.match(/Did you mean .*/)?.[0] ?? '"annal skills" lists them.';
  throw refusal(`the prompt starts with no skill, and --require-skill was given. ${hint}`);
}

/** Reads all that a prompt's turn depends on, as the inputs that record it. It throws what refuses the prompt. */
export async function prepare(preparing: Preparing): Promise<{ inputs: Fact[]; model: Model | null }> {
  const { resources, state, prompt, visit, workspace } = preparing;
  const control = controlOf(state, prompt);
  // Cancelling must work with no credentials.
  if (control === 'cancel') return { inputs: [prepared(prompt, NOTHING_TYPED)], model: null };

  const model = modelFor(preparing);
  const source = { ...resources, ...visit, model };
  const typed = control ? NOTHING_TYPED : await typedSkills(preparing, source);
  requireSkill(preparing, typed);

  const resumed = resumesTurn(state, prompt, typed.skills.length > 0) ? state.turns.turn : null;
  const continuesFlow = !resumed && typed.skills.length === 0 && control !== 'compact' && control !== 'start_over';
  const waiting = continuesFlow ? gatedRuns(state.flow) : [];
  const reread = await Promise.all(waiting.map((run) => rereadSkill(run.skill, workspace.catalog, source)));
  const skills = new Map([...typed.skills, ...reread].map((skill) => [skill.name, skill]));

  visit.catalog = workspace.catalog;
  const setup = await setupChange(preparing, model, resumed?.prompt.options ?? prompt.options);
  return { inputs: [...setup, ...[...skills.values()].map(loaded), prepared(prompt, typed)], model };
}

/** A prompt that had to wait is prepared again, since every turn sees the disk as it is then. */
export async function prepareQueued(prompt: Prompt, context: EffectContext): Promise<Fact[]> {
  const { state, home } = context;
  const visit = visitOf(context);
  if (visit.ready?.seq === state.seq) return visit.ready.inputs;
  try {
    const workspace = await readWorkspace(home, visit.moveTo ?? state.workspace.cwd, visit.env);
    return (await prepare({ resources: context, state, prompt, visit, workspace })).inputs;
  } catch (error) {
    const reason = explain(error, null);
    return [{ type: 'prompt.dropped', actor: 'daemon', data: { prompt: prompt.seq, cause: 'refused', reason } }];
  }
}
