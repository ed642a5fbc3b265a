import { dirname, join, resolve } from 'node:path';
import type { Instruction } from '../../shared/events/tool.ts';
import { grantsPath, pathWithin } from '../core/permissions/path-pattern.ts';
import { expandHome, isFile, realPath } from '../files/real-path.ts';
import { mentionsIn } from './mentions.ts';
import { readTextFile } from './read-file.ts';
import { claudeFolder, foldersAbove, foldersDownFrom, repositoryOf, type UserFolders } from './root.ts';
import { pathsOf, ruleFiles, withoutFrontmatter } from './rule-files.ts';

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
  sections: Instruction[];
  warnings: Set<string>;
  /** Why the model may not be given a file now. */
  withheld?(path: string): string | null;
};

/** How a file was reached. Files of an untrusted project are `confinedTo` it. `scope` tells the model what it is for. */
type Route = { depth: number; confinedTo: string | null; scope: string };

/** An instruction file. It may be only for the files in a `folder`, or for those that a rule's `globs` match from `base`. */
type Source = { path: string; confinedTo: string | null; folder?: string; rule?: { globs: string[]; base: string } };

const isScoped = ({ rule }: Source): boolean => rule !== undefined && rule.globs.length > 0;

const gatheringFrom = (userHome: string, seen: string[], bytes: number): Gathering => ({
  userHome,
  seen: new Set(seen),
  bytes,
  mentions: 0,
  sections: [],
  warnings: new Set(),
});

const leftOut = (path: string, problem: string): string => `${path} is left out of the instructions: ${problem}.`;

function capped(all: Iterable<string>): string[] {
  const warnings = [...all];
  const more = warnings.splice(MAX_WARNINGS).length;
  if (more > 0) warnings.push(`The instructions have more problems: ${more}. Fix those above to see them.`);
  return warnings;
}

const filesIn = (folder: string, names: string[], confinedTo: string | null): Source[] =>
  names.flatMap((name) => (isFile(join(folder, name)) ? { path: join(folder, name), confinedTo } : []));

function rulesIn(folder: string, base: string, confinedTo: string | null, warnings: Set<string>): Source[] {
  const leaveOut = (path: string, problem: string): void => void warnings.add(leftOut(path, problem));
  return ruleFiles(folder, { refuse: (real) => outside(real, confinedTo), leaveOut }).flatMap((path) => {
    const file = load(realPath(path), { depth: 0, confinedTo, scope: '' }, 0) ?? { problem: 'it is a link to nothing' };
    const globs = 'problem' in file ? file : pathsOf(file.text);
    if (Array.isArray(globs)) return { path, confinedTo, rule: { globs, base } };
    leaveOut(path, globs.problem);
    return [];
  });
}

function sourcesIn(folder: string, { project, trusted }: Where, warnings: Set<string>): Source[] {
  const confinedTo = trusted ? null : project;
  const rules = rulesIn(join(folder, '.claude/rules'), folder, confinedTo, warnings);
  return [...filesIn(folder, PROJECT_FILES, confinedTo), ...rules];
}

/**
 * The user's instruction files, then the project's from its root down to the session's directory, each followed by what
 * it imports. Those that are only for some files come `later`.
 */
export function readInstructions(where: Where): { text: string; warnings: string[]; later: FolderInstructions } {
  const { userHome, project, cwd, trusted } = where;
  const gathering = gatheringFrom(userHome, [], 0);
  const { warnings, sections } = gathering;
  const [own, folders] = [claudeFolder(where), foldersDownFrom(project, cwd)];
  const sources = [
    ...filesIn(own, USER_FILES, null),
    ...rulesIn(join(own, 'rules'), project, null, warnings),
    ...folders.flatMap((folder) => sourcesIn(folder, where, warnings)),
  ];
  for (const source of sources) if (!isScoped(source)) includeSource(source, gathering);
  for (const path of unreadAbove(project, gathering)) {
    warnings.add(
      `${path} is left out of the instructions: it lies above the project, ${project}. To have it read, write @${path.replaceAll(' ', '\\ ')} in the project's CLAUDE.local.md${trusted ? '' : ', and run `annal trust`'}.`,
    );
  }
  const later = new FolderInstructions(where, gathering, folders, sources.filter(isScoped));
  return { text: sections.map(({ text }) => text).join('\n\n'), warnings: capped(warnings), later };
}

type Touching = {
  /** The files that the conversation has by now, by real path, with their sizes. */
  given(): ReadonlyMap<string, number>;
  isDenied(path: string): boolean;
  isGated(realPath: string): boolean;
};

/** What joins the conversation when the model touches a file. It serves one turn, and looks into each folder once. */
export class FolderInstructions {
  readonly #where: Where;
  readonly #system: Pick<Gathering, 'seen' | 'bytes'>;
  readonly #rules: Source[];
  readonly #folders: Map<string, Source[]>;
  readonly #told = new Set<string>();

  /** `system` is what the system prompt has. It came from `folders`, which left `rules` over. */
  constructor(where: Where, { seen, bytes }: Gathering, folders: string[], rules: Source[]) {
    this.#where = where;
    this.#system = { seen, bytes };
    this.#rules = rules;
    this.#folders = new Map(folders.map((folder) => [folder, []]));
  }

  /** What covers the file at this real path and is still to be given, and news of what is left out. */
  covering(path: string, touching: Touching): { instructions?: Instruction[]; notices?: string[] } {
    const { userHome: home } = this.#where;
    const warnings = new Set<string>();
    const covers = ({ rule }: Source): boolean =>
      !rule?.globs.length || rule.globs.some((glob) => grantsPath(glob, path, { cwd: rule.base, home }));
    const sources = [...this.#rules, ...this.#sourcesAbove(path, warnings)].filter(covers);
    const instructions = sources.length > 0 ? this.#read(sources, touching, warnings) : [];
    const news = [...warnings].filter((warning) => !this.#told.has(warning));
    for (const warning of news) this.#told.add(warning);
    return { ...(instructions.length > 0 && { instructions }), ...(news.length > 0 && { notices: capped(news) }) };
  }

  #sourcesAbove(path: string, warnings: Set<string>): Source[] {
    let folder = this.#where.project;
    const names = pathWithin(folder, path)?.split('/').slice(0, -1) ?? [];
    return names.flatMap((name) => {
      folder = join(folder, name);
      const sources =
        this.#folders.get(folder) ?? sourcesIn(folder, this.#where, warnings).map((source) => ({ ...source, folder }));
      this.#folders.set(folder, sources);
      return sources;
    });
  }

  #read(sources: Source[], { given, isDenied, isGated }: Touching, warnings: Set<string>): Instruction[] {
    const known = given();
    const bytes = [...known.values()].reduce((sum, size) => sum + size, this.#system.bytes);
    const withheld = (path: string): string | null => {
      if (isGated(path)) return 'it is part of a skill that is not confirmed yet';
      return isDenied(path) ? 'a deny rule on Read covers it' : null;
    };
    const seen = [...this.#system.seen, ...known.keys()];
    const gathering = { ...gatheringFrom(this.#where.userHome, seen, bytes), warnings, withheld };
    for (const source of sources) includeSource(source, gathering);
    return gathering.sections;
  }
}

/** Trust in a project says nothing of the folders around it, which may be anyone's, as /tmp is. */
function unreadAbove(project: string, { userHome, seen }: Gathering): string[] {
  const own = USER_FILES.map((name) => join(userHome, '.claude', name));
  return foldersAbove(repositoryOf(project))
    .flatMap((folder) => PROJECT_FILES.map((name) => join(folder, name)))
    .filter((path) => isFile(path) && !own.includes(path) && !seen.has(realPath(path)));
}

function includeSource({ path, confinedTo, folder, rule }: Source, gathering: Gathering): void {
  const files = rule?.globs.length ? `${rule.globs.join(', ')} in ${rule.base}` : folder && `the files in ${folder}`;
  include(path, { depth: 0, confinedTo, scope: files ? `, for ${files}` : '' }, gathering, rule !== undefined);
}

function include(path: string, route: Route, gathering: Gathering, isRule = false): void {
  const real = realPath(path);
  if (gathering.seen.has(real)) return;
  const problem = gathering.withheld?.(real) ?? gathering.withheld?.(path);
  const file = problem ? { problem } : load(real, route, gathering.bytes);
  if (file === null) return;
  if ('problem' in file) {
    gathering.warnings.add(leftOut(path, file.problem));
    return;
  }
  for (const caution of file.cautions) gathering.warnings.add(caution);
  gathering.seen.add(real);
  gathering.bytes += Buffer.byteLength(file.text);
  const body = isRule ? withoutFrontmatter(file.text) : file.text;
  if (body.trim() !== '')
    gathering.sections.push({ source: real, text: `Instructions from ${path}${route.scope}:\n\n${body.trim()}` });
  for (const { spellings, isMeant } of mentionsIn(body)) {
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

const outside = (real: string, confinedTo: string | null): string | null =>
  confinedTo !== null && pathWithin(confinedTo, real) === null
    ? 'it lies outside the project, which is not trusted. Run `annal trust`'
    : null;

function load(real: string, { depth, confinedTo }: Route, bytesSoFar: number): ReturnType<typeof readTextFile> {
  const problem = outside(real, confinedTo);
  if (problem) return { problem };
  if (depth > MAX_DEPTH) return { problem: `imports go at most ${MAX_DEPTH} deep` };
  const file = readTextFile(real, MAX_FILE_BYTES);
  if (file === null || 'problem' in file) return file;
  if (file.text.includes('\0')) return { problem: 'it is not text' };
  const fits = bytesSoFar + Buffer.byteLength(file.text) <= MAX_TOTAL_BYTES;
  return fits ? file : { problem: `together they may hold ${MAX_TOTAL_BYTES / 1024} kB` };
}
