// The files of a `.claude/rules` folder, and the `paths` in their frontmatter.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf, messageOf } from '../../shared/errors.ts';
import { isFolder, realPath } from '../files/real-path.ts';

const MAX_ENTRIES = 1000;
const MAX_PATHS_LENGTH = 4096;

const FRONTMATTER = /^---[ \t]*\n((?:.*\n)*?)---[ \t]*(?:\n|$)/;
/** The key and its value, which runs on over indented lines, list items, comments and a closing bracket. */
const PATHS = /^["']?paths["']?[ \t]*:(.*(?:\n(?:[-#\] \t].*|(?=\n)))*)/m;
/** YAML would take these globs for an alias and a map. */
const UNQUOTED = /^([ \t]*(?:-[ \t]+)?)([*{]\S*(?:[ \t]+[^\s#]\S*)*)/gm;
/** One of several globs with commas between them. */
const LISTED = /(?:\{[^{}]*\}|[^,])+/g;

type Walk = {
  /** Why a folder, given by its real path, must not be entered. */
  refuse(real: string): string | null;
  leaveOut(path: string, problem: string): void;
};

/** The Markdown files below `root`, level by level and by name. Links are followed, to each folder once. */
export function ruleFiles(root: string, { refuse, leaveOut }: Walk): string[] {
  const files: string[] = [];
  const folders = isFolder(root) ? [root] : [];
  const seen = new Set<string>();
  let room = MAX_ENTRIES;
  for (const folder of folders) {
    const real = realPath(folder);
    if (seen.has(real)) continue;
    seen.add(real);
    const listing = refuse(real) ?? namesIn(real);
    if (typeof listing === 'string') leaveOut(folder, listing);
    else
      for (const path of listing.map((name) => join(folder, name))) {
        if (room-- === 0) {
          leaveOut(`Part of ${root}`, `only ${MAX_ENTRIES} files and folders are looked at`);
          return files;
        }
        if (isFolder(path)) folders.push(path);
        else if (/\.md$/i.test(path)) files.push(path);
      }
  }
  return files;
}

function namesIn(folder: string): string[] | string {
  try {
    return readdirSync(folder).sort();
  } catch (error) {
    return `it cannot be read (${codeOf(error) ?? messageOf(error)})`;
  }
}

export const withoutFrontmatter = (text: string): string => text.trimStart().replace(FRONTMATTER, '');

/** The globs of the files that a rule is for; none if it is for all. */
export function pathsOf(text: string): string[] | { problem: string } {
  const written = PATHS.exec(FRONTMATTER.exec(text.trimStart())?.[1] ?? '')?.[1];
  if (written === undefined) return [];
  if (written.length > MAX_PATHS_LENGTH) return { problem: `its "paths" hold over ${MAX_PATHS_LENGTH} characters` };
  const value = parsed(written.replace(UNQUOTED, (_, lead, glob) => lead + JSON.stringify(glob)));
  const globs: unknown = typeof value === 'string' ? (value.match(LISTED) ?? []) : value;
  if (!Array.isArray(globs) || !globs.every((glob) => typeof glob === 'string'))
    return { problem: 'its "paths" are not a list of globs. Write them as in paths: ["src/**/*.ts"]' };
  return globs.map((glob) => glob.trim()).filter(Boolean);
}

/** Undefined where it is not YAML. */
function parsed(value: string): unknown {
  // Required here, so that a project with no such rule never runs it.
  const yaml: typeof import('js-yaml') = require('js-yaml');
  try {
    return yaml.safeLoad(value, { schema: yaml.FAILSAFE_SCHEMA }) ?? [];
  } catch {
    return undefined;
  }
}
