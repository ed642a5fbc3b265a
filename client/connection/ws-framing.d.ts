import type { Socket } from 'node:net';
import type { Writable } from 'node:stream';

// ws exports these two, but its types leave them out.
declare module 'ws' {
  export class Receiver extends Writable {
    constructor(options: { skipUTF8Validation: boolean });
  }

  export class Sender {
    constructor(socket: Socket, extensions: object, generateMask: (mask: Buffer) => void);
    send(text: string, options: { binary: boolean; compress: boolean; fin: boolean; mask: boolean }): void;
  }
}
