import type { Socket } from 'node:net';
import { Receiver, Sender } from 'ws';
import type { DaemonFrame } from '../../shared/protocol/frames.ts';

/** Frames that may wait unread before the socket is paused. */
const UNREAD_FRAMES = 16;

// A random key and random masks guard against proxies, and there is none on a Unix socket.
const UPGRADE = [
  'GET / HTTP/1.1',
  'Host: localhost',
  'Connection: Upgrade',
  'Upgrade: websocket',
  'Sec-WebSocket-Version: 13',
  `Sec-WebSocket-Key: ${'A'.repeat(22)}==`,
  '\r\n',
].join('\r\n');
const zeroMask = (mask: Buffer): Buffer => mask.fill(0);

/**
 * The WebSocket to a daemon, read one frame at a time. It uses ws's framing without its WebSocket class, which would
 * start Node's HTTP client and OpenSSL in every call.
 */
export class Link {
  /** False if it closed first. */
  readonly opened: Promise<boolean>;
  /** The daemon's reason for closing, if it gave one. */
  closeCode: number | null = null;
  readonly #socket: Socket;
  readonly #sender: Sender;
  readonly #unread: DaemonFrame[] = [];
  #closed = false;
  #wake = (): void => {};

  constructor(socket: Socket) {
    this.#socket = socket;
    this.#sender = new Sender(socket, {}, zeroMask);
    socket.on('close', () => {
      this.#closed = true;
      this.#wake();
    });
    // Every error is followed by `close`.
    socket.on('error', () => {});
    this.opened = upgrade(socket);
    void this.opened.then(() => this.#receive());
  }

  /** The next frame, or null once the link has closed and all have been read. One reader at a time. */
  async next(): Promise<DaemonFrame | null> {
    if (this.#unread.length === 0 && !this.#closed) {
      this.#socket.resume();
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
    return this.#unread.shift() ?? null;
  }

  send(frame: string): void {
    this.#sender.send(frame, { binary: false, compress: false, fin: true, mask: true });
  }

  close(): void {
    this.#socket.destroy();
  }

  #receive(): void {
    const receiver = new Receiver({ skipUTF8Validation: true });
    receiver.on('message', (data: Buffer) => {
      if (this.#unread.push(JSON.parse(data.toString())) >= UNREAD_FRAMES) this.#socket.pause();
      this.#wake();
    });
    receiver.on('conclude', (code: number) => {
      this.closeCode = code;
      this.close();
    });
    receiver.on('error', () => this.close());
    this.#socket.on('data', (bytes) => receiver.write(bytes));
  }
}

/** The daemon sends no frame before it is sent one, so nothing follows the response's head. */
function upgrade(socket: Socket): Promise<boolean> {
  return new Promise((resolve) => {
    let head = '';
    const onData = (bytes: Buffer): void => {
      head += bytes.toString('latin1');
      if (!head.includes('\r\n\r\n')) return;
      if (head.startsWith('HTTP/1.1 101 ') && head.endsWith('\r\n\r\n')) resolve(true);
      else socket.destroy();
      socket.off('data', onData);
    };
    socket.on('data', onData).on('close', () => resolve(false));
    socket.write(UPGRADE);
  });
}
