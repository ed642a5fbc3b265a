import type { Event } from './events/index.ts';
import type { Question } from './events/question.ts';
import type { StepView } from './protocol/views.ts';

const PENDING = { status: 'pending', started: null, ended: null } as const;

/** Folds an event that is about the steps' run. The core, the store and the clients all see steps by it. */
export function evolveSteps(steps: StepView[], { type, data, time }: Event): StepView[] {
  if (type === 'run.started' || type === 'run.revised')
    return (data.steps ?? []).map((step) => ({ ...step, ...PENDING, attempts: 0, approvals: [] }));
  const at = 'step' in data ? steps.findIndex(({ name }) => name === data.step) : -1;
  const step = steps[at];
  if (!step) return steps;
  switch (type) {
    case 'step.started': {
      const status = step.kind === 'approve' ? 'waiting' : 'running';
      const attempt = { attempts: step.attempts + 1, started: step.started ?? time, ended: null, approvals: [] };
      const later = steps.slice(at + 1).map((other) => ({ ...other, ...PENDING, approvals: [] }));
      return [...steps.slice(0, at), { ...step, status, ...attempt }, ...later];
    }
    case 'step.ended':
      return steps.with(at, { ...step, status: data.status, ended: time });
    case 'approval.given': {
      const { user, host, reason, signed } = data;
      const approval = { user, host, time, reason, principal: signed?.principal ?? null };
      return steps.with(at, { ...step, approvals: [...step.approvals, approval] });
    }
    default:
      return steps;
  }
}

export const isUnderWay = ({ status }: StepView): boolean => status === 'running' || status === 'waiting';

/** What an approver signs. A question's id is drawn from its session and its place there, so it fits no other. */
export const signedText = ({ id, text }: Pick<Question, 'id' | 'text'>, reason: string | null): string =>
  `approve ${id}\nreason ${JSON.stringify(reason)}\n\n${text}\n`;
