// Follows a line's commands in order, and finds which files each uses, and whether that is all that it does.
import { existsSync } from 'node:fs';
import { basename, isAbsolute, resolve } from 'node:path';
import type { Access, ShellFile, ShellPart } from '../../../shared/events/tool.ts';
import type { Environment } from '../../../shared/protocol/frames.ts';
import { inSlices } from '../../files/pace.ts';
import { isInside, LONGEST_PATH, realPath } from '../../files/real-path.ts';
import { isSafeToLookAt } from '../../project/git.ts';
import { projectRoot } from '../../project/root.ts';
import type { ToolContext } from '../tool.ts';
import { Disk, joined, kindOf } from './disk.ts';
import { expand } from './expansion.ts';
import type { Usage } from './options.ts';
import { FIND_ACTION, PROGRAMS } from './programs.ts';
import { filesShown } from './shown.ts';
import { folderAfter, MOVES, type Step, surveyLine } from './survey.ts';
import { type Argument, pathVariables, programOf, UNKNOWN } from './words.ts';
import { peel } from './wrappers.ts';

/** Any other variable may hold a key. */
const PUBLIC_VARIABLE = /^(HOME|PATH|TMPDIR|CLAUDE_PROJECT_DIR|ANNAL_(WORK|OUTPUT)_DIR)$/;
const MOST_FOLDERS = 8;
const MOST_FREE_STEPS = 200;

type Line = {
  context: ToolContext;
  disk: Disk;
  env: Environment;
  variables: Environment;
  /** Where the shell may be by now. */
  folders: string[];
  /** What the line itself may have put on disk by now, which no look beforehand can show. */
  made: 'nothing' | 'files' | 'links';
  /** By real folder, whether git may look there. */
  repositories: Map<string, boolean>;
};

type Finding = { only: ShellPart['only']; files: ShellFile[] };

export async function inspectLine(
  text: string,
  start: string,
  context: ToolContext,
): Promise<Extract<Access, { kind: 'shell' }>> {
  const env = context.shellEnv();
  const { access, steps, inputs, isPlain, leading } = await inSlices(surveyLine(text, start, env), context.signal);
  const known = Object.entries(pathVariables(text, env)).filter(([name]) => PUBLIC_VARIABLE.test(name));
  const line: Line = {
    context,
    disk: new Disk(context),
    env,
    variables: Object.fromEntries(known),
    folders: [start],
    made: access.writes.length > 0 ? 'files' : 'nothing',
    repositories: new Map(),
  };
  const isOrdinary =
    isPlain && steps.length <= MOST_FREE_STEPS && !env.BASHOPTS && !env.SHELLOPTS && isAbsolute(env.BASH_ENV || '/');
  const places = new Map(access.commands.map((command, index) => [command, index]));
  const parts: ShellPart[] = [];
  for (const step of steps) {
    parts.push({ command: places.get(step.written) ?? 0, ...(await describe(step, isOrdinary, line)) });
    if (step === steps[0] && leading !== null) line.folders = [leading];
  }
  const redirected = await filesOf({ words: inputs, usageOf: (reads) => ({ reads }) }, line);
  const isSure = line.disk.isWhole && redirected.isSure;
  return {
    ...access,
    parts: isSure ? parts : parts.map(({ only, ...part }) => part),
    ...(redirected.files.length > 0 && { inputs: redirected.files }),
  };
}

async function describe(step: Step, isOrdinary: boolean, line: Line): Promise<Omit<ShellPart, 'command'>> {
  await line.disk.pause();
  const { words, wrappers, isHarmless } = peel(step.assignments, step.words);
  const [name, ...args] = words;
  const program = name?.word?.text ?? '';
  const mayBeFree =
    isOrdinary &&
    isHarmless &&
    name?.value === program &&
    wrappers.every((wrapper) => /^(timeout|command)$/.test(wrapper) || (wrapper === 'xargs' && program === 'echo'));
  const isFree = mayBeFree && isInstalled(['bash', ...wrappers, program], line);
  const { only, files } = await examine(words, { mayBeFree: isFree, isStraight: step.isStraight }, line);
  for (const spelling of step.spellings) {
    if (spelling[0] === name && spelling.length === words.length) continue;
    files.push(...(await examine(spelling, { mayBeFree: false, isStraight: false }, line)).files);
  }
  // What xargs adds must not pass for a command that a rule spells out.
  const plain = [
    ...words.map(({ word, value }) => word?.text ?? value),
    ...(wrappers.includes('xargs') ? ['"$@"'] : []),
  ];
  return {
    ...(isHarmless && name && plain.join(' ') !== step.written && { plain: plain.join(' ') }),
    ...(only && { only }),
    ...(files.length > 0 && { files }),
    ...(name && programOf(name) === 'find' && args.some(({ value }) => FIND_ACTION.test(value)) && { exact: true }),
    ...((step.isFed || wrappers.includes('xargs')) && { fed: true }),
  };
}

/** Whether no program of these names would be taken from a folder that the project, or the model, can fill. */
function isInstalled(programs: string[], { env, context, folders, made }: Line): boolean {
  const own = [projectRoot(context.cwd), ...context.addedDirs, env.ANNAL_WORK_DIR, env.ANNAL_OUTPUT_DIR];
  const isOwn = (path: string): boolean => own.some((folder) => folder && isInside(realPath(path), folder));
  return programs.every((program) => {
    for (const entry of (env.PATH ?? '').split(':')) {
      const found = folders.map((folder) => joined(folder, `${entry || '.'}/${program}`)).find(existsSync);
      const isOpen = !isAbsolute(entry) || isOwn(entry);
      if (found) return !isOpen && !isOwn(found);
      if (isOpen && made !== 'nothing') return false;
    }
    return true;
  });
}

async function examine(
  [name, ...args]: Argument[],
  { mayBeFree, isStraight }: { mayBeFree: boolean; isStraight: boolean },
  line: Line,
): Promise<Finding> {
  const program = name ? programOf(name).toLowerCase() : '';
  const isNamed = mayBeFree && name?.value === program;
  if (MOVES.includes(program)) return enter(program === 'cd' ? args : [], isNamed, line);
  // `command -v` is left on by `peel`, and asks what `type` does.
  const usageOf = program === 'command' && args[0]?.value === '-v' ? lookUp : PROGRAMS.get(program);
  if (!usageOf) return { only: undefined, files: [] };
  const variables = program === 'echo' ? { ...line.variables, '?': '0' } : line.variables;
  const { usage, files, isSure } = await filesOf({ words: args, usageOf }, { ...line, variables });
  const isFree =
    isNamed &&
    isSure &&
    usage.only !== undefined &&
    (usage.only === 'reads' || isStraight) &&
    !(program === 'rg' && line.env.RIPGREP_CONFIG_PATH) &&
    (program !== 'git' || (await mayGitLook(line)));
  if (program === 'git' && usage.depth) files.push(...(await repositoriesOf(usage, line)));
  // Git is asked ahead of time only where it could start nothing that the project chose.
  if (program === 'git' ? isFree : isSure) files.push(...(await guardedAmongShown(usage, files, line)));
  if (usage.only === 'edits' && line.made === 'nothing') line.made = 'files';
  if (usage.lands && files.some(({ use, given }) => use === 'read' && kindOf(given) !== 'file')) line.made = 'links';
  return { only: isFree ? usage.only : undefined, files };
}

const lookUp = (args: string[]): Usage => PROGRAMS.get('type')?.(args.slice(1)) ?? {};

/** A `cd` that is not the line's first command may be skipped, or undone by a subshell, so both folders stay possible. */
async function enter(args: Argument[], mayBeFree: boolean, line: Line): Promise<Finding> {
  const reached = line.folders.map((folder) => folderAfter(args, folder, line.variables, line.env));
  const folders = [...new Set([...line.folders, ...reached.map((folder) => folder ?? `/${UNKNOWN}`)])];
  line.folders = folders.length > MOST_FOLDERS ? [...folders.slice(0, MOST_FOLDERS), `/${UNKNOWN}`] : folders;
  const files: ShellFile[] = [];
  for (const folder of reached) if (folder !== null) files.push(...(await line.disk.locate('.', folder, 'read')));
  const isSure = mayBeFree && files.length === reached.length && line.made !== 'links';
  return { only: isSure ? 'enters' : undefined, files };
}

async function mayGitLook({ folders, made, repositories, context, env }: Line): Promise<boolean> {
  for (const folder of folders.map(realPath)) {
    // New files can make a repository of any folder but the root of one, whose `.git` is protected.
    if (made !== 'nothing' && !existsSync(`${folder}/.git`)) return false;
    if (!repositories.has(folder)) repositories.set(folder, await isSafeToLookAt(folder, context.home, env));
    if (!repositories.get(folder)) return false;
  }
  return true;
}

/** A guarded file that the command is sure to print, so that its rule holds even where the command is allowed. */
async function guardedAmongShown({ shows }: Usage, files: ShellFile[], line: Line): Promise<ShellFile[]> {
  const { folders, env, disk, context } = line;
  const paths = files.flatMap(({ given, unchecked }) => (unchecked ? given : []));
  if (!shows || paths.length === 0) return [];
  for (const folder of folders) {
    for (const path of await filesShown(shows, paths, folder, env).catch(() => [])) {
      await disk.pause();
      if ([path, realPath(path)].some((at) => context.guards.covers(at, 'read')))
        return disk.locate(path, folder, 'read');
    }
  }
  return [];
}

/** Git shows the whole repository, from whichever of its folders it is asked. */
async function repositoriesOf(usage: Usage, { folders, disk }: Line): Promise<ShellFile[]> {
  const files: ShellFile[] = [];
  for (const root of new Set(folders.map(projectRoot).filter((root) => !folders.includes(root)))) {
    for (const file of await disk.locate('.', root, 'read')) files.push(...(await disk.descend(file, usage)));
  }
  return files;
}

/** The files that these arguments name, from each folder that the shell may be in. */
async function filesOf(
  { words, usageOf }: { words: Argument[]; usageOf: (args: string[]) => Usage },
  line: Line,
): Promise<{ usage: Usage; files: ShellFile[]; isSure: boolean }> {
  const { disk, context, made } = line;
  const [texts, globs]: [string[], Map<string, string>] = [[], new Map()];
  let isSure = true;
  for (const word of words) {
    await disk.pause();
    const expanded = expand(word, line.variables);
    isSure &&= expanded.isSure;
    for (const { text, glob } of expanded.words) {
      texts.push(text);
      if (glob !== undefined) globs.set(text, glob);
    }
  }
  const usage = usageOf(texts);
  const { reads = [], changes = [], strays = [], lands } = usage;
  const files: ShellFile[] = [];
  for (const folder of line.folders) {
    const matched = new Map<string, string[]>();
    for (const [text, glob] of globs) {
      const names = await disk.matches(glob, folder);
      matched.set(text, names);
      // A file's name must not end up as an option, a pattern or a script.
      const isOperand = (): boolean =>
        [...reads, ...changes].includes(text) && texts.indexOf(text) === texts.lastIndexOf(text);
      isSure &&= made === 'nothing' && (names.length === 0 || (isOperand() && !names.some((name) => name[0] === '-')));
    }
    const named = (list: string[]): string[] =>
      list.flatMap((text) => (text === '/dev/null' ? [] : [text, ...(matched.get(text) ?? [])]));
    for (const [use, list] of [['read', reads] as const, ['change', changes] as const]) {
      for (const name of new Set(named(list))) {
        for (const file of await disk.locate(name, folder, use)) files.push(...(await disk.descend(file, usage)));
        // `mv` acts on a link itself, and `mkdir -p` makes each folder on its way.
        if (use === 'change')
          isSure &&= kindOf(joined(folder, name)) !== 'link' && !/[^./]\.*\/+(\.\/+)*\.\.(\/|$)/.test(name);
      }
    }
    if (lands) files.push(...(await landings(named(lands.sources), lands.target, folder, line)));
    for (const stray of strays.filter(({ length }) => length <= LONGEST_PATH)) {
      await disk.pause();
      const [given, path] = [resolve(folder, stray), realPath(joined(folder, stray))];
      const isOpen = isInside(path, context.cwd) && ![given, path].some((at) => context.guards.covers(at, 'read'));
      isSure &&= isOpen || !existsSync(path);
    }
  }
  return { usage, files, isSure: isSure && (made !== 'links' || files.length === 0) };
}

/** Where `cp` or `mv` puts each source. The line may itself make `target` a folder, so both readings count. */
async function landings(sources: string[], target: string, folder: string, line: Line): Promise<ShellFile[]> {
  const { disk, context, made } = line;
  const isFolder = existsSync(`${joined(folder, target)}/`);
  const files: ShellFile[] = [];
  for (const source of sources) {
    const inside = `${target}/${basename(source)}`;
    const isTree = existsSync(`${joined(folder, source)}/`);
    for (const name of isFolder ? [inside] : made === 'nothing' ? [target] : [target, inside]) {
      // A tree would be merged into what is there, and `mv` replaces a link where `cp` writes through it.
      const there = kindOf(joined(folder, name));
      for (const file of await disk.locate(name, folder, 'change')) {
        const mayClash = there !== null || source.endsWith('/') || context.guards.reachInto(file.given, 'change');
        files.push(there === 'link' || (isTree && mayClash) ? { ...file, unchecked: true } : file);
      }
    }
  }
  return files;
}
