import { glimpse, oneLine } from '../../../shared/escape.ts';
import type { Todo } from '../../../shared/events/tool.ts';
import type { StatusView, StepView } from '../../../shared/protocol/views.ts';
import { approver, joined, todoCount } from '../../../shared/wording.ts';
import { cyan, dim, green, plain, red, type Style, yellow } from './style.ts';

const SHOWN = 8;

const MARKS: Record<StepView['status'], [string, Style]> = {
  pending: ['○', plain],
  running: ['●', cyan],
  waiting: ['?', yellow],
  done: ['✓', green],
  failed: ['✗', red],
  skipped: ['–', dim],
};

const TODO_MARKS = { pending: MARKS.pending, in_progress: MARKS.running, completed: MARKS.done };

/** Of a long list, the items around the current one. */
function around<T>(items: readonly T[], current: number): T[] {
  const first = Math.max(0, Math.min(current - 2, items.length - SHOWN));
  return items.slice(first, first + SHOWN);
}

export const isOpen = ({ status }: Todo): boolean => status !== 'completed';

function todoLine({ content, status, activeForm }: Todo): string {
  const [mark, style] = TODO_MARKS[status];
  return `  ${style(`${mark} ${glimpse((status === 'in_progress' && activeForm) || content)}`)}`;
}

export function todoListLines(todos: readonly Todo[]): string[] {
  const current = todos.findIndex(({ status }) => status === 'in_progress');
  const shown = todos.some(isOpen) ? around(todos, current < 0 ? todos.findIndex(isOpen) : current) : todos;
  return [dim(`  ${todoCount(todos)}`), ...shown.map(todoLine)];
}

function stepLine({ name, status, attempts, approvals }: StepView): string {
  const [mark, style] = MARKS[status];
  const aside = joined(
    status === 'skipped' && status,
    attempts > 1 && `attempt ${attempts}`,
    approvals.map(approver).join(', '),
  );
  return `  ${style(`${mark} ${oneLine(name)}`)}  ${dim(oneLine(aside))}`.trimEnd();
}

function stepListLines({ runs, state }: StatusView): string[] {
  const run = runs.find(({ ended, steps }) => ended === null && steps.length > 0);
  if (run?.phase !== 'executing') return [];
  const { steps } = run;
  const over = steps.filter(({ status }) => status === 'done' || status === 'skipped').length;
  const next = state === 'idle' ? [yellow(`  Approved. To go on, say yes, or run: annal resume ${run.id}`)] : [];
  return [
    dim(`  /${oneLine(run.skill)} · ${over} of ${steps.length} steps`),
    ...around(steps, over).map(stepLine),
    ...next,
    '',
  ];
}

/** The steps of the session's open run, and the model's to-dos while any is open. */
export function checklistLines(status: StatusView): string[] {
  return [...stepListLines(status), ...(status.todos.some(isOpen) ? [...todoListLines(status.todos), ''] : [])];
}
