import { text as readText } from 'node:stream/consumers';
import { Stream } from '@anthropic-ai/sdk/core/streaming';
import { Meter, parseShallow } from './bounds.ts';
import { BrokenReply, ServerError } from './faults.ts';
import type { Fetch } from './http/fetch.ts';
import type { PartialReply } from './partial-reply.ts';
import type { Endpoint } from './providers.ts';

/** Reads one API's reply into a `PartialReply`. */
export type ReplyReader = {
  /** Takes one event's data. `idle` is a keep-alive, and `last` ends the reply. */
  event(data: unknown): 'idle' | 'progress' | 'last';
  /** Takes a reply that came as one JSON body. False where it is no reply. */
  whole(body: unknown): boolean;
  /** Whether the events so far make a whole reply. `closed`: the stream said `[DONE]`. */
  isComplete(closed: boolean): boolean;
  /** The model is thinking, perhaps unseen, so that a keep-alive is all that can be asked of it. */
  isThinking?(): boolean;
  native(): unknown;
};

export type Adapter = {
  /** Sends exactly `body`, once. An HTTP error is thrown as a `ServerError`. */
  post(request: Endpoint & { body: Buffer; fetch: Fetch; signal: AbortSignal; stallMs: number }): Promise<Response>;
  /** Fills `reply`, and gives its `native`. It calls `onProgress` for all that is not a keep-alive. */
  read(response: Response, reply: PartialReply, onProgress: () => void, cap: number): Promise<unknown>;
};

type Body = AsyncIterable<Uint8Array>;

/** Reads a response to the end of its reply, whether that comes as one body or as events. */
export async function receive(response: Response, reader: ReplyReader, onProgress: () => void): Promise<unknown> {
  const meter = new Meter();
  // Gateways mislabel their answers, so the first character decides and not the content type.
  const { first, body } = await peek(meter.over(response.body ?? []));
  if (first === '{' || first === '<') takeWhole(await readText(body), reader);
  else await takeEvents(body, reader, meter, onProgress);
  return reader.native();
}

/** The SDK decodes the events of every API. Raw ones, since its parsed stream drops those that have no name. */
async function takeEvents(body: Body, reader: ReplyReader, meter: Meter, onProgress: () => void): Promise<void> {
  let closed = false;
  for await (const { event, data } of Stream.rawEvents(new Response(ReadableStream.from(body)))) {
    meter.eventEnded();
    closed = data.startsWith('[DONE]');
    if (closed) break;
    if (reader.isThinking?.()) onProgress();
    if (event === 'ping' || data.trim() === '') continue;
    const value = parseShallow(data);
    if (event === 'error' || holdsError(value)) throw new ServerError(undefined, value ?? data);
    if (value === undefined) throw new BrokenReply('sent an event that is not JSON');
    const step = reader.event(value);
    if (step === 'last') break;
    if (step === 'progress') onProgress();
  }
  if (!reader.isComplete(closed)) throw new BrokenReply('ended the stream before the reply was whole');
}

function takeWhole(text: string, reader: ReplyReader): void {
  const value = parseShallow(text);
  if (holdsError(value)) throw new ServerError(undefined, value);
  if (value === undefined && !text.trimStart().startsWith('<')) throw new BrokenReply('sent JSON that is cut short');
  if (!reader.whole(value)) throw new ServerError(200, `this is no model's reply, so check the base URL: ${text}`);
}

function holdsError(value: unknown): boolean {
  return typeof value === 'object' && value !== null && 'error' in value && Boolean(value.error);
}

/** The first character that is not blank, and the body from the chunk that holds it. */
async function peek(rest: AsyncGenerator<Uint8Array>): Promise<{ first: string; body: Body }> {
  for (;;) {
    const { done, value } = await rest.next();
    if (done) return { first: '', body: rest };
    const first = value.find((byte) => byte > 0x20);
    if (first !== undefined) return { first: String.fromCharCode(first), body: startingWith(value, rest) };
  }
}

async function* startingWith(chunk: Uint8Array, rest: AsyncGenerator<Uint8Array>): AsyncGenerator<Uint8Array> {
  try {
    yield chunk;
    yield* rest;
  } finally {
    await rest.return(undefined);
  }
}
