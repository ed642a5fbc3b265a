import type { Data, Event } from '../../../shared/events/index.ts';
import type { ChangedFile, Params, RunEnd } from '../../../shared/events/run.ts';
import type { Skill } from '../../../shared/events/skill.ts';
import type { HashedFile } from '../../../shared/events/values.ts';
import { filesGiven, mergeFiles, runsOf } from '../../../shared/runs.ts';
import { evolveSteps } from '../../../shared/steps.ts';
import { folderOf } from '../expansion/values.ts';
import { textWithoutImages } from '../message.ts';
import { evolveOwnSteps, evolveStepsAround, hasSteps, NO_STEPS, type Procedure, redacted } from '../steps/state.ts';
import type { Turn } from '../turn/turn.ts';

export type Run = {
  id: string;
  invocation: string;
  /** The skill as it was last read. */
  skill: Skill;
  /** The skill as it is on this run's record, and so as the user was asked about it. */
  recorded: Pick<Data<'run.revised'>, 'skill_sha256' | 'path' | 'files'>;
  /** By absolute path, its files that have changed on disk since it began to execute. */
  changed: ChangedFile[];
  invokedBy: 'user' | 'model';
  arguments: string;
  call: string | null;
  /** The prompt that led to it. */
  firstPrompt: Pick<Turn['prompt'], 'seq' | 'user' | 'options'>;
  /** It began in the session that this one was forked or imported from. */
  inherited: boolean;
  isRerun: boolean;

  /** The phase that the daemon enforces, and the one that the model last reported. */
  stage: 'collecting' | 'confirming' | 'executing' | RunEnd;
  reported: string | null;
  reason: string | null;
  params: Params;
  missing: string[];
  /** The output of each inline command so far, and the error of the one that failed. */
  inline: string[];
  inlineError: string | null;
  expanded: boolean;
  outputs: HashedFile[];
  hasLock: boolean;
  procedure: Procedure;

  /** The turns in which these things happened. */
  startedIn: number;
  resolvedIn: number | null;
  executedIn: number | null;
  endedIn: number | null;
};

export const isGated = ({ stage }: Run): boolean => stage === 'collecting' || stage === 'confirming';

const NOT_EXECUTED = { changed: [], inline: [], inlineError: null, expanded: false, executedIn: null, reported: null };

/** The files that a run depends on, as they were when last looked at: its skill's, and those given as values. */
export function watchedFiles({ recorded, params, changed }: Run): HashedFile[] {
  const own = recorded.files.map(({ path, sha256 }) => ({ path: `${folderOf(recorded)}/${path}`, sha256 }));
  return mergeFiles([{ path: recorded.path, sha256: recorded.skill_sha256 }, ...own, ...filesGiven(params)], changed);
}

/** The files that an approval is about. */
export const coveredFiles = (run: Run): HashedFile[] =>
  [...watchedFiles(run), ...run.procedure.outputs].sort((a, b) => (a.path < b.path ? -1 : 1));

export const nextInlineId = (run: Run): string => `inline-${run.id}-${run.inline.length + 1}`;

export function startedRun(event: Event<'run.started'>, skill: Skill, turn: Turn): Run {
  const { data } = event;
  const { skill_sha256, path, files } = data;
  return {
    id: data.run,
    invocation: data.invocation,
    skill,
    recorded: { skill_sha256, path, files },
    invokedBy: data.invoked_by,
    arguments: data.arguments,
    call: data.call,
    firstPrompt: { seq: turn.prompt.seq, user: turn.prompt.user, options: turn.prompt.options },
    inherited: false,
    isRerun: turn.prompt.rerun !== undefined && data.invoked_by === 'user',
    stage: data.phase,
    reason: null,
    params: {},
    missing: [],
    outputs: [],
    hasLock: false,
    procedure: { ...NO_STEPS, steps: evolveSteps([], event) },
    ...NOT_EXECUTED,
    startedIn: turn.id,
    resolvedIn: null,
    executedIn: data.phase === 'executing' ? turn.id : null,
    endedIn: null,
  };
}

function moved(run: Run, to: string, turn: number): Run {
  if (to === 'executing') return { ...run, stage: to, executedIn: turn };
  return to === 'collecting' || to === 'confirming' ? { ...run, ...NOT_EXECUTED, stage: to } : run;
}

function inlineFinished(run: Run, { parts, error }: Data<'tool.finished'>): Run {
  const output = textWithoutImages(parts);
  return error ? { ...run, inlineError: output } : { ...run, inline: [...run.inline, output] };
}

/** A run that has failed may have lost its body to a summary since, so that is sent again. */
function resumed(run: Run, turn: number): Run {
  const revived = run.endedIn !== null && {
    inline: [],
    inlineError: null,
    expanded: false,
    endedIn: null,
    reason: null,
  };
  return { ...run, ...revived, executedIn: turn };
}

/** A run that has begun keeps the text that it began with, and not the trust. */
function reloaded(run: Run, skill: Skill): Run {
  if (skill.name !== run.skill.name) return run;
  if (isGated(run)) return { ...run, skill };
  return hasSteps(run) && skill.sha256 === run.skill.sha256
    ? { ...run, skill: { ...run.skill, withheld: skill.withheld } }
    : run;
}

function evolveOwn(before: Run, event: Event, turn: number): Run {
  const run = { ...before, procedure: evolveOwnSteps(before.procedure, event, () => coveredFiles(before)) };
  switch (event.type) {
    case 'run.revised': {
      const { skill_sha256, path, files } = event.data;
      return { ...run, recorded: { skill_sha256, path, files } };
    }
    case 'run.files_changed': {
      const { files } = event.data;
      return {
        ...run,
        changed: [...run.changed.filter(({ path }) => files.every((file) => file.path !== path)), ...files],
      };
    }
    case 'params.resolved':
      return { ...run, params: event.data.params, missing: event.data.missing, resolvedIn: turn };
    case 'phase.changed':
      return event.actor === 'model' ? { ...run, reported: event.data.to } : moved(run, event.data.to, turn);
    case 'run.restarted':
      // A plain skill stacked with the flow would still be sent the cleared values, as its arguments.
      return event.data.forget ? { ...run, arguments: '' } : run;
    case 'skill.expanded':
      return { ...run, expanded: true, inline: [] };
    case 'outputs.recorded':
      return { ...run, outputs: mergeFiles(run.outputs, event.data.outputs) };
    case 'lock.taken':
      return { ...run, hasLock: true };
    case 'run.resumed':
      return resumed(run, turn);
    case 'run.ended':
      return { ...run, stage: event.data.phase, reason: event.data.reason, endedIn: turn, hasLock: false };
    default:
      return run;
  }
}

export function evolveRun(before: Run, event: Event, turn: number): Run {
  const isStepping = before.stage === 'executing' && hasSteps(before);
  const run = isStepping ? { ...before, procedure: evolveStepsAround(before, event) } : before;
  switch (event.type) {
    case 'session.forked':
    case 'session.imported':
      return { ...run, inherited: true };
    case 'content.redacted':
      return { ...run, procedure: redacted(run.procedure) };
    case 'skill.loaded':
      return reloaded(run, event.data);
    case 'tool.finished':
      return event.data.call === nextInlineId(run) ? inlineFinished(run, event.data) : run;
    case 'tool.refused':
      return event.data.call === nextInlineId(run) ? { ...run, inlineError: event.data.reason } : run;
    default:
      return runsOf(event).includes(run.id) ? evolveOwn(run, event, turn) : run;
  }
}
