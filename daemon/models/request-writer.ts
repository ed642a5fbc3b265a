import type { StoredRequest } from '../../shared/events/model.ts';
import type { Message, ModelRequest, RequestMark } from '../core/message.ts';
import { ENCODINGS } from './apis.ts';
import { exchangeOf, type Images, opensExchange, wireJson } from './encoding.ts';
import { type SavedBody, WrittenBody } from './written-body.ts';

type LoadImage = (blob: string) => Promise<Buffer>;

/** A request that has been encoded. The first `settled.length` of its messages became the first `count` of `body`. */
type Encoded = { audience: string; settled: readonly Message[]; count: number; body: WrittenBody };

/** An encoded request as plain data. `settled` counts the conversation's first messages. */
export type SavedRequest = { audience: string; settled: number; count: number; body: SavedBody };

/** Writes the requests of one conversation. Each costs only what it adds, in time and in the log. */
export class RequestWriter {
  #last: Encoded | undefined;

  /** What it has encoded of these messages, for a snapshot. Encoding 20,000 anew would double a daemon's start. */
  save(messages: readonly Message[]): SavedRequest | null {
    const last = this.#last;
    if (!last || !startsWith(messages, last.settled)) return null;
    return { ...last, settled: last.settled.length, body: last.body.save() };
  }

  /** `messages` are those that were given to `save`. */
  restore(saved: SavedRequest, messages: readonly Message[]): void {
    this.#last = { ...saved, settled: messages.slice(0, saved.settled), body: WrittenBody.restore(saved.body) };
  }

  async write(request: ModelRequest, loadImage: LoadImage): Promise<{ stored: StoredRequest; body: Buffer }> {
    const last = this.#last;
    const reused = last && canReuse(last, request) ? last : undefined;
    const encoded = await encode(request, reused, loadImage);
    const { body } = encoded;
    this.#last = encoded;

    // Without a hash, as after redaction, nothing is known about the previous request.
    const previous = request.previous?.sha256 ? request.previous : null;
    let shared = 0;
    if (previous && last?.body.sha256 === previous.sha256) shared = body.sharedWith(last.body, reused?.count ?? 0);
    else if (previous) shared = await provenShared(body, previous, request, loadImage);
    // The log learns a request's last message from the event alone, so a shortened request stores it again.
    const keep = shared === body.count && shared !== previous?.count ? shared - 1 : shared;
    const stored = {
      api: request.model.api,
      extends: previous?.seq ?? null,
      keep,
      envelope: body.envelope === previous?.envelope ? null : body.envelope,
      messages: body.messages(keep),
      sha256: body.sha256,
    };
    return { stored, body: body.bytes };
  }
}

function audienceOf({ context, model, quirks }: ModelRequest): string {
  return JSON.stringify([context, model.api, model.name, quirks]);
}

function startsWith(messages: readonly Message[], start: readonly Message[]): boolean {
  return start.every((message, index) => message === messages[index]);
}

function canReuse({ audience, settled }: Encoded, request: ModelRequest): boolean {
  return (
    audience === audienceOf(request) &&
    opensExchange(request.messages[settled.length]) &&
    startsWith(request.messages, settled)
  );
}

/** The last exchange is never settled: more may join it, and it loses its cache mark. */
async function encode(request: ModelRequest, reused: Encoded | undefined, loadImage: LoadImage): Promise<Encoded> {
  const { messages } = request;
  const encoding = ENCODINGS[request.model.api];
  const keep = reused?.count ?? 0;
  let start = reused?.settled.length ?? 0;
  const images = await imagesIn(messages.slice(start), request, loadImage);
  const added: string[] = [];
  const addExchange = (end: number): void => {
    const exchange = exchangeOf(messages.slice(start, end), images, request.model.name);
    for (const message of encoding.messages(exchange, request, end === messages.length)) added.push(wireJson(message));
  };
  for (let index = keep > 0 ? start + 1 : 0; index < messages.length; index++) {
    if (!opensExchange(messages[index])) continue;
    addExchange(index);
    start = index;
  }
  const count = keep + added.length;
  addExchange(messages.length);
  const body = WrittenBody.of(encoding.envelope(request), reused?.body, keep, added, count);
  return { audience: audienceOf(request), settled: messages.slice(0, start), count, body };
}

/** An image that cannot be loaded becomes a note, so that one lost blob does not end the session. */
async function imagesIn(messages: Message[], { model, quirks }: ModelRequest, loadImage: LoadImage): Promise<Images> {
  const images = new Map<string, Buffer>();
  if (model.api === 'echo' || quirks.includes('no_images')) return images;
  for (const message of messages) {
    if (message.role === 'assistant') continue;
    for (const part of message.parts) {
      if (part.type !== 'image' || images.has(part.blob)) continue;
      const bytes = await loadImage(part.blob).catch(() => undefined);
      if (bytes) images.set(part.blob, bytes);
    }
  }
  return images;
}

/** How many messages `body` shares with a request that this writer did not write, as far as its hash shows. */
async function provenShared(
  body: WrittenBody,
  previous: RequestMark,
  request: ModelRequest,
  loadImage: LoadImage,
): Promise<number> {
  const known = previous.count - 1;
  const rebuilt = rebuild(previous, body);
  if (rebuilt) return body.sharedWith(rebuilt, known);
  // A new context drops the thinking blocks of the old one, so see whether `previous` still had them.
  const thinker = request.messages.findLast((message) => message.role === 'assistant' && message.native);
  if (thinker?.role !== 'assistant' || thinker.context === request.context) return 0;
  const before = await encode({ ...request, context: thinker.context }, undefined, loadImage);
  const earlier = rebuild(previous, before.body);
  return earlier ? body.sharedWith(earlier, 0) : 0;
}

/** The body that `mark` describes, if all but its last message are the first of `source`. */
function rebuild(mark: RequestMark, source: WrittenBody): WrittenBody | undefined {
  const keep = mark.count - 1;
  if (keep < 0 || keep > source.count) return undefined;
  const body = WrittenBody.of(mark.envelope, source, keep, [mark.last], keep);
  return body.sha256 === mark.sha256 ? body : undefined;
}
