import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { WebSocket } from 'ws';
import { Connection } from '../../client/connection/connection.ts';
import { Link } from '../../client/connection/link.ts';
import type { Handlers } from '../../daemon/server/socket/dispatch.ts';
import { Listener } from '../../daemon/server/socket/listener.ts';
import { messageOf } from '../../shared/errors.ts';
import type { DaemonFrame } from '../../shared/protocol/frames.ts';
import { PROTOCOL_VERSION } from '../../shared/protocol/wire.ts';

export const HELLO = { type: 'hello', protocol: PROTOCOL_VERSION, cwd: '/', env: {} };

/** A real socket in front of the given methods, until the test ends. Returns its path. */
export async function serve(handlers: Partial<Handlers>): Promise<string> {
  const folder = mkdtempSync('/tmp/annal-socket-');
  const listener = new Listener({
    service: Promise.resolve({
      handlers: handlers as Handlers,
      busy: () => false,
      isLost: async () => false,
      takeNotices: () => [],
      close: async () => {},
    }),
    isServing: () => true,
    stop: () => false,
    track: () => () => {},
    explain: messageOf,
  });
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const path = join(folder, 'daemon.sock');
  await listener.listen(path);
  return path;
}

/** Annal's own client. */
export async function ownClient(path: string): Promise<Connection> {
  const link = new Link(connect(path));
  onTestFinished(() => link.close());
  await link.opened;
  link.send(JSON.stringify(HELLO));
  await link.next();
  return new Connection(link);
}

export type PlainClient = { frames: DaemonFrame[]; closed: Promise<number>; send(frame: unknown): void };

/** Someone else's client. It sends strings and buffers as they are, and anything else as JSON. */
export async function plainClient(path: string, origin?: string): Promise<PlainClient> {
  const webSocket = new WebSocket('ws://localhost/', { createConnection: () => connect(path), origin });
  const frames: DaemonFrame[] = [];
  webSocket.on('message', (data) => frames.push(JSON.parse(data.toString()))).on('error', () => {});
  const closed = new Promise<number>((resolve) => webSocket.on('close', resolve));
  await once(webSocket, 'open');
  onTestFinished(() => webSocket.terminate());
  const send = (frame: unknown): void =>
    webSocket.send(typeof frame === 'string' || Buffer.isBuffer(frame) ? frame : JSON.stringify(frame));
  return { frames, closed, send };
}
