import type { ToolCall } from '../../../shared/events/model.ts';
import type { ToolSpec } from '../../../shared/events/session.ts';
import type { Access } from '../../../shared/events/tool.ts';
import { toolName } from '../../../shared/rules.ts';
import { ROOT_ONLY } from '../agents/persona.ts';
import { currentConversation } from '../context/state.ts';
import { namesOf } from '../flow/runs.ts';
import { gatedRuns } from '../flow/state.ts';
import { isToolDenied } from '../permissions/judge.ts';
import { rulesOf } from '../rules.ts';
import { type Session, setupOf, turnOf } from '../session.ts';
import type { Step } from '../step.ts';
import { agent } from '../tools/agent.ts';
import { askUserQuestion } from '../tools/ask-user-question.ts';
import { enterPlanMode, exitPlanMode } from '../tools/plan-mode.ts';
import { setParameters } from '../tools/set-parameters.ts';
import { skill, skillResultStep } from '../tools/skill.ts';
import { skillState } from '../tools/skill-state.ts';
import { structuredOutput } from '../tools/structured-output.ts';
import { todoWrite } from '../tools/todo-write.ts';
import { CUT_OFF_CALL } from '../turn/remedies.ts';
import type { Turn } from '../turn/turn.ts';
import { limitRefusal } from './limits.ts';
import { hookedStep, permissionStep } from './permit.ts';
import { policyOf } from './policy.ts';
import { nextCall, refuseCall, requestOf, runningTools } from './results.ts';
import { NO_ACCESS, traitsOf } from './state.ts';

/** The tools that act on the session itself, so that the core answers them. */
const FIRST_TOOLS = [skill, askUserQuestion, setParameters, skillState, enterPlanMode, exitPlanMode];
const CORE_TOOLS = [...FIRST_TOOLS, agent, todoWrite];

export const coreToolSpecs = (): ToolSpec[] => CORE_TOOLS.map((tool) => tool.spec());

export const coreAccessOf = (name: string): Access['kind'] | undefined =>
  CORE_TOOLS.find((tool) => tool.name === name)?.access;

function coreToolNamed(turn: Turn, name: string): (typeof CORE_TOOLS)[number] | undefined {
  if (name === structuredOutput.name && turn.prompt.options.json_schema) return structuredOutput;
  return (rulesOf(turn).delegates ? CORE_TOOLS : FIRST_TOOLS).find((tool) => tool.name === name);
}

/** Null once every call of the last reply has its result. Beside subagents go only more of them, reads and to-dos. */
export function openCallStep(state: Session): Step | null {
  const { open } = currentConversation(state.contexts);
  if (open.length === 0) return null;
  const next = nextCall(state);
  if (!next) return [];
  const name = toolName(next.name);
  const joins = name === agent.name || name === todoWrite.name || traitsOf(setupOf(state), name).effect === 'reads';
  return joins || next === open[0] ? callStep(state, next) : [];
}

/** A call that only reads may join others that do. Any other waits for those before it, and holds back those after. */
export function joiningStep(state: Session): Step {
  const running = runningTools(state);
  if (running.length === 0 || running.length >= rulesOf(turnOf(state)).readsAtOnce) return [];
  const next = nextCall(state, running);
  const onlyReads = ({ name }: { name: string }): boolean => traitsOf(setupOf(state), name).effect === 'reads';
  return next && onlyReads(next) && running.every(onlyReads) ? callStep(state, next) : [];
}

/** The next step for a call of the model's last reply, once those before it let it go ahead. */
function callStep(state: Session, toolCall: ToolCall): Step {
  const call = requestOf(state, toolCall);
  const { name } = call;
  const underWay = skillResultStep(state, call);
  if (underWay) return underWay;

  if (turnOf(state).stop === 'cut_off') return (draft) => refuseCall(draft, call, 'invalid', CUT_OFF_CALL);
  if (gatedRuns(state.flow).length > 0 && !traitsOf(setupOf(state), name).before_consent) {
    return (draft) => refuseCall(draft, call, 'gate', gateReason(state));
  }
  if (setupOf(state).descent && ROOT_ONLY.includes(name))
    return (draft) =>
      refuseCall(draft, call, 'invalid', `A subagent has no ${name}. Say in your reply what is needed.`);
  const limit = limitRefusal(state, name);
  if (limit) return (draft) => refuseCall(draft, call, 'gate', limit);
  if (toolCall.malformed !== undefined) {
    return (draft) =>
      refuseCall(draft, call, 'invalid', 'The arguments were not a JSON object. Call it again with valid JSON.');
  }
  const coreTool = coreToolNamed(turnOf(state), name);
  if (!coreTool) return permissionStep(state, call);
  if (isToolDenied({ tool: name, kind: coreTool.access }, policyOf(state).deny))
    return (draft) => refuseCall(draft, call, 'rule', `A deny rule forbids ${name}.`);
  // One that has an access is inspected first, and meets its hooks then.
  return (!coreTool.access && hookedStep(state, call, NO_ACCESS)) || coreTool.step(state, call);
}

function gateReason(state: Session): string {
  const usable = setupOf(state).tools.filter(({ traits }) => traits.before_consent);
  const onlyReads = ({ traits }: ToolSpec): number => Number(traits.effect === 'reads');
  const names = usable.toSorted((a, b) => onlyReads(a) - onlyReads(b)).map(({ name }) => name);
  const listed = [names.slice(0, -1).join(', '), names.at(-1)].filter(Boolean).join(' and ');
  return `${namesOf(gatedRuns(state.flow))} is not confirmed yet, so ${listed ? `only ${listed}` : 'no tool'} may be used. End your reply, and the user will be asked.`;
}
