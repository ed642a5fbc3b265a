// A rerun's skill folder, as the record has it.
import { copyFile, mkdir, writeFile } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { refusal } from '../../../shared/errors.ts';
import type { KeptFile, Skill } from '../../../shared/events/skill.ts';
import type { HashedFile } from '../../../shared/events/values.ts';
import { folderOf } from '../../core/expansion/values.ts';
import type { BlobCache } from '../../files/blob-cache.ts';
import { listSkillFiles } from '../../skills/load.ts';
import { isInside } from '../../tools/locate.ts';

/** Whether it has a way to its folder that no copy can take over: a path in its own text, or its plugin's root. */
function namesItsFolder({ body, flow, hooks, path, origin = path }: Skill): boolean {
  const text = JSON.stringify([
    body,
    flow?.steps,
    flow?.on_failure,
    hooks?.map(({ source: _file, root: _folder, ...hook }) => hook),
  ]);
  const named = text.matchAll(/skills\/(?:[\w.-]+\/)?[\w.-]+/g);
  return [...named].some(([found]) => found.split('/').includes(basename(dirname(origin)), 1));
}

/** A file that was masked or redacted is no longer what ran. */
const keptAs = ({ kept }: Skill, { path, sha256 }: HashedFile): KeptFile | undefined =>
  kept?.find((one) => one.path === path && one.blob === sha256);

export type Comparison = {
  /** The folder of the skill of that name that is installed now, and its files. */
  today: { folder: string; files: HashedFile[] } | null;
  /** Whether the record has a folder to give in place of today's. */
  needsCopy: boolean;
  /** The files that differ, and would be today's, or missing, even so. */
  unpinned: string[];
};

/** `installed` is the path of today's skill. No other folder is read, since a record may name any. */
export async function compareFiles(skill: Skill, installed: string | undefined): Promise<Comparison> {
  const today = installed === undefined ? null : { folder: dirname(installed), files: await listSkillFiles(installed) };
  const now = new Map(today?.files.map(({ path, sha256 }) => [path, sha256]));
  const differing = skill.files.filter(({ path, sha256 }) => now.get(path) !== sha256);
  const isAsItWas = installed === skill.path && differing.length === 0 && now.size === skill.files.length;
  const needsCopy = skill.origin !== undefined || (skill.kept !== undefined && !isAsItWas);
  const canBeCopied = needsCopy && !namesItsFolder(skill);
  const unpinned = differing.filter((file) => !(canBeCopied && keptAs(skill, file))).map(({ path }) => path);
  return { today, needsCopy, unpinned };
}

/** Writes the copy, and returns the skill that lies there. */
export async function copySkill(skill: Skill, { today }: Comparison, folder: string, blobs: BlobCache): Promise<Skill> {
  const place = async (name: string): Promise<string> => {
    const path = resolve(folder, name);
    if (path === folder || !isInside(path, folder))
      throw refusal(`the record names a file outside its skill's folder: ${name}. Use --current-skills.`);
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    return path;
  };
  const path = await place('SKILL.md');
  await writeFile(path, await blobs.read(skill.blob));
  for (const file of skill.files) {
    const [kept, to] = [keptAs(skill, file), await place(file.path)];
    if (kept) await writeFile(to, await blobs.read(kept.blob), { mode: kept.executable ? 0o700 : 0o600 });
    else if (today?.files.some((one) => one.path === file.path)) await copyFile(join(today.folder, file.path), to);
  }
  const before = folderOf(skill);
  return {
    ...skill,
    path,
    origin: skill.origin ?? skill.path,
    allowed_tools: skill.allowed_tools.map((rule) => rule.replaceAll(`${before}/`, () => `${folder}/`)),
    ...(skill.hooks && { hooks: skill.hooks.map((hook) => (hook.root === before ? { ...hook, root: folder } : hook)) }),
  };
}
