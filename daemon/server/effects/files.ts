import { mkdir, readdir, readlink, rename, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { Fact } from '../../../shared/events/index.ts';
import type { ChangedFile, FileFact } from '../../../shared/events/run.ts';
import type { KeptFile } from '../../../shared/events/skill.ts';
import type { HashedFile } from '../../../shared/events/values.ts';
import { KEPT_CHANGE_BYTES } from '../../../shared/limits.ts';
import { filesGiven } from '../../../shared/runs.ts';
import { policyOf } from '../../core/calls/policy.ts';
import { folderOf } from '../../core/expansion/values.ts';
import { watchedFiles } from '../../core/flow/run.ts';
import { isReadDenied } from '../../core/permissions/judge.ts';
import { setupOf } from '../../core/session.ts';
import type { EffectOf } from '../../core/step.ts';
import { hashFile, sha256 } from '../../files/hash.ts';
import { asideFolder, outputsFolder, workFolder } from '../../files/home-folders.ts';
import { expandHome } from '../../files/real-path.ts';
import { keepFiles } from '../../skills/keep.ts';
import { listSkillFiles } from '../../skills/load.ts';
import { type EffectContext, heldBy } from './context.ts';

async function hashed(path: string): Promise<HashedFile | null> {
  const sha256 = await hashFile(path).catch(() => null);
  return sha256 === null ? null : { path, sha256 };
}

/** A relative path is tried in the session's directory, and then in the client's. */
export async function inspectFiles({ paths }: EffectOf<'inspect_files'>, context: EffectContext): Promise<Fact[]> {
  const { cwd, folders } = setupOf(context.state);
  const files: FileFact[] = [];
  for (const typed of paths) {
    const places = [cwd, heldBy(context).sender.cwd].map((base) => resolve(base, expandHome(typed, folders.home)));
    const fact: FileFact = { typed, file: null };
    for (const place of new Set(places)) {
      fact.file ??= await hashed(place);
      if (!fact.file && (await stat(place).catch(() => null))?.isDirectory()) fact.directory ??= place;
    }
    files.push(fact);
  }
  return [{ type: 'files.inspected', actor: 'daemon', data: { files } }];
}

/** Without a client, it is not known what must be masked. */
async function keepChanges(
  folder: string,
  files: HashedFile[],
  { state, held, blobs }: EffectContext,
): Promise<KeptFile[]> {
  const bounds = { bytes: KEPT_CHANGE_BYTES, isDenied: (path: string) => isReadDenied(path, policyOf(state)) };
  return held ? keepFiles(folder, files, bounds, { blobs, masker: held.sender.masker }) : [];
}

/** What differs, in the files of each executing run, from when they were last looked at. `all` leaves none out. */
export async function changedFiles(context: EffectContext, all = false): Promise<Fact[]> {
  const { flow } = context.state;
  const facts: Fact[] = [];
  for (const run of flow.runs.filter(({ stage }) => stage === 'executing')) {
    const known = new Map(watchedFiles(run).map(({ path, sha256 }) => [path, sha256]));
    const listed = await listSkillFiles(run.skill.path);
    const now = new Map(listed.map(({ path, sha256 }) => [`${folderOf(run.skill)}/${path}`, sha256]));
    const files: ChangedFile[] = [];
    // A file parameter that has changed once may never stop, as a log does not.
    const isLive = (path: string): boolean =>
      run.changed.some((file) => file.path === path) && filesGiven(run.params).some((file) => file.path === path);
    for (const path of new Set([...known.keys(), ...now.keys()])) {
      if (!all && isLive(path)) continue;
      const sha256 = now.get(path) ?? (await hashed(path))?.sha256;
      if (sha256 !== known.get(path)) files.push({ path, sha256: sha256 ?? null });
    }
    if (files.length === 0) continue;
    const edited = listed.filter(({ path, sha256 }) => known.get(`${folderOf(run.skill)}/${path}`) !== sha256);
    const kept = await keepChanges(folderOf(run.skill), edited, context);
    facts.push({
      type: 'run.files_changed',
      actor: 'daemon',
      data: { run: run.id, files, ...(kept.length > 0 && { kept }) },
    });
  }
  return facts;
}

/** A link stands for the file that it leads to, or else for where it points. */
const hashedLink = async (path: string): Promise<HashedFile> =>
  (await hashed(path)) ?? { path, sha256: sha256(await readlink(path).catch(() => '')) };

async function filesUnder(folder: string, withLinks: boolean): Promise<HashedFile[]> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
  const files: HashedFile[] = [];
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const path = join(folder, entry.name);
    const file = entry.isFile() && (await hashed(path));
    if (file) files.push(file);
    if (withLinks && entry.isSymbolicLink()) files.push(await hashedLink(path));
    if (entry.isDirectory()) for (const inner of await filesUnder(path, withLinks)) files.push(inner);
  }
  return files;
}

export async function inspectOutputs(
  { invocations, withSources }: EffectOf<'inspect_outputs'>,
  context: EffectContext,
): Promise<Fact[]> {
  const { home, state } = context;
  const read = invocations.map(async (invocation) => ({
    invocation,
    files: await filesUnder(join(outputsFolder(home, state.id), invocation), withSources === true),
  }));
  const found: Fact = { type: 'outputs.inspected', actor: 'daemon', data: { folders: await Promise.all(read) } };
  return withSources ? [...(await changedFiles(context, true)), found] : [found];
}

export async function setWorkAside(_: EffectOf<'set_work_aside'>, { home, state }: EffectContext): Promise<Fact[]> {
  const [work, aside] = [workFolder(home, state.id), asideFolder(home, state.id)];
  const contents = await readdir(work).catch(() => []);
  if (contents.length === 0) return [{ type: 'work.set_aside', actor: 'daemon', data: { path: null } }];
  await mkdir(aside, { recursive: true, mode: 0o700 });
  const taken = (await readdir(aside)).map((name) => Number(name) || 0);
  const path = join(aside, String(Math.max(0, ...taken) + 1));
  await rename(work, path);
  await mkdir(work, { mode: 0o700 });
  return [{ type: 'work.set_aside', actor: 'daemon', data: { path } }];
}
