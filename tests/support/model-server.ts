// A scripted model on loopback, for every API. It answers 400 to what a real service would refuse.
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text as readText } from 'node:stream/consumers';
import { spell } from './model-reply.ts';
import { readRequest, reasonToRefuse, type SeenRequest, type WireApi } from './model-request.ts';

export type { SeenRequest, WireApi };

export type Script = {
  /** A list is streamed a piece at a time. */
  text?: string | string[];
  /** A string `input` is sent as it is, JSON or not. */
  calls?: { name: string; input: object | string; id?: string }[];
  thinking?: string;
  usage?: { input: number; output: number };
  /** Stop for `max_tokens`. */
  cutOff?: boolean;
  /** Awaited once the text has been sent. */
  hold?: Promise<unknown>;
  /** Drop the connection once the text has been sent. */
  cut?: boolean;
  /** One JSON body in place of a stream. */
  whole?: boolean;
  /** An HTTP error in place of a reply, with `error` as its message. */
  status?: number;
  error?: string;
  headers?: Record<string, string>;
  /** Writes the response itself. */
  raw?: (response: ServerResponse) => void;
};

type ScriptedReply = string | Script | ((request: SeenRequest) => string | Script | Promise<string | Script>);

export const MODEL_KEY = 'key-of-the-scripted-model-server';

export class ModelServer {
  /** Every request, refused ones included. */
  readonly requests: SeenRequest[] = [];
  /** Why requests were refused. A test should end with none. */
  readonly refusals: string[] = [];
  /** The reply once the script has run out. */
  otherwise: ScriptedReply = 'ok';
  /** A request of more tokens than this, at four characters each, gets an overflow error. */
  window = Number.POSITIVE_INFINITY;
  /** How many connections have been opened. */
  connections = 0;
  readonly #queue: ScriptedReply[] = [];
  #callsMade = 0;
  readonly #server = createServer((request, response) => {
    this.#serve(request, response).catch((error: unknown) => {
      if (request.complete) this.refusals.push(`the request could not be served: ${error}`);
      response.destroy();
    });
  }).on('connection', () => this.connections++);

  async listen(): Promise<void> {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
  }

  get url(): string {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  /** The latest request. */
  get last(): SeenRequest {
    const request = this.requests.at(-1);
    if (!request) throw new Error('The model has had no request.');
    return request;
  }

  /** The variables that point Annal at this server. */
  env(api: WireApi = 'messages'): Record<string, string> {
    if (api === 'responses')
      return {
        OPENAI_BASE_URL: `${this.url}/v1`,
        OPENAI_API_KEY: MODEL_KEY,
        ANNAL_OPENAI_API: api,
        ANNAL_MODEL: 'gpt-5.6',
      };
    return api === 'messages'
      ? { ANTHROPIC_BASE_URL: this.url, ANTHROPIC_API_KEY: MODEL_KEY }
      : { OPENROUTER_BASE_URL: `${this.url}/v1`, OPENROUTER_API_KEY: MODEL_KEY };
  }

  /** Queues the replies to the next requests. */
  script(...replies: ScriptedReply[]): void {
    this.#queue.push(...replies);
  }

  async close(): Promise<void> {
    const closed = once(this.#server.close(), 'close');
    this.#server.closeAllConnections();
    await closed;
  }

  async #serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const api = PATHS.get(incoming.url ?? '');
    if (!api) return this.#refuse(response, 404, `there is nothing at ${incoming.url}`);
    const request = readRequest(api, await readText(incoming), incoming.headers);
    this.requests.push(request);
    const reason = reasonToRefuse(request);
    if (reason) return this.#refuse(response, 400, reason);
    const tokens = tokensIn(request.raw);
    if (tokens > this.window)
      return fail(response, 400, `prompt is too long: ${tokens} tokens > ${this.window} maximum`);
    const next = this.#queue.shift() ?? this.otherwise;
    const reply = typeof next === 'function' ? await next(request) : next;
    await this.#answer(response, request, typeof reply === 'string' ? { text: reply } : reply);
  }

  async #answer(response: ServerResponse, request: SeenRequest, script: Script): Promise<void> {
    if (script.raw) return script.raw(response);
    if (script.status) return fail(response, script.status, script.error ?? 'a scripted error', script.headers);
    const pieces = [script.text ?? []].flat();
    const calls = (script.calls ?? []).map(({ name, input, id = `toolu_${++this.#callsMade}` }) => {
      return { id, name, json: typeof input === 'string' ? input : JSON.stringify(input) };
    });
    const usage = script.usage ?? { input: tokensIn(request.raw), output: tokensIn(pieces.join('')) };
    const answer = { pieces, calls, usage, thinking: script.thinking, cutOff: script.cutOff ?? false };
    const { opening, closing, whole } = spell(answer, request);
    response.setHeader('content-type', script.whole ? 'application/json' : 'text/event-stream');
    if (!script.whole) response.write(opening);
    await script.hold;
    if (script.cut) response.write('\n', () => response.destroy());
    else response.end(script.whole ? JSON.stringify(whole()) : closing);
  }

  #refuse(response: ServerResponse, status: number, reason: string): void {
    this.refusals.push(reason);
    fail(response, status, reason);
  }
}

export async function startModelServer(): Promise<ModelServer> {
  const server = new ModelServer();
  await server.listen();
  return server;
}

const PATHS = new Map<string, WireApi>([
  ['/v1/messages', 'messages'],
  ['/v1/chat/completions', 'chat'],
  ['/v1/responses', 'responses'],
]);

const tokensIn = (text: string): number => Math.ceil(text.length / 4);

function fail(response: ServerResponse, status: number, message: string, headers: Record<string, string> = {}): void {
  response.writeHead(status, { 'content-type': 'application/json', ...headers });
  response.end(JSON.stringify({ error: { message } }));
}
