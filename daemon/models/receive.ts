import { parseJson } from '../../shared/json.ts';
import { BrokenReply, ServerError } from './faults.ts';
import { type Fetch, lightResponse, readText } from './http/light-fetch.ts';
import type { Endpoint } from './providers.ts';
import type { ReplyDraft } from './reply-draft.ts';

/** Reads one API's reply into a draft. */
export type ReplyReader = {
  /** Takes one event's data. `idle` is a keep-alive, and `last` ends the reply. */
  event(data: unknown): 'idle' | 'progress' | 'last';
  /** Takes a reply that came as one JSON body. False where it is no reply. */
  whole(body: unknown): boolean;
  /** Whether the events so far make a whole reply. `closed`: the stream said `[DONE]`. */
  isComplete(closed: boolean): boolean;
  native(): unknown;
};

export type Adapter = {
  /** Sends exactly `body`, once. An HTTP error is thrown as a `ServerError`. */
  post(endpoint: Endpoint, body: Buffer, fetch: Fetch): Promise<Response>;
  events(response: Response): AsyncIterable<{ event: string | null; data: string }>;
  reader(draft: ReplyDraft): ReplyReader;
};

type Body = AsyncIterable<Uint8Array>;

/** Reads a response to the end of its reply, and calls `onProgress` for all that is not a keep-alive. */
export async function receive(
  response: Response,
  adapter: Adapter,
  reader: ReplyReader,
  onProgress: () => void,
): Promise<void> {
  // Gateways mislabel their answers, so the first character decides and not the content type.
  const { first, body } = await peek(response.body ?? []);
  if (first === '{' || first === '<') return takeWhole(await readText(body), reader);
  let closed = false;
  for await (const { event, data } of adapter.events(lightResponse(body))) {
    closed = data.startsWith('[DONE]');
    if (closed) break;
    if (event === 'ping' || data.trim() === '') continue;
    const value = parseJson(data);
    if (event === 'error' || holdsError(value)) throw new ServerError(undefined, value ?? data);
    if (value === undefined) throw new BrokenReply('sent an event that is not JSON');
    const step = reader.event(value);
    if (step === 'last') break;
    if (step === 'progress') onProgress();
  }
  if (!reader.isComplete(closed)) throw new BrokenReply('ended the stream before the reply was whole');
}

function takeWhole(text: string, reader: ReplyReader): void {
  const value = parseJson(text);
  if (holdsError(value)) throw new ServerError(undefined, value);
  if (value === undefined && !text.trimStart().startsWith('<')) throw new BrokenReply('sent JSON that is cut short');
  if (!reader.whole(value)) throw new ServerError(200, `this is no model's reply, so check the base URL: ${text}`);
}

function holdsError(value: unknown): boolean {
  return typeof value === 'object' && value !== null && 'error' in value && Boolean(value.error);
}

/** The first character that is not blank, and the body from the chunk that holds it. */
async function peek(source: Body | Uint8Array[]): Promise<{ first: string; body: Body }> {
  const rest = (async function* (): AsyncGenerator<Uint8Array> {
    yield* source;
  })();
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
