import type { Caller } from '../caller.ts';

const PIECE_LENGTH = 256 * 1024;

const isHighSurrogate = (unit: number): boolean => unit >= 0xd800 && unit <= 0xdbff;

/** Sends part of a document in frames of bounded size, each of which the client can write out by itself. */
export async function sendText(caller: Caller, text: string): Promise<void> {
  for (let start = 0; start < text.length; ) {
    caller.signal.throwIfAborted();
    const end = start + PIECE_LENGTH - Number(isHighSurrogate(text.charCodeAt(start + PIECE_LENGTH - 1)));
    await caller.send({ kind: 'text', text: text.slice(start, end) });
    start = end;
  }
}
