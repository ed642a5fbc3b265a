import type { FlowStep } from '../../../shared/events/skill.ts';
import type { StepView } from '../../../shared/protocol/views.ts';
import type { Run } from '../flow/run.ts';
import type { Session } from '../session.ts';
import { hasSteps } from './state.ts';

/** The run whose steps the session's turn is taking. */
export const steppingRun = ({ flow, turns }: Session): Run | undefined =>
  flow.runs.find((run) => run.stage === 'executing' && run.executedIn === turns.turn?.id && hasSteps(run));

/** The steps that are neither done nor skipped, as they are declared and as they stand. */
export function stepsLeft({ skill, procedure }: Run): (FlowStep & { view: StepView })[] {
  const byName = new Map(skill.flow?.steps?.map((step) => [step.name, step]));
  return procedure.steps.flatMap((view) => {
    const declared = byName.get(view.name);
    return declared && view.status !== 'done' && view.status !== 'skipped' ? { ...declared, view } : [];
  });
}

/** Whether its `when` holds. */
export const isWanted = ({ when }: FlowStep, { params }: Run): boolean =>
  Object.entries(when).every(([name, values]) =>
    [params[name]?.value].flat().some((one) => values.some((value) => value === one)),
  );

/** What the model did after them would be held to none of their limits. */
export const stepsAreOver = ({ flow, turns }: Session): boolean =>
  flow.runs.some((run) => hasSteps(run) && run.executedIn === turns.turn?.id && run.endedIn !== null);
