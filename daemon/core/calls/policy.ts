import type { TurnOptions } from '../../../shared/events/turn.ts';
import type { Run } from '../flow/run.ts';
import type { Policy } from '../permissions/policy.ts';
import { rulesOf } from '../rules.ts';
import { type Session, setupOf, turnOf } from '../session.ts';
import { modeOf } from '../turn/turn.ts';

export function runsExecutingNow(state: Session): Run[] {
  const turn = turnOf(state).id;
  return state.flow.runs.filter((run) => run.executedIn === turn && run.stage === 'executing');
}

export function denyRules(settings: { deny: string[] }, options: TurnOptions): string[] {
  return [...settings.deny, ...(options.disallowed_tools ?? [])];
}

/** The settings, the turn's flags, the session's grants and the executing skills' `allowed-tools`, as one. */
export function policyOf(state: Session): Policy {
  const { settings, folders, cwd } = setupOf(state);
  const { options } = turnOf(state).prompt;
  const bySkills = runsExecutingNow(state).flatMap(({ skill }) => (skill.withheld ? [] : skill.allowed_tools));
  return {
    mode: modeOf(turnOf(state), setupOf(state)),
    allow: [...settings.allow, ...(options.allowed_tools ?? []), ...state.workspace.granted, ...bySkills],
    ask: settings.ask,
    deny: denyRules(settings, options),
    everyRoad: rulesOf(turnOf(state)).everyRoad,
    cwd,
    home: folders.home,
    config: folders.config,
    addedDirs: options.add_dirs ?? [],
    ownDirs: [folders.work, folders.outputs],
    readable: [...state.workspace.attached, ...state.workspace.spilled.map((blob) => `${folders.blobs}/${blob}`)],
  };
}
