import { nearest } from '../../../shared/nearest.ts';
import { fileNameOf } from './proposals.ts';
import type { Standing } from './settle.ts';
import type { Run } from './state.ts';
import type { Wording } from './wording.ts';

/** The files of a run's skill that differ from those the user was asked about. */
export function changedSkill({ skill, recorded }: Run): string[] {
  const hashes = (files: Run['recorded']['files']): Map<string, string> =>
    new Map(files.map(({ path, sha256 }) => [path, sha256]));
  const [then, now] = [hashes(recorded.files), hashes(skill.files)];
  const folder = skill.path.slice(0, skill.path.lastIndexOf('/'));
  const others = [...new Set([...then.keys(), ...now.keys()])].filter((path) => then.get(path) !== now.get(path));
  return [
    ...(recorded.skill_sha256 === skill.sha256 ? [] : [skill.path]),
    ...others.map((path) => `${folder}/${path}`),
  ];
}

/** The file parameters whose contents differ from those the user was asked about. */
export function changedFiles({ run, params }: Standing): string[] {
  return Object.entries(run.params).flatMap(([name, { value, sha256 }]) =>
    sha256 && params[name]?.sha256 !== sha256 ? [String(value)] : [],
  );
}

/** Reasons to ask even where the flow has no `confirm`. `--yes` covers them. */
export function doubtsOf({ ranked }: Standing, words: Wording): string[] {
  return ranked.flatMap(({ parameter: { name }, candidates: [winner, ...others] }) => {
    if (winner?.via === 'model') return [words.readByModel(name)];
    if (winner?.inherited) return [words.inherited(name)];
    const earlier = others.find(({ source, fault }) => source === 'history' && !fault);
    if (winner?.via !== 'upload' || !earlier || earlier.value === winner.value) return [];
    const sameName = fileNameOf(winner.value) === fileNameOf(earlier.value);
    const shown = sameName ? String : fileNameOf;
    return [words.displaced(shown(winner.value), shown(earlier.value))];
  });
}

/** What looks like a slip of the keyboard. It is always asked about, `--yes` or not. */
export function slipsOf(standings: readonly Standing[], undeclared: readonly string[], words: Wording): string[] {
  const ranked = standings.flatMap((standing) => standing.ranked);
  const declared = ranked.map(({ parameter }) => parameter.name);
  const cutShort = ranked.flatMap(({ parameter, candidates: [winner] }) => {
    return winner?.trailing && !winner.inherited
      ? [words.trailing(parameter.name, String(winner.value), winner.trailing)]
      : [];
  });
  return [...new Set([...undeclared.map((name) => words.undeclared(name, nearest(name, declared))), ...cutShort])];
}
