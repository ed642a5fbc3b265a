import type { Question } from '../../../shared/events/question.ts';
import type { Access, Inspection, Target } from '../../../shared/events/tool.ts';
import { who } from '../../../shared/wording.ts';
import type { Draft } from '../draft.ts';
import { beforeAsking, beforeCall, rulingOn } from '../hooks/calls.ts';
import { filesUsedBy, judge, type Verdict } from '../permissions/judge.ts';
import { rulesOf } from '../rules.ts';
import { type Session, setupOf, turnOf } from '../session.ts';
import type { Act, Effect, Step } from '../step.ts';
import { steppingRun } from '../steps/current.ts';
import { limitRefusal } from './limits.ts';
import { pauseStep } from './pause.ts';
import { policyOf, runsExecutingNow } from './policy.ts';
import { refuseCall, startCall } from './results.ts';
import { type Approval, type CallRequest, findCall } from './state.ts';

const GATED_SKILL = 'That file is part of a skill that is not confirmed yet. Its instructions follow once it is.';

/** `inspect` is the effect that finds what the call would touch. `started` follows a start. */
type OwnSteps = { inspect?: Effect; started?: (draft: Draft, access: Access) => void };

/** Has the call inspected, and then starts it, refuses it or asks. */
export function permissionStep(state: Session, call: CallRequest, { inspect, started }: OwnSteps = {}): Step {
  const record = findCall(turnOf(state).calls, call.id);
  if (record.status !== 'inspected') return [inspect ?? { key: `inspect:${call.id}`, kind: 'inspect_call', call }];
  const { inspection, approval } = record;
  const { access } = inspection;
  if (access.kind === 'invalid') return (draft) => refuseCall(draft, call, 'invalid', access.reason);

  if (filesUsedBy(access).some(({ gated }) => gated)) return (draft) => refuseCall(draft, call, 'gate', GATED_SKILL);
  // A skill's own commands are its author's, but no subagent gets round its limits by loading one.
  const limit = (call.inline === null || setupOf(state).descent) && limitRefusal(state, call.name, access);
  if (limit) return (draft) => refuseCall(draft, call, 'gate', limit);
  const hooked = hookedStep(state, call, access);
  if (hooked) return hooked;
  const judgement = judgeCall(state, call, access);
  if (judgement.verdict === 'deny') return (draft) => refuseCall(draft, call, 'rule', judgement.reason);
  const { refusal } = inspection;
  if (refusal !== undefined) return (draft) => refuseCall(draft, call, 'invalid', refusal);

  const changes = changesSinceAsked(state, inspection, approval);
  const rules = judgement.verdict === 'ask' ? judgement.rules : [];
  const ask = (): Step => pauseStep(state, (draft) => permissionQuestion(draft, call, inspection, rules, changes));
  if (changes.length > 0) return ask();
  const answerer = approval ? (approval.by.by_tool ? who(approval.by) : 'the user') : 'a PermissionRequest hook';
  if (judgement.verdict === 'ask' && !approval && rulingOn(state, 'PermissionRequest', call.id).decision !== 'allow')
    return beforeAsking(state, call, access, rules) ?? ask();
  return (draft) => {
    const placed = access.kind === 'shell' ? { ...call, sandboxed: access.sandboxed } : call;
    startCall(draft, placed, judgement.verdict === 'allow' ? judgement.permit : `${answerer} said yes`);
    started?.(draft, access);
  };
}

/** Runs the call's hooks, and refuses it if one says no. Null once it may be judged. */
export function hookedStep(state: Session, call: CallRequest, access: Access): Act | null {
  for (const event of ['PreToolUse', 'PermissionRequest'] as const) {
    const { decision, reason } = rulingOn(state, event, call.id);
    if (decision === 'block')
      return (draft) => refuseCall(draft, call, 'hook', `A ${event} hook blocked this call: ${reason}`);
  }
  return beforeCall(state, call, access);
}

/** A hook's yes stands in for the user's, and so lifts no rule and no plan mode. */
function judgeHooked(state: Session, call: CallRequest, access: Access): Verdict {
  const policy = policyOf(state);
  const judgement = judge(call.name, access, policy);
  const { decision, reason } = rulingOn(state, 'PreToolUse', call.id);
  if (decision === 'ask' && judgement.verdict !== 'deny') {
    if (policy.mode !== 'dontAsk') return { verdict: 'ask', rules: [] };
    return {
      verdict: 'deny',
      reason: `Permission denied: a hook wants the user asked, and the mode is dontAsk. ${reason}`,
    };
  }
  if (decision !== 'allow' || judgement.verdict === 'allow' || policy.mode === 'plan') return judgement;
  const unasked = judge(call.name, access, { ...policy, mode: 'bypassPermissions' });
  return unasked.verdict === 'allow' ? { verdict: 'allow', permit: 'a PreToolUse hook said yes' } : judgement;
}

/** A step's command is granted where its skill's `allowed-tools` would be, and for that call alone. */
function judgeCall(state: Session, call: CallRequest, access: Access): Verdict {
  const run = call.step === undefined ? undefined : steppingRun(state);
  if (!run || run.skill.withheld) return judgeHooked(state, call, access);
  const judgement = judge(call.name, access, { ...policyOf(state), allow: [call.name] });
  const permit = `${run.procedure.failure === null ? `step ${call.step}` : 'on_failure'} of /${run.skill.name}`;
  return judgement.verdict === 'allow' ? { ...judgement, permit } : judgement;
}

/** In words, all that differs from what a person was shown. */
function changesSinceAsked(state: Session, now: Inspection, approval: Approval | null): string[] {
  const turn = turnOf(state);
  if (!rulesOf(turn).looksAgain) return [];
  const edited = turn.edited.map((path) => `${path} has changed`);
  return [...new Set([...(approval ? differences(approval.shown, now) : []), ...edited])];
}

const targetsOf = ({ access, targets = [] }: Inspection): Target[] =>
  access.kind === 'read' ? [{ name: access.path, version: '' }] : targets;

const isSandboxed = ({ access }: Inspection): boolean => access.kind === 'shell' && access.sandboxed === true;

function differences(shown: Inspection, now: Inspection): string[] {
  const before = new Map(targetsOf(shown).map(({ name, version }) => [name, version]));
  const found = targetsOf(now).flatMap(({ name, version }) => {
    if (!before.has(name)) return `it now acts on ${name}`;
    if (before.get(name) === version) return [];
    return `${name} ${version === null ? 'is gone' : before.get(name) === null ? 'has appeared' : 'has changed'}`;
  });
  if (isSandboxed(shown) && !isSandboxed(now)) found.push('it would now run outside the sandbox');
  return found.length === 0 && shown.diff !== now.diff ? ['the diff is another'] : found;
}

function subjectOf(call: CallRequest, access: Access): string {
  switch (access.kind) {
    case 'shell':
      return [
        `run this command${access.sandboxed === false ? ' outside the sandbox' : ''}?\n${access.line}`,
        ...Object.entries(call.env ?? {}).map(([name, value]) => `with ${name}=${JSON.stringify(value)}`),
      ].join('\n');
    case 'read':
      return `read ${access.path}?`;
    case 'write':
      return `change ${access.path}?`;
    case 'skill':
      return `load /${access.name}?`;
    case 'agent':
      return `start the subagent ${access.name}?`;
    case 'fetch':
      return `fetch ${access.url}?`;
    case 'search':
      return `search the web for ${JSON.stringify(access.query)}?`;
    default:
      return `run with ${JSON.stringify(call.input)}?`;
  }
}

function withheldGrants(state: Session): string[] {
  return runsExecutingNow(state).flatMap(({ skill: { name, withheld, allowed_tools, flow } }) => {
    if (!withheld || (allowed_tools.length === 0 && !flow?.steps)) return [];
    const why =
      withheld === 'hooks'
        ? 'it has hooks, which Annal does not run'
        : 'this project is not trusted (see "annal trust")';
    return [`The ${flow?.steps ? 'steps and ' : ''}allowed-tools of /${name} grant nothing, because ${why}.`];
  });
}

function permissionQuestion(
  draft: Draft,
  call: CallRequest,
  { access, diff }: Inspection,
  rules: string[],
  changes: string[],
): Question {
  const again = changes.length > 0 ? [`Since you were asked: ${changes.join('; ')}.`] : [];
  const hooks = rulingOn(draft.state, 'PreToolUse', call.id);
  const why = hooks.decision === 'ask' ? [`A hook wants you asked: ${hooks.reason}`] : [];
  const text = [
    ...again,
    ...why,
    `Allow ${call.name} to ${subjectOf(call, access)}`,
    ...withheldGrants(draft.state),
  ].join('\n');
  const tool = { name: call.name, input: call.input };
  return { id: draft.newId('question'), kind: 'permission', text, tool, rules, ...(diff !== undefined && { diff }) };
}
