import * as z from 'zod/mini';
import type { Draft } from '../draft.ts';
import { readingBrief } from '../flow/brief.ts';
import { startRuns } from '../flow/runs.ts';
import { isGated, loadedSkill } from '../flow/state.ts';
import { type Session, turnOf } from '../session.ts';
import type { Act, Call } from '../step.ts';
import { coreTool } from './core-tool.ts';
import { permissionStep } from './permit.ts';
import { runsExecutingNow } from './policy.ts';
import { finishCall } from './results.ts';

const DEEPEST_FORK = 5;

export const SkillInput = z.object({ skill: z.string(), args: z.optional(z.nullable(z.string())) });

function start(draft: Draft, call: Call, name: string, args: string): void {
  const loaded = loadedSkill(draft.state.flow, name);
  if (!loaded) throw new Error(`the skill ${name} was inspected but not loaded`);
  const executing = runsExecutingNow(draft.state).some((run) => run.skill.name === name);
  const forkedInto = draft.state.contexts.forks.map(
    (fork) => draft.state.flow.runs.find((run) => run.id === fork.run)?.skill.name,
  );
  if ((loaded.flow && executing) || forkedInto.includes(name)) {
    finishCall(draft, call, `/${name} is already running. Follow the instructions that it gave.`, true);
  } else if (loaded.fork && forkedInto.length >= DEEPEST_FORK) {
    finishCall(draft, call, `Forked skills nest at most ${DEEPEST_FORK} deep.`, true);
  } else {
    startRuns(draft, [loaded], { invokedBy: 'model', arguments: args.trim(), call: call.id });
  }
}

export const skill = coreTool({
  name: 'Skill',
  description: 'Loads a listed skill and returns its instructions. Use it first when a skill fits the task.',
  input: SkillInput,
  step(state, call, { args }) {
    const access = turnOf(state).inspected?.access;
    return permissionStep(state, call, (draft) =>
      start(draft, call, access?.kind === 'skill' ? access.name : '', args ?? ''),
    );
  },
});

/** The result of a `Skill` call whose run has started and gives no body: it waits for the user, or has failed. */
export function skillResultStep(state: Session, call: Call): Act | null {
  const turn = turnOf(state).id;
  const run = state.flow.runs.find(({ call: id, startedIn }) => id === call.id && startedIn === turn);
  if (!run) return null;
  if (!isGated(run)) return (draft) => finishCall(draft, call, `/${run.skill.name} failed: ${run.reason}`, true);
  return (draft) => finishCall(draft, call, readingBrief([run]));
}
