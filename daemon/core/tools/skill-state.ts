import * as z from 'zod/mini';
import type { RunEnd } from '../../../shared/events/run.ts';
import { finishCall, startCall } from '../calls/results.ts';
import type { Draft } from '../draft.ts';
import { endRuns } from '../flow/runs.ts';
import { savedState, stateHolder } from '../flow/state.ts';
import { rulesOf } from '../rules.ts';
import { turnOf } from '../session.ts';
import { failRunningStep } from '../steps/ending.ts';
import { coreTool } from './core-tool.ts';

/** "Failed to fetch" and "error: no data" end a run. "Error handling" is a phase like any other. */
const ENDS: [RunEnd, RegExp][] = [
  ['failed', /^(?:failed\b|(?:fail|failure|error|失败|ошибка)\s*(?:[.:!。：！]|$))/i],
  ['cancelled', /^cancell?ed\b/i],
];

/** Records a phase that the model reports, or says why it was not recorded. */
function reportPhase(draft: Draft, runId: string, phase: string): string | null {
  const run = draft.state.flow.runs.find(({ id }) => id === runId);
  if (run?.stage !== 'executing') return 'The phase was not recorded: that run is over.';
  const [end] = (rulesOf(turnOf(draft.state)).failureIsFinal && ENDS.find(([, words]) => words.test(phase))) || [];
  if (end) {
    const reason = 'the model reported that it did not finish.';
    if (!failRunningStep(draft, run.id, reason)) endRuns(draft, [run], end, reason);
    return `The run has ended as ${end}. Tell the user why.`;
  }
  if (run.skill.flow) return "The phase was not recorded: Annal keeps this skill's phases itself.";
  const [from, to] = [run.reported ?? run.stage, phase.toLowerCase() === 'done' ? 'done' : phase];
  if (to !== run.reported) draft.emit('phase.changed', { run: run.id, skill: run.skill.name, from, to }, 'model');
  return null;
}

export const skillState = coreTool({
  name: 'SkillState',
  description:
    'Returns the running skill\'s saved state, after merging `save` into it. If the skill has phases, report each as `phase`, and "done" at the end. Report "failed" if its work cannot be done.',
  traits: { about_skills: true },
  input: z.object({
    phase: z.optional(z.string()),
    save: z.optional(z.looseObject({})),
    skill: z.optional(z.string()),
  }),
  step: (state, call, input) => (draft) => {
    startCall(draft, call);
    const holder = stateHolder(state.flow, input.skill);
    if (!holder) {
      finishCall(draft, call, `${input.skill ? `/${input.skill} has not` : 'No skill has'} run in this session.`, true);
      return;
    }
    const { run, skill } = holder;
    if (input.save) draft.emit('state.saved', { run, skill, cleared: false, values: input.save }, 'model');
    const phase = input.phase?.trim();
    const remark = phase ? reportPhase(draft, run, phase) : null;
    finishCall(draft, call, [JSON.stringify(savedState(draft.state.flow, skill)), remark].filter(Boolean).join('\n'));
  },
});
