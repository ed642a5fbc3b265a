import type { Given } from '../../../shared/events/run.ts';
import type { Parameter } from '../../../shared/events/skill.ts';
import { splitWords } from '../expansion/words.ts';
import { type Assignment, parseAssignments } from './assignments.ts';
import type { Run } from './run.ts';
import { type Checked, checkValue, type Files, findParameter, isPath, itemsOf } from './values.ts';

const MOST_WORDS_IN_A_PATH = 8;
const THOUSANDS = /^(?:[^\S\n]\d{3})+(?![\p{L}\d])/u;

type Stated = Omit<Given, 'seq' | 'via'>;

/** What a message states outright for a group of flows. */
export type Reading = {
  /** For each run, in the group's order. */
  stated: Stated[][];
  undeclared: string[];
  /** The values of each parameter that was given several different ones. */
  repeated: Map<string, string[]>;
  /** Whether words remain that only the model can read. */
  prose: boolean;
};

export const parametersOf = (run: Run): Parameter[] => run.skill.flow?.params ?? [];

const isNumeric = ({ type }: Parameter): boolean => type === 'number' || type === 'integer';
const hasWords = (text: string): boolean => /[\p{L}\p{N}]/u.test(text);

/** Chinese is written without spaces, so in `请用file=a.csv` the name is only the end of the word. */
function declaredAs(parameters: readonly Parameter[], name: string): { parameter: Parameter; lead: string } | null {
  const starts = [0, ...[...name.matchAll(/\p{sc=Han}/gu)].map((match) => match.index + match[0].length)];
  for (const start of starts) {
    const parameter = findParameter(parameters, name.slice(start));
    if (parameter) return { parameter, lead: name.slice(0, start) };
  }
  return null;
}

/** An unquoted path takes in as many of the following words as still name a file. */
function longestPath(
  parameter: Parameter,
  { value, after }: Assignment,
  files: Files,
): (Checked & { rest: string }) | undefined {
  const ends = [...after.matchAll(/[^\s,;，；]+/gu)]
    .slice(0, MOST_WORDS_IN_A_PATH)
    .map((word) => word.index + word[0].length);
  const longer = ends.map((end) => ({
    ...checkValue(parameter, value + after.slice(0, end), files),
    rest: after.slice(end),
  }));
  return longer.findLast(({ fault }) => !fault);
}

/** In `hosts=a, b` the space ends the value, but not the list. */
function withWholeList({ value, after, ...assignment }: Assignment): Assignment {
  const [more = ''] = (!assignment.quoted && /^(?:[,，、][^\S\n]*[^\s,，、]+)+/u.exec(after)) || [];
  return { ...assignment, value: value + more, after: after.slice(more.length) };
}

/** A list that is named twice has the items of both. */
function joinLists(stated: readonly Stated[]): Stated[] {
  const joined: Stated[] = [];
  for (const one of stated) {
    const first = Array.isArray(one.value) && joined.find(({ name }) => name === one.name);
    if (!first) joined.push({ ...one });
    else if (!first.fault) first.value = [...itemsOf(first.value), ...itemsOf(one.value)];
  }
  return joined;
}

function readAssignment(parameter: Parameter, given: Assignment, files: Files): { stated: Stated; rest: string } {
  const { name } = parameter;
  const assignment = parameter.list ? withWholeList(given) : given;
  const { value, quoted, after } = assignment;
  if (quoted || !value) return { stated: { name, ...checkValue(parameter, value, files) }, rest: after };
  if (parameter.type === 'string') {
    const trailing = hasWords(after) ? { trailing: after.replace(/^[\s,;，；、]+/u, '').trim() } : {};
    const checked = checkValue(parameter, value, files);
    return { stated: { name, ...checked, ...(parameter.pattern === undefined && trailing) }, rest: after };
  }
  // In `count=1 000` the space may part thousands, or a number from the next word.
  const [groups] = (isNumeric(parameter) && THOUSANDS.exec(after)) || [];
  if (groups) return { stated: { name, value: value + groups, fault: 'ambiguous' }, rest: after.slice(groups.length) };
  // A full-width comma between words closes a value although no space follows it.
  const [head = value, ...tail] = value.split(/[，；。](?!\d)/u);
  const whole = checkValue(parameter, value, files);
  const short = {
    ...(whole.fault ? checkValue(parameter, head, files) : whole),
    rest: whole.fault ? `${tail.join(' ')}${after}` : after,
  };
  const { rest, ...checked } = (isPath(parameter) && longestPath(parameter, assignment, files)) || short;
  return { stated: { name, ...checked }, rest };
}

function byPosition(run: Run, text: string, files: Files): Stated[] | null {
  const words = splitWords(text.trim());
  const parameters = run.skill.arguments.flatMap((name) => findParameter(parametersOf(run), name) ?? []);
  if (words.length === 0 || words.length !== parameters.length || words.length !== run.skill.arguments.length)
    return null;
  const stated = parameters.map((parameter, index) => ({
    name: parameter.name,
    ...checkValue(parameter, words[index] ?? '', files),
  }));
  if (run.resolvedIn === null || parameters.every(({ name }) => run.missing.includes(name))) return stated;
  // Words that merely number the same, such as "looks good", must not displace values already given.
  const meantAsValues = run.stage === 'collecting' || parameters.some(({ type }) => type !== 'string');
  return meantAsValues && stated.every(({ fault }) => !fault) ? stated : null;
}

/** A comma or a stray word between assignments also has a position. */
const isMeant = ({ value, fault }: Stated): boolean => !fault && hasWords(String(value));

function repeatsAmong(stated: readonly Stated[]): [string, string[]][] {
  return stated.flatMap(({ name }) => {
    const values = stated.filter((other) => other.name === name).map(({ value }) => String(value));
    return new Set(values).size > 1 ? [[name, values]] : [];
  });
}

export function readMessage(text: string, runs: readonly Run[], files: Files): Reading {
  const { before, assignments } = parseAssignments(text);
  const named = runs.map((): Stated[] => []);
  const undeclared: string[] = [];
  const leftOver = [before];
  for (const assignment of assignments) {
    const rests = runs.flatMap((run, index) => {
      const declared = declaredAs(parametersOf(run), assignment.name);
      if (!declared) return [];
      const { stated, rest } = readAssignment(declared.parameter, assignment, files);
      named[index]?.push(stated);
      return [`${declared.lead} ${rest}`];
    });
    if (rests.length === 0) undeclared.push(assignment.name);
    leftOver.push(rests.toSorted((a, b) => a.length - b.length)[0] ?? assignment.after);
  }

  const words = leftOver.join(' ');
  const byName = named.map(joinLists);
  const positional = runs.map((run) => byPosition(run, words, files));
  return {
    stated: byName.map((stated, index) => [...(positional[index] ?? []), ...stated]),
    undeclared,
    repeated: new Map(
      byName.flatMap((stated, index) => repeatsAmong([...(positional[index] ?? []).filter(isMeant), ...stated])),
    ),
    prose: hasWords(words) && positional.every((stated) => stated === null),
  };
}
