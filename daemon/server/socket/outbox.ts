import type { Duplex } from 'node:stream';
import type { WebSocket } from 'ws';
import { MB } from '../../../shared/limits.ts';
import type { DaemonFrame } from '../../../shared/protocol/frames.ts';
import { CLOSE } from '../../../shared/protocol/wire.ts';

/** With more than this unsent, a sender that can wait is made to. */
const WAIT_BYTES = MB / 4;
/** With more than this unsent, the client is dropped. That bounds what one connection can hold in memory. */
const DROP_BYTES = 16 * MB;

/** The sending side of one connection. */
export class Outbox {
  readonly #webSocket: WebSocket;
  readonly #socket: Duplex;
  readonly #closed = new AbortController();
  readonly #waiting = new Set<() => void>();

  constructor(webSocket: WebSocket, socket: Duplex) {
    this.#socket = socket;
    this.#webSocket = webSocket;
    webSocket.on('close', () => this.#release());
  }

  /** Aborted once nothing more can be sent. */
  get signal(): AbortSignal {
    return this.#closed.signal;
  }

  /** Resolves once there is room for more, or the connection has closed. */
  async send(frame: DaemonFrame): Promise<void> {
    if (this.signal.aborted) return;
    if (this.#webSocket.bufferedAmount > DROP_BYTES) return this.close(CLOSE.tooSlow, 'too slow; resume by seq');
    const text = JSON.stringify(frame);
    if (frame.type === 'item') this.#gather();
    if (this.#webSocket.bufferedAmount + text.length < WAIT_BYTES) return this.#webSocket.send(text);
    return new Promise((resolve) => {
      this.#waiting.add(resolve);
      this.#webSocket.send(text, () => {
        this.#waiting.delete(resolve);
        resolve();
      });
    });
  }

  /** What was already sent still arrives, ahead of the code. */
  close(code: number, reason: string): void {
    this.#webSocket.close(code, reason);
    this.#release();
  }

  /** The items of one moment go in one write, which wakes the client once. */
  #gather(): void {
    if (this.#socket.writableCorked > 0) return;
    this.#socket.cork();
    setImmediate(() => this.#socket.uncork());
  }

  #release(): void {
    this.#closed.abort();
    for (const resume of this.#waiting) resume();
  }
}
