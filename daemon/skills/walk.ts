import { type Dirent, existsSync, lstatSync, readdirSync, realpathSync, type Stats, statSync } from 'node:fs';

/** A path as it was reached, and with its links resolved. */
export type SkillPath = { path: string; real: string };

const SKIPPED = ['.git', 'node_modules'];

/** What cannot be looked at holds no skill, and must not spoil the scan. */
function orAbsent<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

const isMarkdown = (path: string): boolean => /\.(?:md|markdown)$/i.test(path);

export const inside = (folder: SkillPath, name: string): SkillPath => ({
  path: `${folder.path}/${name}`,
  real: `${folder.real}/${name}`,
});

export function placeOf(path: string): SkillPath | undefined {
  // Most of the folders that are searched do not exist, and an exception costs more than a second call.
  return existsSync(path) ? orAbsent(() => ({ path, real: realpathSync.native(path) })) : undefined;
}

export const childrenOf = (folder: SkillPath): Dirent[] =>
  (orAbsent(() => readdirSync(folder.path, { withFileTypes: true })) ?? []).filter(
    ({ name }) => !SKIPPED.includes(name),
  );

/** The folder that `child` is, or links to. */
function subfolder(folder: SkillPath, child: Dirent): SkillPath | undefined {
  if (child.isDirectory()) return inside(folder, child.name);
  const target = child.isSymbolicLink() ? placeOf(`${folder.path}/${child.name}`) : undefined;
  return target && orAbsent(() => statSync(target.real))?.isDirectory() ? target : undefined;
}

/** The regular file at `place`. A link is followed only to Markdown, so that a cloned one cannot send off a key file. */
export function regularFile(place: SkillPath): { place: SkillPath; stats: Stats } | undefined {
  const stats = orAbsent(() => lstatSync(place.real, { throwIfNoEntry: false }));
  if (stats?.isFile()) return { place, stats };
  const target = stats?.isSymbolicLink() ? placeOf(place.path) : undefined;
  return target && isMarkdown(target.real) ? regularFile(target) : undefined;
}

/** A skill's file. `folder` is the real path of its folder; a command file has none of its own. */
export type Found = { name: string; place: SkillPath; stats: Stats; folder: string | null };

type Reached = { folder: SkillPath; names: string[] };

const DEPTH = 4;
/** Bounds a walk that a link has led into some large tree. Skills' own folders do not count. */
const FOLDERS = 5000;

export const isSkillFile = (name: string): boolean => name.toLowerCase() === 'skill.md';

/** Visits folders level by level and each once, links after the rest. `enter` says whether to go into one. */
export function walkFolders(root: SkillPath, depth: number, enter: (reached: Reached) => boolean): void {
  const seen = new Set([root.real]);
  const queue: Reached[] = [{ folder: root, names: [] }];
  for (const parent of queue) {
    const children = childrenOf(parent.folder).sort((a, b) => Number(a.isSymbolicLink()) - Number(b.isSymbolicLink()));
    for (const child of children) {
      const folder = subfolder(parent.folder, child);
      if (!folder || seen.has(folder.real)) continue;
      seen.add(folder.real);
      const reached = { folder, names: [...parent.names, child.name] };
      if (enter(reached) && reached.names.length < depth && queue.length < FOLDERS) queue.push(reached);
    }
  }
}

/** One system call where the file has its usual name. */
export function skillIn(folder: SkillPath, name: string): Found | undefined {
  let file = regularFile(inside(folder, 'SKILL.md'));
  if (!file) {
    const other = childrenOf(folder).find((child) => isSkillFile(child.name));
    file = other && regularFile(inside(folder, other.name));
  }
  return file && { name, place: file.place, stats: file.stats, folder: folder.real };
}

export function findSkills(root: SkillPath): Found[] {
  const found: Found[] = [];
  walkFolders(root, DEPTH, ({ folder, names }) => {
    const skill = skillIn(folder, names.at(-1) ?? '');
    if (skill) found.push(skill);
    return !skill;
  });
  return found;
}

function commandsIn({ folder, names }: Reached): Found[] {
  return childrenOf(folder).flatMap(({ name }) => {
    const file = /.\.md$/i.test(name) && regularFile(inside(folder, name));
    return file ? { name: [...names, name.slice(0, -3)].join(':'), ...file, folder: null } : [];
  });
}

export function findCommands(root: SkillPath): Found[] {
  const found = [commandsIn({ folder: root, names: [] })];
  walkFolders(root, DEPTH, (reached) => {
    found.push(commandsIn(reached));
    return true;
  });
  return found.flat();
}
