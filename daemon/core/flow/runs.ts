import type { Data } from '../../../shared/events/index.ts';
import type { RunEnd } from '../../../shared/events/run.ts';
import type { Skill } from '../../../shared/events/skill.ts';
import type { Draft } from '../draft.ts';
import { rulesOf } from '../rules.ts';
import { closeSteps, failRunningStep } from '../steps/ending.ts';
import { hasSteps } from '../steps/state.ts';
import { openQuestion } from '../turn/state.ts';
import type { Run } from './run.ts';
import { gatedRuns, loadedSkill, openRuns, savedState } from './state.ts';

type Invocation = Pick<Run, 'invokedBy' | 'arguments' | 'call'>;

export const namesOf = (runs: readonly Run[]): string =>
  [...new Set(runs.map((run) => `/${run.skill.name}`))].join(' ');

export function versionOf({ sha256, blob, path, files, flow }: Skill): Omit<Data<'run.revised'>, 'run'> {
  const steps = flow?.steps?.map(({ name, kind }) => ({ name, kind }));
  return { skill_sha256: sha256, blob, path, files, ...(steps && { steps }) };
}

/** One flow among the skills holds them all back until it is confirmed. */
export function startRuns(
  draft: Draft,
  skills: readonly Skill[],
  { invokedBy, arguments: args, call }: Invocation,
): void {
  const invocation = draft.newId('invocation');
  const phase = skills.some((skill) => skill.flow) ? 'collecting' : 'executing';
  for (const skill of skills) {
    draft.emit('run.started', {
      run: draft.newId('run'),
      invocation,
      skill: skill.name,
      ...versionOf(skill),
      invoked_by: invokedBy,
      arguments: args,
      phase,
      state: savedState(draft.state.flow, skill.name),
      call,
    });
  }
}

export function moveRuns(draft: Draft, runs: readonly Run[], to: Run['stage']): void {
  for (const run of runs) {
    const from = run.reported ?? run.stage;
    if (from !== to) draft.emit('phase.changed', { run: run.id, skill: run.skill.name, from, to });
  }
}

export function endRuns(draft: Draft, runs: readonly Run[], phase: RunEnd, reason: string | null): void {
  for (const run of runs) {
    if (hasSteps(run)) closeSteps(draft, run, phase, reason);
    moveRuns(draft, [run], phase);
    draft.emit('run.ended', { run: run.id, skill: run.skill.name, phase, reason });
  }
}

/** Ends whichever of the runs are open, and starts the same skills as a new invocation. */
export function renewRuns(draft: Draft, runs: readonly Run[], reason: string, args: string): void {
  endRuns(
    draft,
    runs.filter((run) => run.endedIn === null),
    'cancelled',
    reason,
  );
  startRuns(
    draft,
    runs.map(({ skill }) => (!skill.flow && loadedSkill(draft.state.flow, skill.name)) || skill),
    { invokedBy: runs[0]?.invokedBy ?? 'user', arguments: args, call: null },
  );
}

/** A fork goes on with its parent's open flow as a run of its own, so that each run is on record in one session. */
export function renewInherited(draft: Draft): void {
  const runs = gatedRuns(draft.state.flow);
  if (runs[0]?.inherited) renewRuns(draft, runs, 'It goes on as a new run in this fork.', runs[0].arguments);
}

/** Fails the run, and with it those of its stack whose bodies have not been sent. A running step fails first. */
export function failRun(draft: Draft, id: string, reason: string): void {
  if (failRunningStep(draft, id, reason)) return;
  const open = openRuns(draft.state.flow);
  const invocation = open.find((run) => run.id === id)?.invocation;
  const failing = open.filter((run) => run.id === id || (run.invocation === invocation && !run.expanded));
  const { turns } = draft.state;
  const paused = [turns.parked, turns.turn].find((turn) => turn?.paused);
  const question = openQuestion(turns);
  const isItsOwn = paused
    ? rulesOf(paused).failureIsFinal
    : gatedRuns(draft.state.flow).some((run) => failing.includes(run));
  if (question && isItsOwn) draft.emit('question.closed', { id: question.asked.id });
  endRuns(
    draft,
    failing.toSorted((a, b) => Number(b.id === id) - Number(a.id === id)),
    'failed',
    reason,
  );
}

export function recordOutputs(draft: Draft, folders: Data<'outputs.inspected'>['folders']): void {
  for (const run of draft.state.flow.runs) {
    const known = new Map(run.outputs.map(({ path, sha256 }) => [path, sha256]));
    const found = folders.find(({ invocation }) => invocation === run.invocation)?.files ?? [];
    const outputs = found.filter(({ path, sha256 }) => known.get(path) !== sha256);
    if (outputs.length > 0) draft.emit('outputs.recorded', { run: run.id, outputs });
  }
}
