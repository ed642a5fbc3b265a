// Nothing is checked out: files are read from the objects, so no filter, hook, submodule or attribute has a say.
import { once } from 'node:events';
import { readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { failure, refusal } from '../../shared/errors.ts';
import { DOWNLOAD_BYTES, INSTALL_BYTES, MB } from '../../shared/limits.ts';
import type { Caller } from '../caller.ts';
import { withoutRepository } from '../project/git.ts';
import { supervise } from '../tools/process/supervise.ts';
import { ALLOWED_PROTOCOLS, type Repository } from './source.ts';
import { type Entry, LINK, NOT_HASHED, refuseCrowded, type Tree, UNHASHED } from './tree.ts';

const MINUTES = 5;

/** Git has no terminal here, and these keep it from asking in a window. */
const VARIABLES = {
  GIT_ALLOW_PROTOCOL: ALLOWED_PROTOCOLS,
  GIT_NO_LAZY_FETCH: '1',
  GIT_TERMINAL_PROMPT: '0',
  GIT_ASKPASS: '',
  SSH_ASKPASS_REQUIRE: 'never',
  GCM_INTERACTIVE: 'never',
};
/** What is fetched stays one file, so that a limit on files' size bounds it. */
const SETTINGS = ['fetch.unpackLimit=1', 'core.hooksPath=/dev/null', 'maintenance.auto=false', 'gc.auto=0'].flatMap(
  (setting) => ['-c', setting],
);

const UNFIT_MODES: Record<string, string> = { 120000: LINK, 160000: 'a submodule' };

/** A tree can be made by hand, with names that git itself would never check out. */
function entryOf(path: string, mode: string, size: number): Entry {
  const names = path.split('/');
  const unhashed = names.findIndex((name) => UNHASHED.includes(name));
  const entry = { path, size, executable: mode === '100755' };
  if (unhashed !== -1) return { ...entry, path: names.slice(0, unhashed + 1).join('/'), unfit: NOT_HASHED };
  const isUnsafe = names.some((name) => /^(\.{0,2}|\.git)$|\uFFFD/i.test(name.replace(/\p{Cf}/gu, '')));
  return { ...entry, unfit: isUnsafe ? 'an unsafe name' : UNFIT_MODES[mode] };
}

/** Git's first lines, in which it may repeat the URL. */
function complaintOf(stderr: Buffer, { url }: Repository): string {
  const text = stderr.toString().replace(/(?<=:\/\/)[^/\s]*@/g, '');
  const query = URL.parse(url)?.search;
  const lines = (query ? text.replaceAll(query, '') : text).split(/[\r\n]+/).filter(Boolean);
  return lines.slice(0, 2).join(' ').slice(0, 500);
}

/** A few objects can stand for a tree without end. */
async function collect(stream: AsyncIterable<Buffer>): Promise<Buffer> {
  const pieces: Buffer[] = [];
  let size = 0;
  for await (const piece of stream) {
    pieces.push(piece);
    size += piece.length;
    if (size > INSTALL_BYTES + MB) refuseCrowded(Number.POSITIVE_INFINITY, 'the repository');
  }
  return Buffer.concat(pieces);
}

/** Fetches one commit, which can be read until `work` ends. */
export async function withRepository<T>(
  repository: Repository,
  { home, env, conditions, signal }: Caller & { home: string },
  work: (tree: Tree) => Promise<T>,
): Promise<T> {
  const { url, shown, ref } = repository;
  const limits = { fsize: [DOWNLOAD_BYTES, DOWNLOAD_BYTES] satisfies [number, number] };
  const context = { home, signal, conditions: { ...conditions, limits } };
  const ending = await supervise(context, MINUTES * 60_000, async ({ folder, start }) => {
    const where = { cwd: folder, env: { ...withoutRepository(env), ...VARIABLES, GIT_DIR: folder } };

    async function run(program: string, ...args: string[]): Promise<Buffer> {
      const child = start(program, args, where);
      const [out, err, [code]] = await Promise.all([collect(child.stdout), collect(child.stderr), once(child, 'exit')]);
      if (code === 0) return out;
      if (code === 127) throw refusal(`git is needed to fetch ${shown}. Install it, or name a folder.`);
      if (isFull(folder))
        throw refusal(`${shown} is over the limit of ${DOWNLOAD_BYTES / MB} MB. Clone it, and name a folder in it.`);
      throw failure(
        `cannot fetch ${shown}: ${complaintOf(err, repository)}\n` +
          "Check the address, and give a commit by its whole id. A private repository needs an SSH key or git's credential helper.",
      );
    }
    const git = (...args: string[]): Promise<Buffer> => run('git', ...SETTINGS, ...args);

    await git('init', '--quiet', '--bare', '--template=');
    await git('fetch', '--quiet', '--depth=1', '--no-tags', '--no-recurse-submodules', '--', url, ref ?? 'HEAD');
    const commit = (await git('rev-parse', '--verify', 'FETCH_HEAD^{commit}')).toString().trim();
    const listing = await git('ls-tree', '-r', '-l', '-z', commit);
    const cat = (ids: string[]): Promise<Buffer> => {
      writeFileSync(join(folder, 'wanted'), ids.map((id) => `${id}\n`).join(''));
      return run('/bin/sh', '-c', 'exec git cat-file --batch= <wanted');
    };
    return work(treeOf(commit, listing.toString(), shown, cat));
  });
  if ('result' in ending) return ending.result;
  throw failure(`${shown} was not fetched within ${MINUTES} minutes. Clone it, and name its folder.`);
}

function isFull(folder: string): boolean {
  const files = readdirSync(folder, { recursive: true, encoding: 'utf8' });
  return files.some((file) => statSync(join(folder, file)).size >= DOWNLOAD_BYTES);
}

function treeOf(commit: string, listing: string, shown: string, cat: (ids: string[]) => Promise<Buffer>): Tree {
  const ids = new Map<Entry, string>();
  for (const [, mode = '', id = '', size, path = ''] of listing.matchAll(/(\d+) \w+ (\w+) +(\S+)\t([^\0]*)\0/g)) {
    ids.set(entryOf(path, mode, Number(size) || 0), id);
    refuseCrowded(ids.size, shown);
  }
  return {
    commit,
    entries: [...ids.keys()],
    async read(entries) {
      const all = await cat(entries.map((entry) => ids.get(entry) ?? ''));
      // Each has a line end before it and after it.
      let end = -1;
      return entries.map(({ size }) => {
        end += size + 2;
        return all.subarray(end - size, end);
      });
    },
  };
}
