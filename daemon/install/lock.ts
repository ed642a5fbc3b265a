// What is installed, and where. The format is that of `npx skills`, which keeps an entry's other fields, as this does.
import { existsSync, lstatSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import * as z from 'zod/mini';
import { refusal } from '../../shared/errors.ts';
import type { SkillChange } from '../../shared/protocol/views.ts';
import { type Caller, userHome } from '../caller.ts';
import { realPath } from '../files/real-path.ts';
import { readJsonFile } from '../project/read-file.ts';
import { foldersUpToRoot, projectRoot } from '../project/root.ts';
import { type File, folderTree, hashOf, isUnder, NOT_HASHED, readFiles } from './tree.ts';

const text = z.optional(z.string());

const LockEntry = z.looseObject({
  source: z.string(),
  sourceUrl: text,
  ref: text,
  sourceType: z.string(),
  skillPath: text,
  /** The folder of the plugin's marketplace, or else its own. */
  pluginPath: text,
  computedHash: z.string(),
  commit: text,
});
export type LockEntry = z.infer<typeof LockEntry>;

const Lock = z.looseObject({ version: z.literal(1), skills: z.record(z.string(), LockEntry) });
export type Lock = z.infer<typeof Lock>;

export type Kind = SkillChange['kind'];

/** `root` has the `.agents` folder. */
export type Target = { scope: 'project' | 'user'; root: string; lock: string };

const LOCK_FILE = 'skills-lock.json';
/** `npx skills` drops any list but `skills`, so plugins are in that one too. */
const PLUGIN = 'plugin:';

export function targetOf({ cwd, env }: Caller, user = false): Target {
  const home = realPath(userHome(env));
  const root = foldersUpToRoot(cwd).find((folder) => existsSync(join(folder, LOCK_FILE))) ?? projectRoot(cwd);
  if (user || root === home) return { scope: 'user', root: home, lock: join(home, '.agents', LOCK_FILE) };
  return { scope: 'project', root, lock: join(root, LOCK_FILE) };
}

export async function readLock({ scope, lock }: Target): Promise<Lock> {
  if (scope === 'project' && realPath(lock) !== lock) throw refusal(`${lock} is a link. Put a file in its place.`);
  const json = await readJsonFile(lock, []);
  if (json === undefined) return { version: 1, skills: {} };
  const { data, error } = Lock.safeParse(json);
  if (data) return data;
  if (JSON.stringify(json) === '{}') throw refusal(`${lock} is empty. Restore or remove the file.`);
  const key = error.issues[0]?.path.join('.');
  const problem =
    key === 'version' ? 'its version is not 1' : `${key || 'its content'} is missing or of the wrong type`;
  throw refusal(`${lock}: ${problem}. Fix or remove the file.`);
}

export function lockText(lock: Lock): string {
  const skills = Object.entries(lock.skills).sort(([a], [b]) => (a < b ? -1 : 1));
  return `${JSON.stringify({ ...lock, skills: Object.fromEntries(skills) }, null, 2)}\n`;
}

/** One safe part of a path, and for an ASCII name the one that `npx skills` makes. */
export const folderName = (name: string): string =>
  name
    .normalize()
    .toLowerCase()
    .replace(/[^\p{L}\p{N}._]+/gu, '-')
    .slice(0, 200)
    .replace(/^[.-]+|[.-]+$/g, '') || 'unnamed-skill';

/** `npx skills` finds a skill in its source by the key, so that is the name as written, where it is a plain one. */
export const keyOf = (kind: Kind, name: string): string =>
  kind === 'plugin' ? PLUGIN + folderName(name) : /^[a-z\d][\w .-]*$/i.test(name) ? name : folderName(name);

export type Locked = { key: string; kind: Kind; name: string; entry: LockEntry };

export const lockedIn = (lock: Lock): Locked[] =>
  Object.entries(lock.skills).map(([key, entry]) =>
    entry.pluginPath === undefined
      ? { key, kind: 'skill', name: folderName(key), entry }
      : { key, kind: 'plugin', name: folderName(key.replace(PLUGIN, '')), entry },
  );

/** A cloned project chooses its own links, so one is followed only to another such folder of the project. */
export function folderOf({ scope, root }: Target, { kind, name }: Pick<Locked, 'kind' | 'name'>): string {
  const parent = join(root, '.agents', `${kind}s`);
  const real = realPath(parent);
  if (scope === 'user' || (isUnder(dirname(real), root) && basename(real) === basename(parent)))
    return join(real, name);
  throw refusal(`${parent} leads to ${real}, by a link. Put a folder in the link's place.`);
}

/** `hash` is null where it has what no install writes, such as a link. */
export type Installed = { files: File[]; hash: string | null };

export async function readInstalled(folder: string, signal: AbortSignal): Promise<Installed | undefined> {
  const stats = lstatSync(folder, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats && { files: [], hash: null };
  const tree = await folderTree(folder, signal);
  const files = await readFiles(tree, tree.entries);
  return { files, hash: tree.entries.some(({ unfit }) => unfit && unfit !== NOT_HASHED) ? null : hashOf(files) };
}

/** Where the skill or plugin that holds this real path was installed from. */
export async function lockedSource(path: string, caller: Caller): Promise<string | null> {
  for (const target of [targetOf(caller), targetOf(caller, true)]) {
    const { entry } = lockedIn(await readLock(target)).find((one) => isUnder(path, folderOf(target, one))) ?? {};
    if (entry) return entry.commit ? `${entry.source} at ${entry.commit.slice(0, 12)}` : entry.source;
  }
  return null;
}
