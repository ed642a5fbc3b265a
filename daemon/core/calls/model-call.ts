import type { ToolCall } from '../../../shared/events/model.ts';
import type { ToolSpec } from '../../../shared/events/session.ts';
import { namesOf } from '../flow/runs.ts';
import { gatedRuns } from '../flow/state.ts';
import { isToolDenied } from '../permissions/judge.ts';
import type { Session } from '../session.ts';
import type { Step } from '../step.ts';
import { askUserQuestion } from './ask-user-question.ts';
import type { CoreToolDefinition } from './core-tool.ts';
import { type CoreTool, isCoreTool, isReadOnlyTool } from './names.ts';
import { permissionStep } from './permit.ts';
import { policyOf } from './policy.ts';
import { callOf, refuseCall } from './results.ts';
import { setParameters } from './set-parameters.ts';
import { skill, skillResultStep } from './skill.ts';
import { skillState } from './skill-state.ts';

const CORE_TOOLS: Record<CoreTool, CoreToolDefinition> = {
  Skill: skill,
  AskUserQuestion: askUserQuestion,
  SetParameters: setParameters,
  SkillState: skillState,
};

export const coreToolSpecs = (): ToolSpec[] => Object.values(CORE_TOOLS).map((tool) => tool.spec());

/** The next step for the first call of the model's last reply that has no result. */
export function modelCallStep(state: Session, toolCall: ToolCall): Step {
  const call = callOf(state, toolCall);
  const { name } = call;
  const underWay = skillResultStep(state, call);
  if (underWay) return underWay;

  const gated = gatedRuns(state.flow);
  if (gated.length > 0 && name !== 'SetParameters' && !isReadOnlyTool(name)) {
    const reason = `${namesOf(gated)} is not confirmed yet, so only SetParameters, Read, Glob and Grep may be used. End your reply, and the user will be asked.`;
    return (draft) => refuseCall(draft, call, 'gate', reason);
  }
  if (toolCall.malformed !== undefined) {
    return (draft) =>
      refuseCall(draft, call, 'invalid', 'The arguments were not a JSON object. Call it again with valid JSON.');
  }
  if (!isCoreTool(name)) return permissionStep(state, call);
  if (isToolDenied(name, policyOf(state).deny))
    return (draft) => refuseCall(draft, call, 'rule', `A deny rule forbids ${name}.`);
  return CORE_TOOLS[name].step(state, call);
}
