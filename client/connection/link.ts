import type { Socket } from 'node:net';
import { WebSocket } from 'ws';
import type { DaemonFrame } from '../../shared/protocol/frames.ts';
import { SILENT_SECONDS } from './silent-daemon.ts';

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
  /** It was closed because the daemon answered nothing, not even a ping. */
  wentSilent = false;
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
    this.#watch(socket);
  }

  /** Counts its own ticks, since a client that was suspended or held up by its reader has not been kept waiting. */
  #watch(socket: Socket): void {
    const webSocket = this.#webSocket;
    let [heard, silence] = [0, 0];
    const timer = setInterval(() => {
      silence = socket.bytesRead > heard || webSocket.isPaused ? 0 : silence + 1;
      heard = socket.bytesRead;
      if (silence === 1 && webSocket.readyState === WebSocket.OPEN) webSocket.ping();
      if (silence < SILENT_SECONDS) return;
      this.wentSilent = true;
      this.close();
    }, 1000).unref();
    webSocket.on('close', () => clearInterval(timer));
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
