import { dirname, join, resolve } from 'node:path';
import { pathWithin } from '../core/permissions/path-pattern.ts';
import { expandHome, isFile, realPath } from '../files/real-path.ts';
import { readTextFile } from './read-file.ts';
import { foldersDownFrom } from './root.ts';

const FENCE = /^[\s>]*(`{3,}(?!.*`)|~{3,})(.*)$/;
const CODE_SPAN = /(?<!`)(`{1,3})(?!`).+?(?<!`)\1(?!`)/g;
const MENTION = /(?<=^|[\s(*_])@((?:\\ |\S)+)/g;
const CLOSING_PUNCTUATION = /[.,;:!?)*_。，]{1,4}$/;

/**
 * The `@path` words of a Markdown text, outside code. Each comes as the paths that it may mean: as written, and
 * without the `#section` or the punctuation that ends it.
 */
function importsIn(markdown: string): string[][] {
  const words = proseLines(markdown).flatMap((line) =>
    [...line.replace(CODE_SPAN, ' ').matchAll(MENTION)].map(([, word = '']) => word.replaceAll('\\ ', ' ')),
  );
  return [...new Set(words)].map((word) => [
    ...new Set([word, word.replace(/#.*/, '').replace(CLOSING_PUNCTUATION, '')]),
  ]);
}

function proseLines(markdown: string): string[] {
  const lines: string[] = [];
  let openFence: string | null = null;
  for (const line of markdown.split('\n')) {
    const [, fence, info = ''] = FENCE.exec(line) ?? [];
    if (openFence !== null) {
      if (fence?.startsWith(openFence) && info.trim() === '') openFence = null;
    } else if (fence !== undefined) openFence = fence;
    else if (line.includes('@')) lines.push(line);
  }
  return lines;
}

const USER_FILES = ['.claude/CLAUDE.md', '.claude/AGENTS.md'];
const PROJECT_FILES = ['CLAUDE.md', '.claude/CLAUDE.md', 'AGENTS.md', 'CLAUDE.local.md'];
const MAX_DEPTH = 5;
const MAX_FILE_BYTES = 256 * 1024;
const MAX_TOTAL_BYTES = 512 * 1024;

type Where = { userHome: string; project: string; cwd: string; trusted: boolean };

type Gathering = { userHome: string; seen: Set<string>; bytes: number; sections: string[]; warnings: Set<string> };

/** How a file was reached. Files of an untrusted project are `confinedTo` it. */
type Route = { depth: number; confinedTo: string | null };

/** The user's instruction files, then the project's from its root down, each followed by what it imports. */
export function readInstructions({ userHome, project, cwd, trusted }: Where): { text: string; warnings: string[] } {
  const gathering: Gathering = { userHome, seen: new Set(), bytes: 0, sections: [], warnings: new Set() };
  const includeAll = (folder: string, names: string[], confinedTo: string | null): void => {
    const paths = names.map((name) => join(folder, name));
    for (const path of paths.filter(isFile)) include(path, { depth: 0, confinedTo }, gathering);
  };
  includeAll(userHome, USER_FILES, null);
  for (const folder of foldersDownFrom(project, cwd)) includeAll(folder, PROJECT_FILES, trusted ? null : project);
  return { text: gathering.sections.join('\n\n'), warnings: [...gathering.warnings] };
}

function include(path: string, route: Route, gathering: Gathering): void {
  const real = realPath(path);
  if (gathering.seen.has(real)) return;
  const file = load(real, route, gathering.bytes);
  if (file === null) return;
  if ('problem' in file) {
    gathering.warnings.add(`${path} is left out of the instructions: ${file.problem}.`);
    return;
  }
  for (const caution of file.cautions) gathering.warnings.add(caution);
  gathering.seen.add(real);
  gathering.bytes += Buffer.byteLength(file.text);
  if (file.text.trim() !== '') gathering.sections.push(`Instructions from ${path}:\n\n${file.text.trim()}`);
  for (const spellings of importsIn(file.text)) {
    const paths = spellings.map((spelling) => resolve(dirname(real), expandHome(spelling, gathering.userHome)));
    const imported = paths.find(isFile);
    if (imported !== undefined) include(imported, { ...route, depth: route.depth + 1 }, gathering);
  }
}

function load(real: string, { depth, confinedTo }: Route, bytesSoFar: number): ReturnType<typeof readTextFile> {
  if (confinedTo !== null && pathWithin(confinedTo, real) === null) {
    return { problem: 'it lies outside the project, which is not trusted. Run `annal trust`' };
  }
  if (depth > MAX_DEPTH) return { problem: `imports go at most ${MAX_DEPTH} deep` };
  const file = readTextFile(real, MAX_FILE_BYTES);
  if (file === null || 'problem' in file) return file;
  if (file.text.includes('\0')) return { problem: 'it is not text' };
  const fits = bytesSoFar + Buffer.byteLength(file.text) <= MAX_TOTAL_BYTES;
  return fits ? file : { problem: `together they may hold ${MAX_TOTAL_BYTES / 1024} kB` };
}
