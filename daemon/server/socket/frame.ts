import { isAbsolute } from 'node:path';
import { parseJson } from '../../../shared/json.ts';
import { ClientFrame } from '../../../shared/protocol/frames.ts';

/** Null for anything that is not a frame of the protocol. */
export function parseFrame(text: string): ClientFrame | null {
  const { data: frame } = ClientFrame.safeParse(parseJson(text));
  // The daemon has no directory of its own to take a relative one from.
  return !frame || (frame.type === 'hello' && !isAbsolute(frame.cwd)) ? null : frame;
}
