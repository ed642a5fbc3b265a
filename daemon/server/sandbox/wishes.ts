// What one command may see and change, by path.
import { existsSync, mkdirSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { Sandbox } from '../../../shared/events/session.ts';
import { socketPath } from '../../../shared/home.ts';
import { PACKAGE_ROOT } from '../../../shared/installation.ts';
import { MB } from '../../../shared/limits.ts';
import { policyOf, shelvesOf } from '../../core/calls/policy.ts';
import { ANY_READ, ANY_WRITE, guardsFor, type Subject } from '../../core/permissions/policy.ts';
import { setupOf } from '../../core/session.ts';
import { envFolder } from '../../files/home-folders.ts';
import { expandHome, isInside, realPath } from '../../files/real-path.ts';
import { projectFile } from '../../mcp/config.ts';
import { gitIn } from '../../project/git.ts';
import { readTextFile } from '../../project/read-file.ts';
import { claudeFolder, foldersDownFrom } from '../../project/root.ts';
import { findGuarded } from '../../tools/sandbox/guarded.ts';
import { Layout, type Wishes } from '../../tools/sandbox/layout.ts';
import { boundSockets, CREDENTIALS, PRIVATE_FOLDERS, toolFolders } from '../../tools/sandbox/machine.ts';
import { protectedIn } from '../../tools/sandbox/protected.ts';
import { type EffectContext, heldBy, type Preparation, rootIdOf, skillCopiesOf } from '../effects/context.ts';
import type { ProjectScan } from '../project-scan.ts';
import { extraWritable } from './places.ts';

/** A search for denied files is made again once it is this many times as old as it took. */
const SEARCH_LIFE = 10;
const FROM_GIT = '^(user\\.(name|email)|core\\.(hookspath|excludesfile))$';

type Remembered = { git?: Promise<Map<string, string>>; guarded?: { key: string; until: number; paths: string[][] } };
const remembered = new WeakMap<Preparation, Remembered>();

function memoryOf(context: EffectContext): Remembered {
  const { preparation } = heldBy(context);
  const memory = remembered.get(preparation) ?? {};
  remembered.set(preparation, memory);
  return memory;
}

/** The user's own git config is hidden, since it may hold tokens. These of its settings are passed on. */
export function gitSettings(context: EffectContext, path: string): Promise<Map<string, string>> {
  const { cwd } = setupOf(context.state);
  const { HOME, XDG_CONFIG_HOME } = heldBy(context).sender.env;
  const memory = memoryOf(context);
  memory.git ??= gitIn(cwd, { PATH: path, HOME, XDG_CONFIG_HOME })('config', '--get-regexp', FROM_GIT).then(
    (lines) => new Map([...(lines ?? '').matchAll(/^(\S+) (.*)$/gm)].map(([, name = '', value = '']) => [name, value])),
  );
  return memory.git;
}

/** Those that may not be read, and those that may not be changed. */
async function guardedFiles(
  context: EffectContext,
  sandbox: Sandbox,
  roots: string[],
  wishes: Wishes,
): Promise<string[][]> {
  const { deny, cwd, home } = policyOf(context.state);
  const patternsOf = (subject: Subject, paths: string[]): string[] => [
    ...guardsFor(subject, deny).flatMap(({ pattern }) => pattern ?? []),
    ...paths.map((path) => `/${path}`),
  ];
  const lists = [patternsOf(ANY_READ, sandbox.deny_read), patternsOf(ANY_WRITE, sandbox.deny_write)];
  if (lists.flat().length === 0) return [];
  const [memory, key, start] = [memoryOf(context), JSON.stringify(lists), performance.now()];
  if (memory.guarded?.key === key && start < memory.guarded.until) return memory.guarded.paths;
  const layout = new Layout({ ...wishes, locked: [], denied: [] });
  const isShown = (path: string): boolean => layout.accessTo(realPath(path)) !== 'veiled';
  const paths = await Promise.all(lists.map((patterns) => findGuarded(patterns, { cwd, home, roots, isShown })));
  memory.guarded = { key, paths, until: start + SEARCH_LIFE * (performance.now() - start) };
  return paths;
}

/** Thousands of skills lie in a few folders. */
function skillFolders({ catalog, plugins }: ProjectScan): string[] {
  const own = [...catalog.folders().values()].map((folder) =>
    basename(dirname(folder)) === 'skills' ? dirname(folder) : folder,
  );
  return [...new Set([...own, ...plugins.map(({ root }) => root)])];
}

const firstMissing = (path: string): string => (existsSync(dirname(path)) ? path : firstMissing(dirname(path)));

type Command = { line: string; path: string; output: string; roots: string[]; git: Map<string, string> };

/** `reserved` must exist before the mounts are worked out. */
export async function wishesFor(
  { line, path, output, roots, git }: Command,
  sandbox: Sandbox,
  context: EffectContext,
): Promise<Wishes & { reserved: string[] }> {
  const { state, home } = context;
  const { cwd, folders } = setupOf(state);
  const { sender, preparation } = heldBy(context);
  const { scan } = preparation;
  const [shelves, jobs] = [shelvesOf(folders), join(folders.work, '.jobs')];
  // The daemon writes there, so no link may take its place.
  mkdirSync(jobs, { recursive: true });

  const guards = roots.map((root) =>
    protectedIn(root, isInside(realPath(cwd), root) ? foldersDownFrom(root, cwd) : [root]),
  );
  const fromGit = (name: string): string[] =>
    [git.get(name) ?? []].flat().map((given) => resolve(folders.project, expandHome(given, folders.home)));
  const skills = skillFolders(scan).filter((folder) => roots.every((root) => !isInside(root, folder)));
  const settings = [...scan.settingsFiles, projectFile(folders.project)];
  const holdsSecret = (file: string): boolean => {
    const read = readTextFile(file, 4 * MB);
    return read !== null && 'text' in read && sender.masker.text(read.text) !== read.text;
  };
  // There may be hundreds of spilled results, and a command names those that it wants.
  const isWanted = (file: string): boolean => dirname(file) !== folders.blobs || line.includes(basename(file));
  const files = policyOf(state).readable.filter((file) => dirname(file) !== dirname(shelves.tmp) && isWanted(file));
  const reserved = [
    ...guards.flatMap((one) => one.reserved),
    ...fromGit('core.hookspath')
      .filter((hooks) => isInside(hooks, folders.project))
      .map(firstMissing),
  ];

  const wishes: Wishes = {
    veiled: [...PRIVATE_FOLDERS, folders.home, home, claudeFolder(scan), dirname(socketPath(home, process.env))].concat(
      sender.env.XDG_RUNTIME_DIR || [],
    ),
    shown: [
      ...[...toolFolders(path, folders.home), process.execPath, PACKAGE_ROOT, ...fromGit('core.excludesfile')],
      ...[...skills, ...sandbox.allow_read, folders.outputs, envFolder(home, rootIdOf(state))],
      ...skillCopiesOf(context),
      ...scan.catalog.installed.flatMap(({ path, folder }) =>
        folder && folder !== dirname(path) ? dirname(path) : [],
      ),
      // An attachment that has become a link must not bring in what that leads to.
      ...files.filter((file) => realPath(file) === file),
    ],
    writable: [
      ...roots,
      ...guards.flatMap((one) => one.writable),
      ...sandbox.allow_write,
      folders.work,
      output,
      shelves.tmp,
    ],
    locked: [...reserved, ...guards.flatMap((one) => one.locked), ...skills, ...settings, jobs],
    denied: [
      ...CREDENTIALS.map((name) => join(folders.home, name)),
      ...boundSockets(),
      ...settings.filter(holdsSecret),
    ],
  };
  const searched = [...roots, ...extraWritable(sandbox), ...sandbox.allow_read];
  const [unreadable = [], unwritable = []] = await guardedFiles(context, sandbox, searched, wishes);
  return { ...wishes, reserved, locked: [...wishes.locked, ...unwritable], denied: [...wishes.denied, ...unreadable] };
}
