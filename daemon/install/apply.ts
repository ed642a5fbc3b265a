import { randomUUID } from 'node:crypto';
import { mkdirSync, renameSync } from 'node:fs';
import { cp, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { failure, messageOf, refusal } from '../../shared/errors.ts';
import { withUmask } from '../files/conditions.ts';
import { inSlices } from '../files/pace.ts';
import { realPath } from '../files/real-path.ts';
import { replaceFile } from '../files/replace-file.ts';
import { folderOf, type Lock, lockText, readInstalled, readLock } from './lock.ts';
import type { Installer } from './offers.ts';
import type { Plan } from './plan.ts';
import { writeFiles } from './tree.ts';

/** The lock with the changes made. Whatever else has been installed since the plan was shown stays in it. */
async function nextLock({ target, lock, changes }: Plan, { signal }: Installer): Promise<Lock> {
  const now = await readLock(target);
  const skills = new Map(Object.entries(now.skills));
  for (const { view, key, next, seen } of changes) {
    const installed = await readInstalled(folderOf(target, view), signal);
    const isSameEntry = JSON.stringify(now.skills[key]) === JSON.stringify(lock.skills[key]);
    if (!isSameEntry || installed?.hash !== seen || folderOf(target, view) !== view.path)
      throw refusal(`${view.name} has changed since it was shown, so nothing was done. Run the command again.`);
    if (next) skills.set(key, next.entry);
    else skills.delete(key);
  }
  return { ...now, skills: Object.fromEntries(skills) };
}

/** All of the changes or none. Returns the copies that were kept of edited folders. */
export async function applyPlan(plan: Plan, installer: Installer): Promise<string[]> {
  const { home, conditions, signal } = installer;
  const lock = await nextLock(plan, installer);
  const id = randomUUID().slice(0, 8);
  // On the same disk, and where no search for skills or plugins finds it.
  const scratchFor = (path: string): string => join(dirname(path), '..', `.annal-${id}`);
  const moves: [from: string, to: string][] = [];
  const made: typeof moves = [];
  const kept: string[] = [];
  try {
    for (const [at, { view, next, seen, isEdited }] of plan.changes.entries()) {
      const { path } = view;
      const scratch = scratchFor(path);
      for (const folder of [dirname(path), scratch])
        withUmask(conditions, () => mkdirSync(folder, { recursive: true }));
      if (isEdited) {
        const copy = join(home, 'replaced', `${view.kind}-${basename(path)}-${id}`);
        await cp(path, copy, { recursive: true, verbatimSymlinks: true });
        kept.push(copy);
      }
      if (seen !== undefined) moves.push([path, join(scratch, `old-${at}`)]);
      if (!next) continue;
      await inSlices(writeFiles(join(scratch, `new-${at}`), next.files, conditions), signal);
      moves.push([join(scratch, `new-${at}`), path]);
    }
    for (const [from, to] of moves) {
      renameSync(from, to);
      made.unshift([from, to]);
    }
    await replaceFile(realPath(plan.target.lock), () => [Buffer.from(lockText(lock))], conditions);
  } catch (error) {
    // If this fails too, the scratch folder stays, with the old files in it.
    for (const [from, to] of made) renameSync(to, from);
    await clear();
    throw failure(`nothing was changed: ${messageOf(error)}`);
  }
  await clear();
  return kept;

  async function clear(): Promise<void> {
    await Promise.allSettled(
      plan.changes.map(({ view }) => rm(scratchFor(view.path), { recursive: true, force: true })),
    );
  }
}
