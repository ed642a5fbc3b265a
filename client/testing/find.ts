// From the arguments of `annal test` to its cases, each read and checked before any runs.
import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import * as z from 'zod';
import { refusal } from '../../shared/errors.ts';
import { clip } from '../../shared/escape.ts';
import type { LocatedSkill } from '../../shared/protocol/views.ts';
import { flagObject } from '../cli/arguments/files.ts';
import type { Client } from '../connection/client.ts';
import { type Case, type CaseFile, isInside, readCaseFile } from './case.ts';
import { about, grantAmong } from './flags.ts';

const CASE_FILE = /\.ya?ml$/i;
const EVALS = 'evals/evals.json';

export const shown = (path: string): string => (isInside(relative('.', path)) ? relative('.', path) : path);
const isKind = (kind: 'isFile' | 'isDirectory', path: string): boolean => existsSync(path) && statSync(path)[kind]();

export const needsTrust = (what: string): Error =>
  refusal(
    `${what} needs a trusted project, since a case's commands really run. Read the case, then run "annal trust".`,
  );

/** What a case copies in. Until its project is trusted, that must be the skill's own. */
function source(path: string, kind: 'isFile' | 'isDirectory', home: string, trusted: boolean): string {
  if (!isKind(kind, path)) throw refusal(`there is no ${kind === 'isFile' ? 'file' : 'folder'} ${shown(path)}.`);
  const real = realpathSync(path);
  if (!trusted && !isInside(relative(realpathSync(home), real))) throw needsTrust(`copying ${real}`);
  return real;
}

function caseOf(file: string, read: CaseFile, skill: LocatedSkill): Case {
  const { fixtures, files, flags, turns } = read;
  const grant = [flags, ...turns.map((turn) => turn.flags)].map(grantAmong).find(Boolean);
  if (grant && !skill.trusted) throw needsTrust(clip(grant));
  const home = read.skill === undefined ? dirname(dirname(file)) : dirname(file);
  const from = fixtures && source(resolve(realpathSync(dirname(file)), fixtures), 'isDirectory', home, skill.trusted);
  const name = basename(file).replace(CASE_FILE, '');
  return { name, file, skill, files, flags, turns, copies: from ? [{ from, to: '.' }] : [] };
}

/** A case belongs to the skill that it names, or else to the one whose `tests` folder it is in. */
async function readCase(client: Client, path: string, holder?: LocatedSkill): Promise<Case> {
  const file = shown(path);
  const read = await readCaseFile(file);
  return about(file, async () => {
    if (holder && read.skill === undefined) return caseOf(file, read, holder);
    const beside = join(dirname(dirname(path)), 'SKILL.md');
    if (read.skill === undefined && !existsSync(beside))
      throw refusal("it is in no skill's tests folder. Move it there, or add skill: NAME.");
    const [skill, other] = await client.request('skills.locate', { path: read.skill ?? beside, from: path });
    if (!skill || other) throw refusal('"skill" must name one skill.');
    return caseOf(file, read, skill);
  });
}

const Prose = z.array(
  z.union(
    [
      z.string(),
      z.object({ text: z.string() }).transform(({ text }) => text),
      z.object({ description: z.string() }).transform(({ description }) => description),
    ],
    { error: 'give a text, or an object with a "text"' },
  ),
);
const Evals = z.object({
  evals: z.array(
    z.object({
      id: z.union([z.string(), z.number()]).optional(),
      prompt: z.string(),
      expected_output: z.string().optional(),
      files: z.array(z.string().refine(isInside, "must be a path within the skill's folder")).default([]),
      // Published skills use either name.
      expectations: Prose.default([]),
      assertions: Prose.default([]),
    }),
  ),
});

async function readEvals(skill: LocatedSkill, folder: string, flags: string[]): Promise<Case[]> {
  const file = shown(join(folder, EVALS));
  const { data, error } = Evals.safeParse(await flagObject(file, resolve(file)));
  return about(file, () => {
    if (!data) throw refusal(`${error.issues[0]?.path.join('.')}: ${error.issues[0]?.message}.`);
    const names = data.evals.map(({ id }, index) => `eval ${id ?? index + 1}`);
    return data.evals.map(({ prompt, expected_output: output, files, expectations, assertions }, index) => {
      const name = names[index] ?? '';
      if (names.indexOf(name) < index) throw refusal(`${clip(name)} is there twice. Give each an id of its own.`);
      const listed = [...expectations, ...assertions];
      if (listed.length === 0 && !output) throw refusal(`${name} expects nothing. Give it expectations.`);
      const copies = files.map((to) => ({ to, from: source(join(folder, to), 'isFile', folder, skill.trusted) }));
      const say = prompt.split(/\s/, 1)[0] === `/${skill.name}` ? prompt : `/${skill.name} ${prompt}`;
      const turn = { say, line: 1, flags: files.map((path) => `--file=${path}`), expect: {} };
      const own = ['--yes', ...(skill.trusted ? ['--permission-mode=acceptEdits'] : []), ...flags];
      const judged = listed.length > 0 || !output ? listed : [output];
      return { name, file, skill, files: {}, flags: own, turns: [turn], copies, judged };
    });
  });
}

const caseFilesIn = (folder: string): string[] =>
  (isKind('isDirectory', folder) ? readdirSync(folder) : [])
    .filter((name) => CASE_FILE.test(name) && !name.startsWith('.'))
    .sort()
    .map((name) => join(folder, name));

/** `evalFlags` is null where no live model is to answer, and evals are then left out. */
export async function findCases(client: Client, args: string[], evalFlags: string[] | null): Promise<Case[]> {
  const cases: Case[] = [];
  let hasEvals = false;
  for (const arg of args.length > 0 ? args : [undefined]) {
    const isLoose = arg !== undefined && basename(resolve(arg)) === 'tests' && isKind('isDirectory', arg);
    if (arg !== undefined && (isLoose || CASE_FILE.test(arg))) {
      for (const path of isLoose ? caseFilesIn(arg) : [arg]) cases.push(await readCase(client, resolve(path)));
      continue;
    }
    for (const skill of await client.request('skills.locate', { path: arg })) {
      const folder = skill.folder && dirname(skill.path);
      if (!folder) continue;
      for (const path of caseFilesIn(join(folder, 'tests'))) cases.push(await readCase(client, path, skill));
      if (!existsSync(join(folder, EVALS))) continue;
      hasEvals = true;
      if (evalFlags) cases.push(...(await readEvals(skill, folder, evalFlags)));
    }
  }
  if (cases.length > 0) return [...new Map(cases.map((one) => [`${one.file} ${one.name}`, one])).values()];
  const way = hasEvals && !evalFlags ? `Its ${EVALS} needs --model.` : 'Write one, or run annal test --record RUN.';
  throw refusal(`there is no case in the tests folder of ${args.join(' or ') || "this project's skills"}. ${way}`);
}
