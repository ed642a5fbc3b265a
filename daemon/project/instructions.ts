import { dirname, join, resolve } from 'node:path';
import { pathWithin } from '../core/permissions/path-pattern.ts';
import { expandHome, isFile, realPath } from '../files/real-path.ts';
import { readTextFile } from './read-file.ts';
import { claudeFolder, foldersAbove, foldersDownFrom, type UserFolders } from './root.ts';

const FENCE = /^[\s>]*(`{3,}(?=[^`]*$)|~{3,}(?!~))(.*)$/;
const CODE_SPAN = /(?<!`)(`{1,3})(?!`).+?(?<!`)\1(?!`)/g;
const MENTION = /(?<=^|[\s(*_])@((?:\\ |\S)+)/g;
const CLOSING_PUNCTUATION = /[.,;:!?)*_。，]{1,4}$/;
/** Unlike `@ada`, `@types/node` and `@app.route`. */
const LIKE_A_PATH = /^(?:~|\.\.?)\/|\/$|\/[^/]*\.[a-z]+$|\.(?:mdx?|mdc|markdown|txt|rst|json|ya?ml|toml)$/i;

/**
 * An `@word`, as the paths that it may mean: as written, and without the `#section` or the punctuation that ends it.
 * It `isMeant` as an import if it looks like a path, or has a line to itself.
 */
type Mention = { spellings: string[]; isMeant: boolean };

/** The mentions of a Markdown text, outside code. */
function* mentionsIn(markdown: string): Generator<Mention> {
  const seen = new Set<string>();
  for (const line of proseLines(markdown)) {
    const whole = line.trim();
    for (const [written, escaped = ''] of line.replace(CODE_SPAN, ' ').matchAll(MENTION)) {
      if (seen.has(written)) continue;
      seen.add(written);
      const word = escaped.replaceAll('\\ ', ' ');
      const bare = word.replace(/#.*/, '').replace(CLOSING_PUNCTUATION, '');
      yield { spellings: [...new Set([word, bare])], isMeant: written === whole || LIKE_A_PATH.test(bare) };
    }
  }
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

const USER_FILES = ['CLAUDE.md', 'AGENTS.md'];
const PROJECT_FILES = ['CLAUDE.md', '.claude/CLAUDE.md', 'AGENTS.md', 'CLAUDE.local.md'];
const MAX_DEPTH = 5;
const MAX_MENTIONS = 2000;
const MAX_WARNINGS = 20;
const MAX_FILE_BYTES = 256 * 1024;
const MAX_TOTAL_BYTES = 512 * 1024;

type Where = UserFolders & { project: string; cwd: string; trusted: boolean };

type Gathering = {
  userHome: string;
  seen: Set<string>;
  bytes: number;
  mentions: number;
  sections: string[];
  warnings: Set<string>;
};

/** How a file was reached. Files of an untrusted project are `confinedTo` it. */
type Route = { depth: number; confinedTo: string | null };

/** The user's instruction files, then the project's from its root down, each followed by what it imports. */
export function readInstructions(where: Where): { text: string; warnings: string[] } {
  const { userHome, project, cwd, trusted } = where;
  const gathering: Gathering = { userHome, seen: new Set(), bytes: 0, mentions: 0, sections: [], warnings: new Set() };
  const includeAll = (folder: string, names: string[], confinedTo: string | null): void => {
    const paths = names.map((name) => join(folder, name));
    for (const path of paths.filter(isFile)) include(path, { depth: 0, confinedTo }, gathering);
  };
  includeAll(claudeFolder(where), USER_FILES, null);
  for (const folder of foldersDownFrom(project, cwd)) includeAll(folder, PROJECT_FILES, trusted ? null : project);
  for (const path of unreadAbove(project, gathering)) {
    gathering.warnings.add(
      `${path} is left out of the instructions: it lies above the project, ${project}. To have it read, write @${path.replaceAll(' ', '\\ ')} in the project's CLAUDE.local.md${trusted ? '' : ', and run `annal trust`'}.`,
    );
  }
  const warnings = [...gathering.warnings];
  const more = warnings.splice(MAX_WARNINGS).length;
  if (more > 0) warnings.push(`The instructions have more problems: ${more}. Fix those above to see them.`);
  return { text: gathering.sections.join('\n\n'), warnings };
}

/** Trust in a project says nothing of the folders around it, which may be anyone's, as /tmp is. */
function unreadAbove(project: string, { userHome, seen }: Gathering): string[] {
  const own = USER_FILES.map((name) => join(userHome, '.claude', name));
  return foldersAbove(project)
    .flatMap((folder) => PROJECT_FILES.map((name) => join(folder, name)))
    .filter((path) => isFile(path) && !own.includes(path) && !seen.has(realPath(path)));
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
  for (const { spellings, isMeant } of mentionsIn(file.text)) {
    if (++gathering.mentions > MAX_MENTIONS) {
      gathering.warnings.add(
        `Imports of ${path} may be left out: only the first ${MAX_MENTIONS} @words are looked up.`,
      );
      return;
    }
    const paths = spellings.map((spelling) => resolve(dirname(real), expandHome(spelling, gathering.userHome)));
    const imported = paths.find(isFile);
    if (imported !== undefined) include(imported, { ...route, depth: route.depth + 1 }, gathering);
    else if (isMeant) {
      gathering.warnings.add(
        `${path} imports @${spellings.at(-1)}, but there is no file ${paths.at(-1)}. Correct the path, with "\\ " for a space, or put it in backticks.`,
      );
    }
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
