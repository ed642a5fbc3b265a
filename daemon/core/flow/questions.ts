import type { Question } from '../../../shared/events/question.ts';
import { nearest } from '../../../shared/nearest.ts';
import { changedPaths, filesGiven } from '../../../shared/runs.ts';
import { folderOf } from '../expansion/values.ts';
import type { Rules } from '../rules.ts';
import type { Standing } from './priority.ts';
import { fileNameOf } from './proposals.ts';
import type { Run } from './run.ts';
import type { Wording } from './wording.ts';

/** The files of a run's skill that differ from those the user was asked about. */
export function changedSkill({ skill, recorded }: Run): string[] {
  return [
    ...(recorded.skill_sha256 === skill.sha256 ? [] : [skill.path]),
    ...changedPaths(recorded.files, skill.files).map((path) => `${folderOf(skill)}/${path}`),
  ];
}

/** The file parameters whose contents differ from those the user was asked about. */
export function changedFiles({ run, params }: Standing): string[] {
  const now = new Map(filesGiven(params).map(({ path, sha256 }) => [path, sha256]));
  return filesGiven(run.params).flatMap(({ path, sha256 }) => (now.get(path) === sha256 ? [] : path));
}

/** Reasons to ask even where the flow has no `confirm`. `--yes` covers them. */
export function doubtsOf({ ranked }: Standing, words: Wording): string[] {
  return ranked.flatMap(({ parameter: { name }, candidates: [winner, ...others] }) => {
    if (winner?.via === 'model') return [words.readByModel(name)];
    if (winner?.inherited) return [words.inherited(name)];
    const earlier = others.find(({ source, fault }) => source === 'history' && !fault);
    if (winner?.via !== 'upload' || !earlier || String(earlier.value) === String(winner.value)) return [];
    const sameName = fileNameOf(winner.value) === fileNameOf(earlier.value);
    const shown = sameName ? String : fileNameOf;
    return [words.displaced(shown(winner.value), shown(earlier.value))];
  });
}

/** What looks like a slip of the keyboard. It is always asked about, `--yes` or not. */
export function typosIn(standings: readonly Standing[], undeclared: readonly string[], words: Wording): string[] {
  const ranked = standings.flatMap((standing) => standing.ranked);
  const declared = ranked.map(({ parameter }) => parameter.name);
  const cutShort = ranked.flatMap(({ parameter, candidates: [winner] }) => {
    return winner?.trailing && !winner.inherited
      ? [words.trailing(parameter.name, String(winner.value), winner.trailing)]
      : [];
  });
  return [...new Set([...undeclared.map((name) => words.undeclared(name, nearest(name, declared))), ...cutShort])];
}

export const paragraphs = (...blocks: (readonly string[])[]): string =>
  blocks
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join('\n'))
    .join('\n\n');

export function knownLines({ run, params }: Pick<Standing, 'run' | 'params'>, words: Wording): string[] {
  const lines = Object.entries(params).map(
    ([name, { value, source }]) => `  ${name} = ${value} (${words.source[source]})`,
  );
  return lines.length > 0 ? [words.known(run.skill.name), ...lines] : [];
}

function missingLines({ run, ranked, missing }: Standing, words: Wording): string[] {
  const lines = ranked
    .filter(({ parameter }) => missing.includes(parameter.name))
    .map(({ parameter, candidates: [wrong] }) => {
      const about = parameter.description || parameter.choices.join(', ') || parameter.type;
      return `  ${parameter.name}: ${wrong?.fault ? words.fault(wrong.fault, String(wrong.value), parameter) : about}`;
    });
  return lines.length > 0 ? [words.missing(run.skill.name), ...lines] : [];
}

export function collectQuestion(
  id: string,
  standings: readonly Standing[],
  remarks: readonly string[],
  words: Wording,
): Question {
  const missing = [...new Set(standings.flatMap((standing) => standing.missing))];
  const lists = standings.map((standing) => [...knownLines(standing, words), ...missingLines(standing, words)]);
  const request =
    missing.length > 0 ? words.howToGive(missing.map((name) => `${name}=…`).join(' ')) : words.whatToChange;
  return { id, kind: 'collect', text: paragraphs(remarks, ...lists, [request]), missing };
}

function confirmText({ run: { skill }, params }: Standing, { oneSecond }: Rules): string[] {
  if (skill.flow?.confirm == null) return [];
  const { confirm, estimate } = skill.flow;
  const template = oneSecond && estimate === 1 ? confirm.replace(/(?<=\{estimate\}\s+second)s\b/g, '') : confirm;
  return [filledIn(template, { skill, params })];
}

/** A question or a lock's name, with each `{name}` replaced. */
export function filledIn(template: string, { skill: { flow }, params }: Pick<Run, 'skill' | 'params'>): string {
  const filled = template.replace(/\{([^{}\s]+)\}/g, (placeholder, name: string) => {
    if (flow?.params.some((parameter) => parameter.name === name)) return String(params[name]?.value ?? '');
    return name === 'estimate' ? String(flow?.estimate ?? '?') : placeholder;
  });
  return filled.trim();
}

export function confirmQuestion(
  id: string,
  standings: readonly Standing[],
  remarks: readonly string[],
  words: Wording,
  rules: Rules,
): Question {
  const lists = standings.map((standing) => knownLines(standing, words));
  const text = paragraphs(
    [...new Set(remarks)],
    standings.flatMap((one) => confirmText(one, rules)),
    ...lists,
    [words.howToConfirm],
  );
  return {
    id,
    kind: 'confirm',
    text,
    params: Object.fromEntries(standings.flatMap(({ params }) => Object.entries(params))),
  };
}
