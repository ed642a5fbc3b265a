import { existsSync, realpathSync, statfsSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';

/** Where everything is kept. The path is real, so that every spelling of one home leads to one daemon. */
export function annalHome(env: Readonly<NodeJS.ProcessEnv>): string {
  const given = env.ANNAL_HOME || '~/.annal';
  return realOnceCreated(
    resolve(given.replace(/^~(?=\/|$)/, () => env.HOME || process.getBuiltinModule('node:os').homedir())),
  );
}

function realOnceCreated(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return join(realOnceCreated(dirname(path)), basename(path));
  }
}

const LINUX_NETWORK_TYPES = {
  nfs: 0x6969,
  smb: 0x517b,
  smb2: 0xfe534d42,
  cifs: 0xff534d42,
  afs: 0x5346414f,
  kafs: 0x6b414653,
  ceph: 0x00c36400,
  lustre: 0x0bd00bd0,
  gpfs: 0x47504653,
  beegfs: 0x19830326,
  gfs2: 0x01161970,
  ocfs2: 0x7461636f,
  plan9: 0x01021997,
  fuse: 0x65735546,
};

/** Whether other hosts may see this folder. A wrong yes is harmless, so what cannot be told apart counts as one. */
export function isOnNetwork(folder: string): boolean {
  if (!existsSync(folder)) return isOnNetwork(dirname(folder));
  if (process.platform === 'linux') return Object.values(LINUX_NETWORK_TYPES).includes(statfsSync(folder).type >>> 0);
  // macOS numbers its file system types as it loads them, so only the start-up disk is known to be local.
  return statSync(folder).dev !== statSync('/tmp').dev;
}

/** A longer socket path is cut in silence. macOS allows the least, 103 bytes. */
const PATH_BYTES = 100;

/** Most calls need none, and so do not wait for `node:crypto` to load. */
function digest(text: string): string {
  return process.getBuiltinModule('node:crypto').createHash('sha256').update(text).digest('hex').slice(0, 16);
}

/** One daemon serves one database, and a home may have several. */
export const daemonName = (databaseUrl: string | null): string =>
  databaseUrl ? `daemon-${digest(databaseUrl)}` : 'daemon';

/**
 * Where the daemon of this home and database listens. A tool's `annal` is told by `ANNAL_SOCKET`, since it is not given
 * the database's URL.
 */
export function socketPath(home: string, env: Readonly<NodeJS.ProcessEnv>): string {
  if (env.ANNAL_SOCKET) return env.ANNAL_SOCKET;
  const name = `${daemonName(env.ANNAL_DATABASE_URL ?? null)}.sock`;
  const inHome = join(home, name);
  // A folder beside the socket goes on tools' PATH, which cannot hold a colon.
  const suits = Buffer.byteLength(inHome) <= PATH_BYTES && !home.includes(':') && !isOnNetwork(home);
  // Not TMPDIR: it differs between terminals, and may be long itself.
  return suits ? inHome : `/tmp/annal-${process.getuid?.()}/${digest(home)}-${name}`;
}

/** A symbolic link whose text is the daemon's pid. Unlike a file's text, that takes no room on a full disk. */
export const pidPath = (socket: string): string => socket.replace(/(\.sock)?$/, '.pid');
