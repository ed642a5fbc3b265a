import type { Socket } from 'node:net';
import { WebSocket } from 'ws';
import type { DaemonFrame } from '../../shared/protocol/frames.ts';

/** Frames that may wait unread before the socket is paused. */
const UNREAD_FRAMES = 16;

/** The WebSocket to a daemon, read one frame at a time. */
export class Link {
  /** False if it closed first. */
  readonly opened: Promise<boolean>;
  closeCode: number | null = null;
  readonly #webSocket: WebSocket;
  readonly #unread: DaemonFrame[] = [];
  #wake = (): void => {};

  constructor(socket: Socket) {
    // A ws+unix: URL cannot hold a path with a space or a colon.
    const webSocket = new WebSocket('ws://localhost/', {
      createConnection: () => socket,
      perMessageDeflate: false,
      maxPayload: 0,
    });
    this.#webSocket = webSocket;
    this.opened = new Promise((resolve) => webSocket.on('open', () => resolve(true)).on('close', () => resolve(false)));
    webSocket.on('message', (data) => {
      if (this.#unread.push(JSON.parse(data.toString())) >= UNREAD_FRAMES) webSocket.pause();
      this.#wake();
    });
    webSocket.on('close', (code) => {
      this.closeCode = code;
      this.#wake();
    });
    // Every error is followed by `close`.
    webSocket.on('error', () => {});
  }

  /** The next frame, or null once the link has closed and all have been read. One reader at a time. */
  async next(): Promise<DaemonFrame | null> {
    if (this.#unread.length === 0 && this.closeCode === null) {
      if (this.#webSocket.isPaused) this.#webSocket.resume();
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
    return this.#unread.shift() ?? null;
  }

  send(frame: string): void {
    this.#webSocket.send(frame);
  }

  close(): void {
    this.#webSocket.terminate();
  }
}
