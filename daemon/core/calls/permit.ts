import type { Question } from '../../../shared/events/question.ts';
import type { Access, Inspection } from '../../../shared/events/tool.ts';
import type { Draft } from '../draft.ts';
import { judge } from '../permissions/judge.ts';
import { type Session, turnOf } from '../session.ts';
import type { Effect, Step } from '../step.ts';
import { reportOf } from '../turn/closing.ts';
import { policyOf, runsExecutingNow } from './policy.ts';
import { refuseCall, runningTools, startCall } from './results.ts';
import { type CallRequest, findCall } from './state.ts';

export function pauseFor(draft: Draft, question: Question): void {
  draft.emit('question.asked', question);
  draft.emit('turn.paused', reportOf(draft.state, { outcome: 'waiting' }));
}

/** `inspect` is the effect that finds what the call would touch. `started` follows a start. */
type OwnSteps = { inspect?: Effect; started?: (draft: Draft, access: Access) => void };

/** Has the call inspected, and then starts it, refuses it or asks. */
export function permissionStep(state: Session, call: CallRequest, { inspect, started }: OwnSteps = {}): Step {
  const record = findCall(turnOf(state).calls, call.id);
  if (record.status !== 'inspected') return [inspect ?? { key: `inspect:${call.id}`, kind: 'inspect_call', call }];
  const { inspection, approved } = record;
  const { access } = inspection;
  if (access.kind === 'invalid') return (draft) => refuseCall(draft, call, 'invalid', access.reason);

  const judgement = judge(call.name, access, policyOf(state));
  if (judgement.verdict === 'deny') return (draft) => refuseCall(draft, call, 'rule', judgement.reason);
  if (judgement.verdict === 'ask' && !approved) {
    // A paused turn holds nothing, so the calls that run finish first.
    if (runningTools(state).length > 0) return [];
    return (draft) => pauseFor(draft, permissionQuestion(draft, call, inspection, judgement.rules));
  }
  return (draft) => {
    startCall(draft, call, judgement.verdict === 'allow' ? judgement.permit : 'the user said yes');
    started?.(draft, access);
  };
}

function subjectOf(call: CallRequest, access: Access): string {
  switch (access.kind) {
    case 'shell':
      return [
        `run this command?\n${access.line}`,
        ...Object.entries(call.env ?? {}).map(([name, value]) => `with ${name}=${JSON.stringify(value)}`),
      ].join('\n');
    case 'read':
      return `read ${access.path}?`;
    case 'write':
      return `change ${access.path}?`;
    case 'skill':
      return `load /${access.name}?`;
    default:
      return `run with ${JSON.stringify(call.input)}?`;
  }
}

function withheldGrants(state: Session): string[] {
  return runsExecutingNow(state).flatMap(({ skill: { name, withheld, allowed_tools } }) => {
    if (!withheld || allowed_tools.length === 0) return [];
    const why =
      withheld === 'hooks'
        ? 'it has hooks, which Annal does not run'
        : 'this project is not trusted (see "annal trust")';
    return [`The allowed-tools of /${name} grant nothing, because ${why}.`];
  });
}

function permissionQuestion(draft: Draft, call: CallRequest, { access, diff }: Inspection, rules: string[]): Question {
  const text = [`Allow ${call.name} to ${subjectOf(call, access)}`, ...withheldGrants(draft.state)].join('\n');
  const tool = { name: call.name, input: call.input };
  return { id: draft.newId('question'), kind: 'permission', text, tool, rules, ...(diff !== undefined && { diff }) };
}
