import * as z from 'zod/mini';
import { liveAgents } from '../agents/next.ts';
import { permissionStep } from '../calls/permit.ts';
import { runsExecutingNow } from '../calls/policy.ts';
import { finishCall } from '../calls/results.ts';
import type { CallRequest } from '../calls/state.ts';
import type { Draft } from '../draft.ts';
import { readingBrief } from '../flow/brief.ts';
import { isGated } from '../flow/run.ts';
import { startRuns } from '../flow/runs.ts';
import { loadedSkill, openRuns } from '../flow/state.ts';
import { type Session, setupOf, turnOf } from '../session.ts';
import type { Act } from '../step.ts';
import { hasSteps } from '../steps/state.ts';
import { coreTool } from './core-tool.ts';

const DEEPEST_FORK = 5;

function start(draft: Draft, call: CallRequest, name: string, args: string): void {
  const loaded = loadedSkill(draft.state.flow, name);
  if (!loaded) throw new Error(`the skill ${name} was inspected but not loaded`);
  const executing = runsExecutingNow(draft.state).some((run) => run.skill.name === name);
  const stepped = openRuns(draft.state.flow).find(hasSteps);
  const forkedInto = draft.state.contexts.forks.map(
    (fork) => draft.state.flow.runs.find((run) => run.id === fork.run)?.skill.name,
  );
  if ((loaded.flow && executing) || forkedInto.includes(name)) {
    finishCall(draft, call, `/${name} is already running. Follow the instructions that it gave.`, true);
  } else if (loaded.flow && stepped) {
    finishCall(
      draft,
      call,
      `/${name} is a flow, and none can start until the steps of /${stepped.skill.name} are over.`,
      true,
    );
  } else if (loaded.flow && setupOf(draft.state).descent) {
    finishCall(
      draft,
      call,
      `/${name} is a flow, which a subagent cannot start. Say in your reply that it is needed.`,
      true,
    );
  } else if (loaded.flow && liveAgents(draft.state).length > 0) {
    finishCall(draft, call, `/${name} is a flow, and none can start until your subagents have ended.`, true);
  } else if (loaded.fork && forkedInto.length >= DEEPEST_FORK) {
    finishCall(draft, call, `Forked skills nest at most ${DEEPEST_FORK} deep.`, true);
  } else {
    startRuns(draft, [loaded], { invokedBy: 'model', arguments: args.trim(), call: call.id });
  }
}

export const skill = coreTool({
  name: 'Skill',
  description: 'Loads a listed skill and returns its instructions. Use it first when a skill fits the task.',
  access: 'skill',
  traits: { about_skills: true },
  input: z.object({ skill: z.string(), args: z.optional(z.nullable(z.string())) }),
  step: (state, call, { skill: name, args }) =>
    permissionStep(state, call, {
      inspect: { key: `inspect:${call.id}`, kind: 'inspect_skill', call, name },
      started: (draft, access) => start(draft, call, access.kind === 'skill' ? access.name : name, args ?? ''),
    }),
});

/** The result of a `Skill` call whose run has started and gives no body: it waits for the user, or has failed. */
export function skillResultStep(state: Session, call: CallRequest): Act | null {
  const turn = turnOf(state).id;
  const run = state.flow.runs.find(({ call: id, startedIn }) => id === call.id && startedIn === turn);
  if (!run) return null;
  if (!isGated(run)) return (draft) => finishCall(draft, call, `/${run.skill.name} failed: ${run.reason}`, true);
  return (draft) => finishCall(draft, call, readingBrief([run]));
}
