// A git directory of Annal's own for each project. Git sees none of the user's settings, hooks, attributes or variables.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod/mini';
import { codeOf, failure } from '../../shared/errors.ts';
import { parseJson } from '../../shared/json.ts';
import { sha256 } from '../files/hash.ts';
import { checkpointsFolder } from '../files/home-folders.ts';
import { Queues } from '../queues.ts';
import { openConnection } from '../store/sqlite/file.ts';

const GIT_SECONDS = 120;
const LOCK_POLL_MS = 25;

/** These outrank a project's `.gitattributes`, so that bytes go in and come out as they are. */
const ATTRIBUTES = '* -text -filter -ident -working-tree-encoding !eol !diff\n';
const SETTINGS = [
  'core.hooksPath=/dev/null',
  'core.fsmonitor=false',
  'core.protectNTFS=false',
  'core.quotePath=false',
  // Where two spellings are one file, undoing a rename between them would remove it.
  `core.ignoreCase=${process.platform === 'darwin'}`,
].flatMap((setting) => ['-c', setting]);

/** What the last client's environment led to. It is kept, since a span may have to be closed with no client. */
export const Access = z.object({
  git: z.string(),
  ignoreFiles: z.array(z.string()),
  usersIndex: z.string(),
  umask: z.int(),
});
export type Access = z.infer<typeof Access>;

/** A path, or any other output of git, with one character for each byte. A file's name need not be UTF-8. */
export type Bytes = string;
export const toBytes = (text: string): Bytes => Buffer.from(text).toString('latin1');
export const toText = (bytes: Bytes): string => Buffer.from(bytes, 'latin1').toString();
export const onDisk = (root: string, path: Bytes): Buffer => Buffer.from(`${toBytes(root)}/${path}`, 'latin1');
export const records = (output: Bytes, end = '\0'): Bytes[] => output.split(end).slice(0, -1);
export const asRecords = (all: readonly Bytes[], end = '\0'): Bytes => all.map((one) => one + end).join('');

/** Outermost first, each with its `/`. */
export const foldersOf = (path: Bytes): Bytes[] =>
  [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index + 1));

export type GitOptions = {
  cwd?: string;
  env?: Record<string, string | undefined>;
  input?: Bytes;
  signal?: AbortSignal | undefined;
  seconds?: number;
};

/** Runs git, and gives what `read` makes of its output. If that throws, git is stopped. */
export async function runGit<T>(
  git: string,
  args: string[],
  { cwd, env, input = '', signal, seconds = GIT_SECONDS }: GitOptions,
  read: (output: Readable) => Promise<T>,
): Promise<T> {
  const child = spawn(git, args, { cwd, env: { ...env }, signal, killSignal: 'SIGKILL' });
  const timer = setTimeout(() => child.kill('SIGKILL'), seconds * 1000);
  child.stdin.on('error', () => {}).end(Buffer.from(input, 'latin1'));
  try {
    const [value, complaint, [code]] = await Promise.all([
      read(child.stdout),
      buffer(child.stderr),
      once(child, 'close'),
    ]);
    if (code === 0) return value;
    const cause = complaint.toString().trim().split('\n').at(-1)?.slice(0, 500);
    throw failure(child.killed ? `git took more than ${seconds} seconds.` : `git failed: ${cause || `exit ${code}`}`);
  } finally {
    clearTimeout(timer);
    child.kill('SIGKILL');
  }
}

export const readBytes = async (output: Readable): Promise<Bytes> => (await buffer(output)).toString('latin1');

export const namesIn = (folder: string): string[] => (existsSync(folder) ? readdirSync(folder) : []);

/** A checkpoint is kept for as long as such a file names it. */
export type Ref = { session: string; tree: string; file: string };

const queues = new Queues();

export class Repository {
  readonly folder: string;

  constructor(folder: string) {
    this.folder = folder;
  }

  static of(home: string, root: string): Repository {
    return new Repository(join(checkpointsFolder(home), sha256(root).slice(0, 32)));
  }

  static all(home: string): Repository[] {
    const names = namesIn(checkpointsFolder(home)).filter((name) => /^[0-9a-f]{32}$/.test(name));
    return names.map((name) => new Repository(join(checkpointsFolder(home), name)));
  }

  /** One piece of work at a time, also among the daemons that share a home. The system frees a dead one's lock. */
  alone<T>(work: () => Promise<T>): Promise<T> {
    return queues.run(this.folder, async () => {
      mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      const lock = openConnection(join(this.folder, 'lock'), { timeout: 0 });
      try {
        for (; ; await sleep(LOCK_POLL_MS)) {
          try {
            lock.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE');
            break;
          } catch (error) {
            if (codeOf(error) !== 'SQLITE_BUSY') throw error;
          }
        }
        return await work();
      } finally {
        lock.close();
      }
    });
  }

  /** Made by hand, so that its format is the same under every version of git. */
  prepare(access: Access): void {
    if (!existsSync(join(this.folder, 'HEAD'))) {
      for (const name of ['objects', 'refs', 'info']) mkdirSync(join(this.folder, name), { recursive: true });
      this.write('info/attributes', ATTRIBUTES);
      this.write('HEAD', 'ref: refs/heads/none\n');
    }
    if (this.read('access.json') !== JSON.stringify(access)) this.write('access.json', JSON.stringify(access));
  }

  get access(): Access {
    const { data } = Access.safeParse(parseJson(this.read('access.json')));
    if (!data) throw failure("this project's checkpoints are not on this machine.");
    return data;
  }

  read(name: string): string {
    const file = join(this.folder, name);
    return existsSync(file) ? readFileSync(file, 'utf8') : '';
  }

  write(name: string, text: string): void {
    writeFileSync(join(this.folder, 'draft'), text);
    renameSync(join(this.folder, 'draft'), join(this.folder, name));
  }

  remove(...names: string[]): void {
    for (const name of names) rmSync(join(this.folder, name), { force: true });
  }

  stream<T>(args: string[], options: GitOptions, read: (output: Readable) => Promise<T>): Promise<T> {
    const { cwd = this.folder } = options;
    const env = { GIT_DIR: this.folder, GIT_WORK_TREE: cwd, GIT_CONFIG_NOSYSTEM: '1', GIT_ATTR_NOSYSTEM: '1' };
    return runGit(this.access.git, [...SETTINGS, ...args], { ...options, cwd, env: { ...env, ...options.env } }, read);
  }

  /** `cwd` is the work tree, for a command that needs one. */
  git(args: string[], options: GitOptions = {}): Promise<Bytes> {
    return this.stream(args, options, readBytes);
  }

  keep(session: string, tree: string): void {
    mkdirSync(join(this.folder, 'refs/sessions', session), { recursive: true });
    this.write(`refs/sessions/${session}/${tree}`, `${tree}\n`);
  }

  refs(sessions: readonly string[] = namesIn(join(this.folder, 'refs/sessions'))): Ref[] {
    return sessions.flatMap((session) => {
      const folder = join(this.folder, 'refs/sessions', session);
      return namesIn(folder).map((tree) => ({ session, tree, file: join(folder, tree) }));
    });
  }
}
