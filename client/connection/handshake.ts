import { connect, type Socket } from 'node:net';
import { dirname } from 'node:path';
import { ownConditions } from '../../shared/conditions.ts';
import { codeOf, failure, messageOf } from '../../shared/errors.ts';
import { BUILD } from '../../shared/installation.ts';
import type { DaemonFrame } from '../../shared/protocol/frames.ts';
import { PROTOCOL_VERSION } from '../../shared/protocol/wire.ts';
import { isOwnFolder, type Place } from './address.ts';
import type { Link } from './link.ts';
import { SilentDaemon } from './silent-daemon.ts';

/** For a daemon that answers pings, and is still opening its database. */
const PATIENCE_SECONDS = 60;
const NOBODY_LISTENS = ['ENOENT', 'ECONNREFUSED', 'ECONNRESET', 'EAGAIN'];

export type Daemon = { link: Link; hello: Extract<DaemonFrame, { type: 'hello' }> };

/**
 * Says hello to the daemon at `path`. Null if none is there, or it is on its way out. Until it has `started`, which an
 * upgrade of its database can delay, it is given all the time that it needs.
 */
export async function greet(path: string, place: Place, started?: Promise<unknown>): Promise<Daemon | null> {
  const socket = isOwnFolder(dirname(path)) ? await openSocket(path) : null;
  if (!socket) return null;
  // Not loaded sooner, so that a daemon which has to be started does not wait for ws.
  const link = new (await import('./link.ts')).Link(socket);
  await started;
  let silent = false;
  const timer = setTimeout(() => {
    silent = true;
    link.close();
  }, PATIENCE_SECONDS * 1000);
  if (await link.opened) link.send(helloFrame(place));
  const answer = await link.next();
  clearTimeout(timer);
  if (answer?.type === 'hello') return { link, hello: answer };
  link.close();
  if (answer?.type === 'unavailable') throw failure(answer.message);
  if (silent || link.wentSilent) throw new SilentDaemon(path);
  return null;
}

function openSocket(path: string): Promise<Socket | null> {
  return new Promise((resolve, reject) => {
    const socket = connect(path, () => resolve(socket)).on('error', (error) => {
      if (NOBODY_LISTENS.includes(codeOf(error) ?? '')) resolve(null);
      else reject(failure(`cannot reach the daemon (${messageOf(error)}). Remove that file, or set ANNAL_HOME.`));
    });
  });
}

function helloFrame({ cwd, env }: Place): string {
  return JSON.stringify({
    type: 'hello',
    protocol: PROTOCOL_VERSION,
    build: BUILD,
    cwd,
    env,
    conditions: ownConditions(),
  });
}
