import { setImmediate } from 'node:timers/promises';
import { nestsDeeper, parseJson } from '../../shared/json.ts';
import { EVENT_BYTES, MB, NESTING, RESPONSE_BYTES } from '../../shared/limits.ts';
import { PastLimit } from './faults.ts';

/** How much is read before other sessions get their turn. */
const SLICE_BYTES = 128 * 1024;
/** The levels of an API's own that may lie around a call's input. */
const ENVELOPE_LEVELS = 10;

/** Holds a response to its limits as it is read. */
export class Meter {
  #total = 0;
  #sinceEvent = 0;

  async *over(source: AsyncIterable<Uint8Array> | Uint8Array[]): AsyncGenerator<Uint8Array> {
    let pausedAt = 0;
    for await (const chunk of source) {
      this.#total += chunk.length;
      this.#sinceEvent += chunk.length;
      if (this.#total > RESPONSE_BYTES) throw new PastLimit('a response', `${RESPONSE_BYTES / MB} MB`);
      if (this.#sinceEvent > EVENT_BYTES) throw new PastLimit('a line or an event', `${EVENT_BYTES / MB} MB`);
      yield chunk;
      if (this.#total - pausedAt < SLICE_BYTES) continue;
      pausedAt = this.#total;
      await setImmediate();
    }
  }

  eventEnded(): void {
    this.#sinceEvent = 0;
  }
}

/** Undefined where the text is not JSON. What it gives can be walked by recursion, as all that follows does. */
export function parseShallow(text: string, levels = NESTING + ENVELOPE_LEVELS): unknown {
  const value = parseJson(text);
  if (text.length > 2 * levels && nestsDeeper(value, levels))
    throw new PastLimit('JSON', `${NESTING} levels of nesting`);
  return value;
}
