import type { Dirent, Stats } from 'node:fs';
import { basename } from 'node:path';
import type { Work } from '../files/pace.ts';
import { inside, type SkillPath, type Survey } from './survey.ts';

const isMarkdown = (path: string): boolean => /\.(?:md|markdown)$/i.test(path);

/** The folder that `child` is, or links to. */
function subfolder(disk: Survey, folder: SkillPath, child: Dirent): SkillPath | undefined {
  if (child.isDirectory()) return inside(folder, child.name);
  const target = child.isSymbolicLink() ? disk.follow(`${folder.path}/${child.name}`) : undefined;
  return target && disk.stats(target)?.isDirectory() ? target : undefined;
}

/** The regular file at `place`. A link is followed only to Markdown, so that a cloned one cannot send off a key file. */
export function regularFile(disk: Survey, place: SkillPath): { place: SkillPath; stats: Stats } | undefined {
  const stats = disk.stats(place);
  if (stats?.isFile()) return { place, stats };
  const target = stats?.isSymbolicLink() ? disk.follow(place.path) : undefined;
  return target && isMarkdown(target.real) ? regularFile(disk, target) : undefined;
}

/** A skill's file. `folder` is the real path of its folder; a command file has none of its own. */
export type Found = { name: string; place: SkillPath; stats: Stats; folder: string | null };

export type Reached = { folder: SkillPath; names: string[] };

const DEPTH = 4;
/** Bounds a walk that a link has led into some large tree. Skills' own folders do not count. */
const FOLDERS = 5000;

export const isSkillFile = (name: string): boolean => name.toLowerCase() === 'skill.md';

/** Visits folders level by level and each once, links after the rest. `enter` says whether to go into one. */
export function* walkFolders(
  disk: Survey,
  root: SkillPath,
  depth: number,
  enter: (reached: Reached) => Work<boolean>,
): Work<void> {
  const seen = new Set([root.real]);
  const queue: Reached[] = [{ folder: root, names: [] }];
  for (const parent of queue) {
    const children = disk
      .children(parent.folder)
      .sort((a, b) => Number(a.isSymbolicLink()) - Number(b.isSymbolicLink()));
    for (const child of children) {
      yield;
      const folder = subfolder(disk, parent.folder, child);
      if (!folder || seen.has(folder.real)) continue;
      seen.add(folder.real);
      const reached = { folder, names: [...parent.names, child.name] };
      if ((yield* enter(reached)) && reached.names.length < depth && queue.length < FOLDERS) queue.push(reached);
    }
    yield;
  }
}

/** One system call where the file has its usual name. */
export function skillIn(disk: Survey, folder: SkillPath, name: string): Found | undefined {
  let file = regularFile(disk, inside(folder, 'SKILL.md'));
  if (!file) {
    const other = disk.children(folder).find((child) => isSkillFile(child.name));
    file = other && regularFile(disk, inside(folder, other.name));
  }
  return file && { name, place: file.place, stats: file.stats, folder: folder.real };
}

export function* findSkills(disk: Survey, root: SkillPath): Work<Found[]> {
  const found: Found[] = [];
  yield* walkFolders(disk, root, DEPTH, function* ({ folder, names }) {
    const skill = skillIn(disk, folder, names.at(-1) ?? '');
    if (skill) found.push(skill);
    yield;
    return !skill;
  });
  return found;
}

/** A plugin may name a skill's own folder, in place of a folder of skills. */
export function* findSkillsFrom(disk: Survey, root: SkillPath): Work<Found[]> {
  const skill = skillIn(disk, root, basename(root.path));
  return skill ? [skill] : yield* findSkills(disk, root);
}

/** The Markdown files under `root`, or that file itself. Agents are found so too. */
export function* findCommands(disk: Survey, root: SkillPath): Work<Found[]> {
  const single = isMarkdown(root.real) && regularFile(disk, root);
  if (single) return [{ name: basename(root.path).replace(/\.\w+$/, ''), ...single, folder: null }];
  const found: Found[] = [];
  function* collect({ folder, names }: Reached): Work<boolean> {
    for (const { name } of disk.children(folder)) {
      const file = /.\.md$/i.test(name) && regularFile(disk, inside(folder, name));
      if (file) found.push({ name: [...names, name.slice(0, -3)].join(':'), ...file, folder: null });
      yield;
    }
    return true;
  }
  yield* collect({ folder: root, names: [] });
  yield* walkFolders(disk, root, DEPTH, collect);
  return found;
}
