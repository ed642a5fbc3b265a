import type { ToolCall } from '../../../shared/events/model.ts';
import type { ToolSpec } from '../../../shared/events/session.ts';
import type { Access } from '../../../shared/events/tool.ts';
import { currentConversation } from '../context/state.ts';
import { namesOf } from '../flow/runs.ts';
import { gatedRuns } from '../flow/state.ts';
import { isToolDenied } from '../permissions/judge.ts';
import { rulesOf } from '../rules.ts';
import { type Session, setupOf, turnOf } from '../session.ts';
import type { Step } from '../step.ts';
import { stepRefusal } from '../steps/limits.ts';
import { askUserQuestion } from '../tools/ask-user-question.ts';
import { enterPlanMode, exitPlanMode } from '../tools/plan-mode.ts';
import { setParameters } from '../tools/set-parameters.ts';
import { skill, skillResultStep } from '../tools/skill.ts';
import { skillState } from '../tools/skill-state.ts';
import { CUT_OFF_CALL } from '../turn/remedies.ts';
import { permissionStep } from './permit.ts';
import { policyOf } from './policy.ts';
import { refuseCall, requestOf, runningTools } from './results.ts';
import { traitsOf } from './state.ts';

/** The tools that act on the session itself, so that the core answers them. */
const CORE_TOOLS = [skill, askUserQuestion, setParameters, skillState, enterPlanMode, exitPlanMode];

export const coreToolSpecs = (): ToolSpec[] => CORE_TOOLS.map((tool) => tool.spec());

export const coreAccessOf = (name: string): Access['kind'] | undefined =>
  CORE_TOOLS.find((tool) => tool.name === name)?.access;

/** A call that only reads may join others that do. Any other waits for those before it, and holds back those after. */
export function joiningStep(state: Session): Step {
  const running = runningTools(state);
  if (running.length === 0 || running.length >= rulesOf(turnOf(state)).readsAtOnce) return [];
  const next = currentConversation(state.contexts).open.find(({ id }) => running.every((call) => call.id !== id));
  const onlyReads = ({ name }: { name: string }): boolean => traitsOf(setupOf(state), name).effect === 'reads';
  return next && onlyReads(next) && running.every(onlyReads) ? callStep(state, next) : [];
}

/** The next step for a call of the model's last reply, once those before it let it go ahead. */
export function callStep(state: Session, toolCall: ToolCall): Step {
  const call = requestOf(state, toolCall);
  const { name } = call;
  const underWay = skillResultStep(state, call);
  if (underWay) return underWay;

  if (turnOf(state).stop === 'cut_off') return (draft) => refuseCall(draft, call, 'invalid', CUT_OFF_CALL);
  if (gatedRuns(state.flow).length > 0 && !traitsOf(setupOf(state), name).before_consent) {
    return (draft) => refuseCall(draft, call, 'gate', gateReason(state));
  }
  const limit = stepRefusal(state, name);
  if (limit) return (draft) => refuseCall(draft, call, 'gate', limit);
  if (toolCall.malformed !== undefined) {
    return (draft) =>
      refuseCall(draft, call, 'invalid', 'The arguments were not a JSON object. Call it again with valid JSON.');
  }
  const coreTool = CORE_TOOLS.find((tool) => tool.name === name);
  if (!coreTool) return permissionStep(state, call);
  if (isToolDenied({ tool: name, kind: coreTool.access }, policyOf(state).deny))
    return (draft) => refuseCall(draft, call, 'rule', `A deny rule forbids ${name}.`);
  return coreTool.step(state, call);
}

function gateReason(state: Session): string {
  const usable = setupOf(state).tools.filter(({ traits }) => traits.before_consent);
  const onlyReads = ({ traits }: ToolSpec): number => Number(traits.effect === 'reads');
  const names = usable.toSorted((a, b) => onlyReads(a) - onlyReads(b)).map(({ name }) => name);
  const listed = [names.slice(0, -1).join(', '), names.at(-1)].filter(Boolean).join(' and ');
  return `${namesOf(gatedRuns(state.flow))} is not confirmed yet, so ${listed ? `only ${listed}` : 'no tool'} may be used. End your reply, and the user will be asked.`;
}
