import type { Socket } from 'node:net';
import { WebSocket } from 'ws';
import type { DaemonFrame } from '../../shared/protocol/frames.ts';

/** Frames that may wait unread before the socket is paused. */
const UNREAD_FRAMES = 16;
/** What ws reports where the other side gave no code. */
const CUT_OFF = 1006;

/** The WebSocket to a daemon, read one frame at a time. */
export class Link {
  /** False if it closed first. */
  readonly opened: Promise<boolean>;
  /** The daemon's reason for closing, if it gave one. */
  closeCode: number | null = null;
  readonly #webSocket: WebSocket;
  readonly #unread: DaemonFrame[] = [];
  #wake = (): void => {};

  constructor(socket: Socket) {
    // The daemon is trusted with the size of a frame.
    const options = { createConnection: () => socket, perMessageDeflate: false, maxPayload: 0 };
    const webSocket = new WebSocket('ws://localhost/', options);
    this.#webSocket = webSocket;
    this.opened = new Promise((resolve) => webSocket.on('open', () => resolve(true)).on('close', () => resolve(false)));
    webSocket.on('message', (data) => {
      if (this.#unread.push(JSON.parse(data.toString())) >= UNREAD_FRAMES) webSocket.pause();
      this.#wake();
    });
    webSocket.on('close', (code) => {
      if (code !== CUT_OFF) this.closeCode = code;
      this.#wake();
    });
    // Every error is followed by `close`.
    webSocket.on('error', () => {});
  }

  /** The next frame, or null once the link has closed and all have been read. One reader at a time. */
  async next(): Promise<DaemonFrame | null> {
    if (this.#unread.length === 0 && this.#webSocket.readyState !== WebSocket.CLOSED) {
      this.#webSocket.resume();
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
    return this.#unread.shift() ?? null;
  }

  /** Only once it has opened. A frame sent after it has closed is dropped. */
  send(frame: string): void {
    this.#webSocket.send(frame);
  }

  close(): void {
    this.#webSocket.terminate();
  }
}
