import { existsSync } from 'node:fs';
import type { Duplex } from 'node:stream';
import type { WebSocket } from 'ws';
import { AnnalError, refusal } from '../../../shared/errors.ts';
import { TurnOptions } from '../../../shared/events/turn.ts';
import { BUILD, PACKAGE_ROOT, VERSION } from '../../../shared/installation.ts';
import type { ClientFrame } from '../../../shared/protocol/frames.ts';
import { CLOSE, PROTOCOL_VERSION, REMOVED_BUILD, REQUESTS_AT_ONCE } from '../../../shared/protocol/wire.ts';
import type { Caller } from '../../caller.ts';
import { INHERITED } from '../../files/conditions.ts';
import { dispatch, parseFrame, type Service } from './dispatch.ts';
import { Outbox } from './outbox.ts';

type Hello = Extract<ClientFrame, { type: 'hello' }>;
export type Request = Extract<ClientFrame, { type: 'request' }>;

/** What a connection needs of the daemon's process. */
export interface Daemon {
  readonly service: Promise<Service>;
  /** False once the daemon is on its way out. */
  isServing(): boolean;
  /** False if `ifIdle` found it busy. */
  stop(ifIdle: boolean): boolean;
  /** Notes a request, until the returned function is called. */
  track(request: Request): () => void;
  /** An error in words for the user. */
  explain(error: unknown): string;
  /** Where not all is served: throws, or gives the caller that the request is to have. */
  admit?(request: Request, caller: Caller): Caller;
}

/** One client's connection: a handshake, then any number of requests. */
export class Peer {
  readonly outbox: Outbox;
  readonly #daemon: Daemon;
  readonly #open = new Set<number>();
  #hello: Hello | null = null;
  /** No answer may overtake the greeting. */
  #greeting: Promise<void> | undefined;

  constructor(webSocket: WebSocket, socket: Duplex, daemon: Daemon) {
    this.#daemon = daemon;
    this.outbox = new Outbox(webSocket, socket);
    webSocket.on('message', (data, isBinary) => this.#receive(isBinary ? null : parseFrame(data.toString())));
    // An oversized or malformed WebSocket frame. ws closes the connection, with the right code.
    webSocket.on('error', () => {});
  }

  get isGreeted(): boolean {
    return this.#hello !== null && !this.outbox.signal.aborted;
  }

  #receive(frame: ClientFrame | null): void {
    if (this.outbox.signal.aborted) return;
    if (frame?.type === 'stop') {
      if (!this.#daemon.stop(frame.if_idle ?? false)) void this.outbox.send({ type: 'busy' });
    } else if (!this.#daemon.isServing()) {
      this.outbox.close(CLOSE.stopping, 'the daemon is stopping');
    } else if (frame?.type === 'hello' && !this.#hello) {
      this.#greeting = this.#greet(frame);
    } else if (frame?.type === 'request' && this.#hello && this.#hasRoomFor(frame)) {
      void this.#answer(frame, this.#hello);
    } else {
      this.outbox.close(CLOSE.badFrame, 'malformed or out of turn; see docs/protocol.md');
    }
  }

  #hasRoomFor({ id }: Request): boolean {
    return !this.#open.has(id) && this.#open.size < REQUESTS_AT_ONCE;
  }

  async #greet(hello: Hello): Promise<void> {
    this.#hello = hello;
    try {
      // The client then starts another, on whatever is the log now.
      if (await (await this.#daemon.service).isLost()) return void this.#daemon.stop(false);
      // A daemon whose installation was removed has lost its bundled skills, so any client should replace it.
      const build = existsSync(PACKAGE_ROOT) ? BUILD : REMOVED_BUILD;
      await this.outbox.send({
        type: 'hello',
        protocol: PROTOCOL_VERSION,
        build,
        version: VERSION,
        pid: process.pid,
        conditions: INHERITED,
        options: Object.keys(TurnOptions.shape),
      });
    } catch (error) {
      await this.outbox.send({ type: 'unavailable', message: this.#daemon.explain(error) });
    }
  }

  async #answer(request: Request, { protocol, cwd, env, conditions = INHERITED }: Hello): Promise<void> {
    const { id, method, params } = request;
    const { outbox } = this;
    const caller: Caller = {
      cwd,
      env,
      conditions,
      signal: outbox.signal,
      send: (item) => outbox.send({ type: 'item', id, item }),
    };
    const finish = this.#daemon.track(request);
    this.#open.add(id);
    try {
      await this.#greeting;
      const { handlers, takeNotices } = await this.#daemon.service;
      for (const text of takeNotices()) await caller.send({ kind: 'notice', text });
      if (protocol !== PROTOCOL_VERSION) {
        throw refusal(`this daemon speaks protocol ${PROTOCOL_VERSION}, not ${protocol}. Upgrade the older side.`);
      }
      const result = await dispatch(handlers, method, params, this.#daemon.admit?.(request, caller) ?? caller);
      await outbox.send({ type: 'response', id, result: result ?? null });
    } catch (error) {
      const code = error instanceof AnnalError ? error.code : 'failed';
      if (!outbox.signal.aborted) void outbox.send({ type: 'error', id, code, message: this.#daemon.explain(error) });
    } finally {
      this.#open.delete(id);
      finish();
    }
  }
}
