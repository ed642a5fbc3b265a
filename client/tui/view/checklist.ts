import { oneLine } from '../../../shared/escape.ts';
import type { StatusView, StepView } from '../../../shared/protocol/views.ts';
import { approver, joined } from '../../../shared/wording.ts';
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

function stepLine({ name, status, attempts, approvals }: StepView): string {
  const [mark, style] = MARKS[status];
  const aside = joined(
    status === 'skipped' && status,
    attempts > 1 && `attempt ${attempts}`,
    approvals.map(approver).join(', '),
  );
  return `  ${style(`${mark} ${oneLine(name)}`)}  ${dim(oneLine(aside))}`.trimEnd();
}

/** The steps of the session's open run, or of a long one those around the current step. */
export function checklistLines({ runs, state }: StatusView): string[] {
  const run = runs.find(({ ended, steps }) => ended === null && steps.length > 0);
  if (run?.phase !== 'executing') return [];
  const { steps } = run;
  const over = steps.filter(({ status }) => status === 'done' || status === 'skipped').length;
  const first = Math.max(0, Math.min(over - 2, steps.length - SHOWN));
  const next = state === 'idle' ? [yellow(`  Approved. To go on, say yes, or run: annal resume ${run.id}`)] : [];
  return [
    dim(`  /${oneLine(run.skill)} · ${over} of ${steps.length} steps`),
    ...steps.slice(first, first + SHOWN).map(stepLine),
    ...next,
    '',
  ];
}
