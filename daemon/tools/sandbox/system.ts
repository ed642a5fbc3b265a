// The system's own sandbox: bubblewrap on Linux, and sandbox-exec on macOS.
import { type ChildProcess, execFile } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { delimiter, dirname, isAbsolute, join } from 'node:path';
import { promisify } from 'node:util';
import { messageOf, refusal } from '../../../shared/errors.ts';
import { isInside, realPath } from '../../files/real-path.ts';
import { Layout, type Mount } from './layout.ts';

/** A real folder that is seen at another path. */
export type Alias = { at: string; folder: string; isWritable: boolean };

/** `sockets` is the folder of those that may be reached, and `port` the one on this machine that may be. */
type Confinement = { layout: Layout; aliases: Alias[]; cwd: string; sockets: string; port?: number | undefined };

export const HAS_MOUNTS = process.platform !== 'darwin';

export const SOCKETS_INSIDE = '/.annal';

const ISOLATED = ['--unshare-all', '--as-pid-1', '--cap-drop', 'ALL', '--new-session', '--die-with-parent'];
const PROBE_MS = 10_000;

function bubblewrap({ layout, aliases, cwd, sockets }: Confinement): string[] {
  // The root is one of its own, since the machine's has no place for the aliases, and cannot be written to make one.
  const root = readdirSync('/', { withFileTypes: true }).flatMap((entry) => {
    const path = `/${entry.name}`;
    if (entry.isSymbolicLink()) return ['--symlink', readlinkSync(path), path];
    const isOwn = path === '/dev' || path === '/proc' || layout.mounts.has(path);
    return isOwn || !entry.isDirectory() ? [] : ['--ro-bind-try', path, path];
  });
  const sealed: string[] = [];
  const empty = (path: string): string[] => {
    // Each mount takes time, and the root is empty and sealed already.
    if (dirname(path) === '/') return ['--dir', path];
    sealed.push('--remount-ro', path);
    return ['--tmpfs', path];
  };
  const bound = ({ at, folder, isWritable }: Alias): string[] => [isWritable ? '--bind' : '--ro-bind', folder, at];
  const tmp = aliases.find(({ at }) => at === '/tmp');
  const inTmp = new Set<string>();
  // What holds a mount in its /tmp must not be the command's to replace.
  const holderOf = (path: string): string[] => {
    const [, holder] = /^(\/tmp\/[^/]+)\//.exec(path) ?? [];
    const isNew = holder && layout.accessTo(holder) === 'veiled' && !layout.mounts.has(holder) && !inTmp.has(holder);
    return isNew && inTmp.add(holder) ? empty(holder) : [];
  };
  const mount = ({ path, access, isFolder }: Mount): string[] => {
    if (tmp && path === '/tmp' && access === 'veiled') return bound(tmp);
    const first = holderOf(path);
    if (access === 'veiled' || access === 'denied')
      return [...first, ...(isFolder ? empty(path) : ['--ro-bind', '/dev/null', path])];
    return [...first, ...bound({ at: path, folder: path, isWritable: access === 'writable' })];
  };
  const mounts = [...layout.mounts.values()].flatMap(mount);
  const links = [...layout.links].flatMap(([path, target]) =>
    dirname(path) === '/tmp' ? [] : [...holderOf(path), '--symlink', target, path],
  );
  const others = aliases.filter((alias) => alias !== tmp).flatMap(bound);
  return [
    ...root,
    '--dev',
    '/dev',
    '--proc',
    '/proc',
    ...mounts,
    ...links,
    ...others,
    ...['--ro-bind-try', sockets, SOCKETS_INSIDE],
    ...sealed,
    '--remount-ro',
    '/',
    ...ISOLATED,
    '--chdir',
    cwd,
    '--',
  ];
}

const SEATBELT = `(version 1) (deny default)
(allow process-exec process-fork sysctl-read file-read* file-ioctl ipc-posix-sem ipc-posix-shm)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.logger"))
(allow file-write-data (literal "/dev/null") (subpath "/dev/fd"))`;

/** A later rule wins, as a later mount does. */
function seatbelt({ layout, sockets, port }: Confinement): string[] {
  const rules = [...layout.mounts.values()].map(({ path, access }) => {
    const [all, itself] = [`(subpath ${JSON.stringify(path)})`, `(literal ${JSON.stringify(path)})`];
    if (access === 'writable') return `(allow file-read* file-write* ${all}) (deny file-write-unlink ${itself})`;
    return `(${access === 'shown' || access === 'locked' ? 'allow' : 'deny'} file-read-data ${all}) (deny file-write* ${all})`;
  });
  const ways = [`(remote unix-socket (subpath ${JSON.stringify(sockets)}))`, port && `(remote ip "localhost:${port}")`];
  const network = `(allow system-socket) (allow network-outbound ${ways.filter(Boolean).join(' ')})`;
  return ['-p', [SEATBELT, ...rules, network].join('\n')];
}

/** What goes between the sandbox's program and the command. */
export const sandboxArguments = HAS_MOUNTS ? bubblewrap : seatbelt;

/** Resolves once nothing runs in it. bwrap waits for the first process inside, which the kernel lets end only after all others. */
export async function endSandbox(program: ChildProcess): Promise<void> {
  const { pid, exitCode, signalCode } = program;
  if (!pid || exitCode !== null || signalCode !== null) return;
  const exited = new Promise((resolve) => program.once('exit', resolve));
  try {
    process.kill(Number.parseInt(readFileSync(`/proc/${pid}/task/${pid}/children`, 'latin1'), 10), 'SIGKILL');
  } catch {
    // It has started none yet, or this is macOS.
    program.kill('SIGKILL');
  }
  await exited;
}

const working = new Set<string>();

/** The sandbox's program, once it has been seen to work. None is taken from `writable` folders, where a command could put its own. */
export async function workingSandbox(path: string, writable: readonly string[]): Promise<string> {
  const folders = [...path.split(delimiter).filter(isAbsolute), '/usr/bin'];
  const program = folders
    .map((folder) => join(folder, HAS_MOUNTS ? 'bwrap' : 'sandbox-exec'))
    .filter(existsSync)
    .map(realPath)
    .find((file) => !writable.some((folder) => isInside(file, folder)));
  const wayOut = 'Nothing was run. To go without a sandbox, give --no-sandbox.';
  if (!program)
    throw refusal(
      `the sandbox needs bwrap, which is not on PATH. Install bubblewrap, as with "apt install bubblewrap". ${wayOut}`,
    );
  if (working.has(program)) return program;
  const layout = new Layout({ veiled: [], shown: [], writable: [], locked: [], denied: [] });
  const args = [...sandboxArguments({ layout, aliases: [], cwd: '/', sockets: '/var/empty' }), '/bin/sh', '-c', ':'];
  await promisify(execFile)(program, args, { env: {}, timeout: PROBE_MS }).catch((error: unknown) => {
    throw refusal(
      `the sandbox does not work here: ${messageOf(error).trim().split('\n').slice(1).join(' ') || `${program} failed`}\n` +
        'bwrap needs user namespaces. On Ubuntu, AppArmor must allow them to it; in a container, its own profile must. ' +
        wayOut,
    );
  });
  working.add(program);
  return program;
}
