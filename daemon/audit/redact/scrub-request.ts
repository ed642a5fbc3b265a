import type { StoredRequest } from '../../../shared/events/model.ts';
import { parseJson } from '../../../shared/json.ts';
import { BODY_END } from '../../models/written-body.ts';
import { type Scrub, scrubWire } from './scrub-payload.ts';

function scrubJsonText(text: string, scrub: Scrub): string {
  if (scrub(text) === text) return text;
  const value = parseJson(text);
  return value === undefined ? scrub(text) : JSON.stringify(scrubWire(value, scrub));
}

/** Where a request's whole body held the text. `message` is the index of the first message that did. */
type Touched = { envelope: boolean; message: number };

const UNTOUCHED: Touched = { envelope: false, message: Number.POSITIVE_INFINITY };

/** Scrubs one session's requests, in order. A request that only inherits the text loses its hash as well. */
export class RequestScrubber {
  readonly #scrub: Scrub;
  readonly #touched = new Map<number, Touched>();

  constructor(scrub: Scrub) {
    this.#scrub = scrub;
  }

  scrub<T extends StoredRequest>(seq: number, request: T): T {
    const parent = this.#touched.get(request.extends ?? 0) ?? UNTOUCHED;
    const envelope =
      request.envelope && scrubJsonText(request.envelope + BODY_END, this.#scrub).slice(0, -BODY_END.length);
    const messages = request.messages.map((message) => scrubJsonText(message, this.#scrub));
    const own = messages.findIndex((message, index) => message !== request.messages[index]);
    const touched = {
      envelope: envelope === null ? parent.envelope : envelope !== request.envelope,
      message: Math.min(
        parent.message < request.keep ? parent.message : UNTOUCHED.message,
        own < 0 ? UNTOUCHED.message : request.keep + own,
      ),
    };
    if (!touched.envelope && touched.message === UNTOUCHED.message) return request;
    this.#touched.set(seq, touched);
    return { ...request, envelope, messages, sha256: null };
  }
}
