import { once } from 'node:events';
import { chmodSync, mkdirSync, rmSync } from 'node:fs';
import { createServer, type IncomingMessage } from 'node:http';
import { dirname } from 'node:path';
import { WebSocketServer } from 'ws';
import { failure, messageOf } from '../../../shared/errors.ts';
import { FRAME_BYTES } from '../../../shared/limits.ts';
import { CLOSE } from '../../../shared/protocol/wire.ts';
import { type Daemon, Peer } from './peer.ts';

/** A dropped client learns why only when it reads on, which may be long after. */
const CLOSE_TIMEOUT_MS = 60 * 60 * 1000;
const BACKLOG = 1024;

/** A browser always sends an origin, and no web page has any business here. */
const isWelcome = ({ headers }: IncomingMessage): boolean =>
  headers.origin === undefined && headers['sec-websocket-origin'] === undefined;

/** Accepts WebSockets on a Unix socket. */
export class Listener {
  readonly #daemon: Daemon;
  readonly #peers = new Map<Peer, Promise<void>>();

  constructor(daemon: Daemon) {
    this.#daemon = daemon;
  }

  /** Only the holder of the lock may call this, since it removes whatever socket is there. */
  async listen(path: string, until?: AbortSignal): Promise<void> {
    const options = { noServer: true, path: '/', maxPayload: FRAME_BYTES, closeTimeout: CLOSE_TIMEOUT_MS };
    const webSockets = new WebSocketServer(options);
    const server = createServer((request, response) => response.writeHead(isWelcome(request) ? 426 : 403).end());
    server.on('upgrade', (request, socket, head) => {
      if (!isWelcome(request)) {
        socket.on('error', () => {}).end('HTTP/1.1 403 Forbidden\r\nConnection: close\r\n\r\n', () => socket.destroy());
        return;
      }
      webSockets.handleUpgrade(request, socket, head, (webSocket) => {
        const peer = new Peer(webSocket, socket, this.#daemon);
        const closed = new Promise((resolve) => webSocket.on('close', resolve));
        this.#peers.set(
          peer,
          closed.then(() => void this.#peers.delete(peer)),
        );
      });
    });
    try {
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      rmSync(path, { force: true });
      await once(server.listen({ path, backlog: BACKLOG, ...(until && { signal: until }) }), 'listening');
      chmodSync(path, 0o600);
    } catch (error) {
      throw failure(`cannot listen on ${path} (${messageOf(error)}). Set ANNAL_HOME to a folder on a local disk.`);
    }
    // A connection that could not be accepted, for want of descriptors, harms no other.
    server.on('error', () => {});
  }

  hasClients(): boolean {
    return [...this.#peers.keys()].some((peer) => peer.isGreeted);
  }

  /** Resolves once every client has read all that was sent to it. */
  async closeConnections(): Promise<void> {
    for (const peer of this.#peers.keys()) peer.outbox.close(CLOSE.stopping, 'the daemon is stopping');
    await Promise.all(this.#peers.values());
  }
}
