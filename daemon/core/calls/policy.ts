import type { Persona } from '../../../shared/events/persona.ts';
import type { Folders } from '../../../shared/events/session.ts';
import type { TurnOptions } from '../../../shared/events/turn.ts';
import { stricter } from '../agents/persona.ts';
import type { Run } from '../flow/run.ts';
import type { Policy } from '../permissions/policy.ts';
import { rulesOf } from '../rules.ts';
import { type Session, setupOf, turnOf } from '../session.ts';
import { modeOf } from '../turn/turn.ts';

export function runsExecutingNow(state: Session): Run[] {
  const turn = turnOf(state).id;
  return state.flow.runs.filter((run) => run.executedIn === turn && run.stage === 'executing');
}

const forkPersonas = ({ contexts, flow }: Session): Persona[] =>
  contexts.forks.flatMap((fork) => flow.runs.find(({ id }) => id === fork.run)?.skill.persona ?? []);

/** The agent that the session runs as, and those of the forked skills that it is in. */
export const personasOf = (state: Session): Persona[] => [setupOf(state).persona ?? [], forkPersonas(state)].flat();

export function denyRules(settings: { deny: string[] }, options: TurnOptions): string[] {
  return [...settings.deny, ...(options.disallowed_tools ?? [])];
}

/** Beside the work folder: the sandbox's own `/tmp`, and the folders of links that it has under `/mnt`. */
export const shelvesOf = ({ work }: Pick<Folders, 'work'>): Record<'tmp' | 'uploads' | 'skills', string> => ({
  tmp: `${work}.sandbox/tmp`,
  uploads: `${work}.sandbox/uploads`,
  skills: `${work}.sandbox/skills`,
});

/** The settings, the turn's flags, the session's grants and the executing skills' `allowed-tools`, as one. */
export function policyOf(state: Session): Policy {
  const { settings, folders, cwd, sandbox, descent } = setupOf(state);
  const { attached, spilled } = state.workspace;
  const shelves = sandbox && shelvesOf(folders);
  const { options } = turnOf(state).prompt;
  const bySkills = runsExecutingNow(state).flatMap(({ skill }) => (skill.withheld ? [] : skill.allowed_tools));
  return {
    mode: forkPersonas(state).reduce((mode, one) => stricter(mode, one.mode), modeOf(turnOf(state), setupOf(state))),
    allow: [...settings.allow, ...(options.allowed_tools ?? []), ...state.workspace.granted, ...bySkills],
    ask: settings.ask,
    deny: [...denyRules(settings, options), ...personasOf(state).flatMap((one) => one.disallowed_tools)],
    everyRoad: rulesOf(turnOf(state)).everyRoad,
    cwd,
    home: folders.home,
    config: folders.config,
    addedDirs: options.add_dirs ?? [],
    trustsSandbox: sandbox?.unasked,
    ownDirs: [folders.work, folders.outputs, ...(shelves ? [shelves.tmp] : [])],
    readable: [
      ...(descent?.readable ?? []),
      ...attached,
      ...spilled.map((blob) => `${folders.blobs}/${blob}`),
      ...(shelves ? [shelves.uploads, shelves.skills] : []),
    ],
  };
}
