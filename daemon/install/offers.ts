// Finds the skills in a source, and takes their files.
import { basename, dirname, join } from 'node:path/posix';
import { refusal } from '../../shared/errors.ts';
import { SKILL_BYTES } from '../../shared/limits.ts';
import { nearest } from '../../shared/nearest.ts';
import { decodeText } from '../../shared/text.ts';
import type { Caller } from '../caller.ts';
import { pacer } from '../files/pace.ts';
import { parseDefinition } from '../skills/parse/definition.ts';
import { SkillFault } from '../skills/parse/fault.ts';
import { isSkillFile } from '../skills/walk.ts';
import { withRepository } from './git.ts';
import { folderName, type Kind, keyOf, type LockEntry } from './lock.ts';
import type { Source } from './source.ts';
import { type Entry, type File, folderTree, isUnder, readFiles, refuseLarge, type Tree } from './tree.ts';

/** `home` is ANNAL_HOME. */
export type Installer = Caller & { home: string };

/** A skill or plugin as its source has it. */
export type Offer = Pick<LockEntry, 'skillPath' | 'pluginPath' | 'commit'> & {
  kind: Kind;
  name: string;
  key: string;
  /** Where in its tree the files were. */
  folder: string;
  files: File[];
  notes: string[];
};

export async function withTree<T>(source: Source, installer: Installer, work: (tree: Tree) => Promise<T>): Promise<T> {
  if (source.type !== 'local') return withRepository(source, installer, work);
  return work(await folderTree(source.shown, installer.signal));
}

export function noSuch(kind: string, name: string, where: string, known: readonly string[]): Error {
  const near = nearest(name, known);
  const list = known.length > 0 ? ` It has: ${known.slice(0, 100).join(', ')}${known.length > 100 ? '…' : '.'}` : '';
  return refusal(`${where} has no ${kind} "${name}".${near ? ` Did you mean "${near}"?` : list}`);
}

const parentOf = (path: string): string => dirname(path).replace(/^\.$/, '');
export const nameOf = (folder: string, { shown }: Source): string => basename(folder || shown, '.git');

export async function take(
  tree: Tree,
  folder: string,
  entries: readonly Entry[],
): Promise<Pick<Offer, 'folder' | 'files' | 'notes' | 'commit'>> {
  const inner = (path: string): string => (folder ? path.slice(folder.length + 1) : path);
  const unfit = entries.filter(({ path, unfit }) => unfit && path !== join(folder, '.git'));
  const files = (await readFiles(tree, entries)).map((file) => ({ ...file, path: inner(file.path) }));
  const notes = new Set(unfit.map(({ path, unfit }) => `${inner(path)} is left out: it is ${unfit}.`));
  for (const { path, bytes } of files)
    if (bytes.toString('latin1', 0, 23) === 'version https://git-lfs')
      notes.add(`${path} is only a pointer: Git LFS is not run.`);
  return { folder, files, notes: [...notes], commit: tree.commit ?? undefined };
}

/** `path` is that of its SKILL.md. An `inner` one lies in another's folder. */
export type FoundSkill = { name: string; path: string; inner: boolean; broken: string | null };

function identify(bytes: Buffer | undefined, path: string): { name?: string | null; broken: string | null } {
  if (!bytes) return { broken: `${path} is over the limit of 1 MB.` };
  try {
    return { name: parseDefinition(decodeText(bytes)).name, broken: null };
  } catch (error) {
    if (error instanceof SkillFault) return { broken: error.describe(path) };
    throw error;
  }
}

/** The shallowest first, and of those the ones that are not hidden. */
export async function skillsIn(tree: Tree, source: Source): Promise<FoundSkill[]> {
  const rank = ({ path }: Entry): number => path.split('/').length + (path.startsWith('.') ? 0.5 : 0);
  const entries = tree.entries
    .filter(({ path, unfit }) => !unfit && isSkillFile(basename(path)) && isUnder(path, source.within))
    .sort((a, b) => rank(a) - rank(b) || (a.path < b.path ? -1 : 1));
  const small = entries.filter(({ size }) => size <= SKILL_BYTES);
  const contents = new Map((await readFiles(tree, small)).map(({ path, bytes }) => [path, bytes]));
  const skills = new Map<string, FoundSkill>();
  const pause = pacer();
  for (const { path } of entries) {
    const folder = parentOf(path);
    if (skills.has(folder)) continue;
    const { name, broken } = identify(contents.get(path), path);
    const inner = folder.split('/').some((_, depth, names) => skills.has(names.slice(0, depth).join('/')));
    skills.set(folder, { name: name ?? nameOf(folder, source), path, inner, broken });
    await pause();
  }
  return [...skills.values()];
}

/** By its name, or else its folder's. */
export function skillNamed(name: string, skills: readonly FoundSkill[], source: Source): FoundSkill {
  const fits = (other: string): boolean => folderName(other) === folderName(name);
  const skill = skills.find((skill) => fits(skill.name)) ?? skills.find(({ path }) => fits(basename(dirname(path))));
  if (skill) return skill;
  throw noSuch('skill', name, source.shown, [...new Set(skills.map(({ name }) => folderName(name)))]);
}

export async function takeSkills(tree: Tree, skills: readonly FoundSkill[]): Promise<Offer[]> {
  const entriesOf = (path: string): Entry[] => {
    const folder = parentOf(path);
    return tree.entries.filter((entry) => isUnder(entry.path, folder));
  };
  const chosen = skills.map((skill) => ({ ...skill, entries: entriesOf(skill.path) }));
  refuseLarge(chosen.flatMap(({ entries }) => entries.filter(({ unfit }) => !unfit)));
  const offers: Offer[] = [];
  for (const { name, path, broken, entries } of chosen) {
    if (broken) throw refusal(`the skill is broken. ${broken}`);
    const taken = await take(tree, parentOf(path), entries);
    offers.push({ kind: 'skill', name: folderName(name), key: keyOf('skill', name), skillPath: path, ...taken });
  }
  return offers;
}
