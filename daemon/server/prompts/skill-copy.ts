// A rerun's skill folder, as the record has it.
import { existsSync, statSync } from 'node:fs';
import { mkdir, readdir, symlink, writeFile } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { refusal } from '../../../shared/errors.ts';
import type { KeptFile, Skill } from '../../../shared/events/skill.ts';
import type { HashedFile } from '../../../shared/events/values.ts';
import { folderOf } from '../../core/expansion/values.ts';
import type { BlobCache } from '../../files/blob-cache.ts';
import { isInside, realPath } from '../../files/real-path.ts';
import { isExecutable } from '../../skills/keep.ts';
import { listSkillFiles } from '../../skills/load.ts';
import { isSkillFile } from '../../skills/walk.ts';

/** Whether `text` has a way to the skill's own folder that no copy can take over: its path, or its plugin's root. */
function namesFolder(text: string, { path, origin = path, plugin }: Skill): boolean {
  const folder = dirname(origin);
  const ways = [
    folder.split('/').slice(-2).join('/'),
    ...(plugin ? [join('CLAUDE_PLUGIN_ROOT', relative(plugin.root, folder))] : []),
  ];
  const bare = text.replace(/["'}]/g, '');
  return ways.some((way) => bare.split(way).some((after, at) => at > 0 && !/^[\w-]/.test(after)));
}

/** Whether its own text names its folder, or what lies around that. */
function isTiedToItsPlace(skill: Skill): boolean {
  const { body, flow, hooks } = skill;
  const commands = hooks?.map(({ source: _file, root: _folder, ...hook }) => hook);
  const text = JSON.stringify([body, flow?.steps, flow?.on_failure, commands]).replace(/\\./g, (escaped) =>
    escaped === '\\"' ? '' : ' ',
  );
  return /CLAUDE_SKILL_DIR\}?\/\.\./.test(text) || namesFolder(text, skill);
}

/** A file that was masked or redacted is no longer what ran. */
const keptAs = ({ kept }: Skill, { path, sha256 }: HashedFile): KeptFile | undefined =>
  kept?.find((one) => one.path === path && one.blob === sha256);

type Folder = { folder: string; files: HashedFile[] };

type Comparison = {
  /** The folder of the skill of that name that is installed now, and its files. */
  today: Folder | null;
  /** Whether those are the recorded files, and no others. */
  isSame: boolean;
  /** Whether the record has a folder to give in place of today's. */
  needsCopy: boolean;
  /** The files that differ, and would be today's, or missing, even so. */
  unpinned: string[];
};

/** `installed` is the path of today's skill. No other folder is read, since a record may name any. */
export async function compareFiles(skill: Skill, installed: string | undefined): Promise<Comparison> {
  const hasFolder = installed !== undefined && isSkillFile(basename(installed));
  const today = hasFolder ? { folder: dirname(installed), files: await listSkillFiles(installed) } : null;
  const now = new Map(today?.files.map(({ path, sha256 }) => [path, sha256]));
  const isThere = (file: HashedFile): boolean =>
    today !== null &&
    now.get(file.path) === file.sha256 &&
    (!keptAs(skill, file)?.executable || isExecutable(statSync(join(today.folder, file.path))));
  const differing = skill.files.filter((file) => !isThere(file));
  const isSame = differing.length === 0 && now.size === skill.files.length;
  const isTied = isTiedToItsPlace(skill);
  const staysInPlace = installed === skill.path && (isSame || isTied);
  const needsCopy = skill.origin !== undefined || (skill.kept !== undefined && !staysInPlace);
  const unpinned = differing.filter((file) => isTied || !keptAs(skill, file)).map(({ path }) => path);
  return { today, isSame, needsCopy, unpinned };
}

/**
 * Links what the record does not hold, such as `node_modules`, to today's, less the files that were added since.
 * A link, unlike a copy, is still under the rules that guard the file.
 */
async function linkTheRest(skill: Skill, today: Folder, copy: string): Promise<void> {
  const recorded = new Set(skill.files.map(({ path }) => path));
  const listed = today.files.map(({ path }) => path);
  const realFolder = realPath(today.folder);
  const entriesOf = (name: string) => readdir(join(today.folder, name), { withFileTypes: true }).catch(() => []);
  const isUnlistedTree = async (name: string): Promise<boolean> =>
    !listed.some((path) => path.startsWith(`${name}/`)) && (await entriesOf(name)).some((one) => !one.isSymbolicLink());
  const fill = async (below: string): Promise<void> => {
    for (const entry of await entriesOf(below)) {
      const name = join(below, entry.name);
      const [from, to] = [join(today.folder, name), join(copy, name)];
      if (isSkillFile(name) || (listed.includes(name) && !recorded.has(name))) continue;
      if (existsSync(to)) {
        if (statSync(to).isDirectory()) await fill(name);
      } else if (entry.isDirectory() && !(await isUnlistedTree(name))) {
        await mkdir(to);
        await fill(name);
      } else {
        const real = realPath(from);
        const leadsWithin = entry.isSymbolicLink() && isInside(real, realFolder);
        await symlink(leadsWithin ? join(copy, relative(realFolder, real)) : from, to);
      }
    }
  };
  await fill('');
}

/** Writes the copy. Gives the skill that lies there, and those of its files that still name the folder it came from. */
export async function copySkill(
  skill: Skill,
  { today }: Comparison,
  folder: string,
  blobs: BlobCache,
): Promise<{ copy: Skill; leadingBack: string[] }> {
  const write = async ({ path: name, blob, executable }: KeptFile): Promise<Buffer> => {
    const path = resolve(folder, name);
    if (path === folder || !isInside(path, folder))
      throw refusal(`the record names a file outside its skill's folder: ${name}. Use --current-skills.`);
    const bytes = await blobs.read(blob);
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    await writeFile(path, bytes, { mode: executable ? 0o700 : 0o600 });
    return bytes;
  };
  await write({ path: 'SKILL.md', blob: skill.blob });
  const leadingBack: string[] = [];
  for (const kept of skill.files.flatMap((file) => keptAs(skill, file) ?? []))
    if (namesFolder((await write(kept)).toString(), skill)) leadingBack.push(kept.path);
  // Last, so that nothing is written through a link.
  if (today) await linkTheRest(skill, today, folder);
  const before = folderOf(skill);
  const copy = {
    ...skill,
    path: join(folder, 'SKILL.md'),
    origin: skill.origin ?? skill.path,
    allowed_tools: skill.allowed_tools.map((rule) => rule.replaceAll(`${before}/`, () => `${folder}/`)),
    ...(skill.hooks && { hooks: skill.hooks.map((hook) => (hook.root === before ? { ...hook, root: folder } : hook)) }),
  };
  return { copy, leadingBack };
}
