import type { Data, Event } from '../../../shared/events/index.ts';
import type { Signed } from '../../../shared/events/step.ts';
import type { HashedFile } from '../../../shared/events/values.ts';
import type { StepView } from '../../../shared/protocol/views.ts';
import { evolveSteps } from '../../../shared/steps.ts';
import { textOf } from '../../../shared/wording.ts';

const ROLES = ['run', 'check', 'undo'] as const;

/** The commands that an attempt may run: the step's own, its check, and the flow's `on_failure`. */
export type Role = (typeof ROLES)[number];

export type Result = { outcome: 'done' | 'failed' | 'refused'; output: string };

/** How far a run's steps have come. */
export type Procedure = {
  steps: StepView[];
  /** Attempts begun, of any step; and of the current one, since the run began or was resumed. */
  attempts: number;
  tries: number;
  /** Of the latest attempt. */
  results: Partial<Record<Role, Result>>;
  promptSent: boolean;
  signatures: Signed[];
  /** Why the current step has failed, and whether a crash left its outcome unknown. */
  failure: string | null;
  unknown: boolean;
  /** The output of each `run` step that the model has not been given, and of the last one to run. */
  unsent: { step: string; output: string }[];
  lastOutput: string;

  /** The run is open with no turn, from an `approve` question until it is resumed. `aside`: other talk has come between. */
  rest: 'asked' | 'aside' | null;
  /** Whether files have just been looked at, and if not, whether there has been a wait since anything ran. */
  sight: 'fresh' | 'old' | 'waited';
  /** The output folder as it was then. */
  outputs: HashedFile[];
  /** What an approval was asked about, until a command or a prompt is done. Of several in a row, it is the first. */
  cover: { step: string; files: HashedFile[]; isRedacted: boolean } | null;
};

export const NO_STEPS: Procedure = {
  steps: [],
  attempts: 0,
  tries: 0,
  results: {},
  promptSent: false,
  signatures: [],
  failure: null,
  unknown: false,
  unsent: [],
  lastOutput: '',
  rest: null,
  sight: 'old',
  outputs: [],
  cover: null,
};

type Owner = { id: string; invocation: string; procedure: Procedure };

export const hasSteps = ({ procedure }: Owner): boolean => procedure.steps.length > 0;

export const isResting = ({ procedure }: Owner): boolean => procedure.rest !== null;

export const callIdOf = ({ id, procedure }: Owner, role: Role): string => `${role}-${id}-${procedure.attempts}`;

function withResult(run: Owner, call: string, result: Result): Procedure {
  const { procedure } = run;
  const role = ROLES.find((one) => callIdOf(run, one) === call);
  return role ? { ...procedure, results: { ...procedure.results, [role]: result } } : procedure;
}

function ended(procedure: Procedure, { step, status, reason, unknown = false }: Data<'step.ended'>): Procedure {
  const { cover, unsent, results, steps } = procedure;
  const isWork = steps.some(({ name, kind }) => name === step && kind !== 'approve');
  const output = status === 'skipped' ? undefined : results.run?.output;
  return {
    ...procedure,
    ...(output !== undefined && { unsent: [...unsent, { step, output }], lastOutput: output }),
    tries: 0,
    failure: status === 'failed' ? reason : null,
    unknown,
    cover: status === 'done' && isWork ? null : cover,
  };
}

/** Folds an event that names the run. `covered` gives the files that an approval would be about now. */
export function evolveOwnSteps(before: Procedure, event: Event, covered: () => HashedFile[]): Procedure {
  const procedure = { ...before, steps: evolveSteps(before.steps, event) };
  switch (event.type) {
    case 'step.started': {
      const anew = { results: {}, promptSent: false, signatures: [], unknown: false };
      return { ...procedure, ...anew, attempts: procedure.attempts + 1, tries: procedure.tries + 1 };
    }
    case 'step.ended':
      return ended(procedure, event.data);
    case 'message.added':
      if (event.data.kind === 'step') return { ...procedure, promptSent: true, unsent: [], sight: 'old' };
      return event.data.kind === 'notice' ? { ...procedure, unsent: [] } : procedure;
    case 'question.asked': {
      if (event.data.kind !== 'approve') return procedure;
      const { step } = event.data;
      const earlier = procedure.cover?.step === step ? null : procedure.cover;
      return { ...procedure, rest: 'asked', cover: earlier ?? { step, files: covered(), isRedacted: false } };
    }
    case 'approval.given':
      return { ...procedure, signatures: procedure.signatures.concat(event.data.signed ?? []) };
    case 'run.resumed':
      return { ...procedure, rest: null, failure: null, sight: 'waited', lastOutput: '' };
    case 'run.ended':
      return { ...procedure, rest: null };
    default:
      return procedure;
  }
}

/** A redaction rewrites values, commands and outputs together with what was recorded of them, so no comparison would show it. */
export const redacted = (procedure: Procedure): Procedure => ({
  ...procedure,
  cover: procedure.cover && { ...procedure.cover, isRedacted: true },
});

/** Folds what else happens in the session while the run executes. */
export function evolveStepsAround(run: Owner, event: Event): Procedure {
  const { procedure } = run;
  switch (event.type) {
    case 'tool.started':
      return { ...procedure, sight: 'old' };
    case 'tool.finished':
      return withResult(run, event.data.call, {
        outcome: event.data.error ? 'failed' : 'done',
        output: textOf(event.data.parts),
      });
    case 'tool.refused':
      return withResult(run, event.data.call, { outcome: 'refused', output: event.data.reason });
    case 'turn.resumed':
      return { ...procedure, sight: 'waited' };
    case 'outputs.inspected': {
      const folder = event.data.folders.find(({ invocation }) => invocation === run.invocation);
      return { ...procedure, sight: 'fresh', outputs: folder?.files ?? [] };
    }
    case 'message.added':
      return procedure.rest && event.data.kind === 'prompt' ? { ...procedure, rest: 'aside' } : procedure;
    default:
      return procedure;
  }
}
