import type { Stats } from 'node:fs';
import { childrenOf, inside, type Place, regularFile, subfolder } from './disk.ts';

/** A skill's file. `folder` is the real path of its folder; a command file has none of its own. */
export type Found = { name: string; place: Place; stats: Stats; folder: string | null };

type Visit = { folder: Place; names: string[] };

const DEPTH = 4;
/** Bounds a walk that a link has led into some large tree. Skills' own folders do not count. */
const FOLDERS = 5000;

export const isSkillFile = (name: string): boolean => name.toLowerCase() === 'skill.md';

/** Visits folders level by level and each once, links after the rest. `enter` says whether to go into one. */
export function walkFolders(root: Place, depth: number, enter: (visit: Visit) => boolean): void {
  const seen = new Set([root.real]);
  const queue: Visit[] = [{ folder: root, names: [] }];
  for (const parent of queue) {
    const children = childrenOf(parent.folder).sort((a, b) => Number(a.isSymbolicLink()) - Number(b.isSymbolicLink()));
    for (const child of children) {
      const folder = subfolder(parent.folder, child);
      if (!folder || seen.has(folder.real)) continue;
      seen.add(folder.real);
      const visit = { folder, names: [...parent.names, child.name] };
      if (enter(visit) && visit.names.length < depth && queue.length < FOLDERS) queue.push(visit);
    }
  }
}

/** One system call where the file has its usual name. */
export function skillIn(folder: Place, name: string): Found | undefined {
  let file = regularFile(inside(folder, 'SKILL.md'));
  if (!file) {
    const other = childrenOf(folder).find((child) => isSkillFile(child.name));
    file = other && regularFile(inside(folder, other.name));
  }
  return file && { name, place: file.place, stats: file.stats, folder: folder.real };
}

export function findSkills(root: Place): Found[] {
  const found: Found[] = [];
  walkFolders(root, DEPTH, ({ folder, names }) => {
    const skill = skillIn(folder, names.at(-1) ?? '');
    if (skill) found.push(skill);
    return !skill;
  });
  return found;
}

function commandsIn({ folder, names }: Visit): Found[] {
  return childrenOf(folder).flatMap(({ name }) => {
    const file = /.\.md$/i.test(name) && regularFile(inside(folder, name));
    return file ? { name: [...names, name.slice(0, -3)].join(':'), ...file, folder: null } : [];
  });
}

export function findCommands(root: Place): Found[] {
  const found = [commandsIn({ folder: root, names: [] })];
  walkFolders(root, DEPTH, (visit) => {
    found.push(commandsIn(visit));
    return true;
  });
  return found.flat();
}
