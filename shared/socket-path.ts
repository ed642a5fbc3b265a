import { join } from 'node:path';
import { isOnNetwork } from './network-folder.ts';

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
