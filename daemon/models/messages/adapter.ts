import { APIError, BaseAnthropic } from '@anthropic-ai/sdk';
import * as z from 'zod/mini';
import type { Reply } from '../../../shared/events/model.ts';
import { Count, JsonObject } from '../../../shared/events/values.ts';
import { ServerError } from '../faults.ts';
import { Cost, loose, Source } from '../loose.ts';
import type { PartialCall, PartialReply } from '../partial-reply.ts';
import { type Adapter, type ReplyReader, receive } from '../receive.ts';
import type { Thought } from './encode.ts';

export const messagesAdapter: Adapter = {
  async post({ url, key, headers, body, fetch, signal, stallMs }) {
    const client = new BaseAnthropic({
      baseURL: url.origin + url.pathname.replace(/(\/v1)?\/*$/, ''),
      apiKey: key,
      defaultHeaders: { ...headers, 'content-type': 'application/json' },
      maxRetries: 0,
      timeout: Math.max(Math.ceil(stallMs), BaseAnthropic.DEFAULT_TIMEOUT),
      logLevel: 'off',
      openTelemetry: false,
      fetch,
    });
    try {
      return await client.post(`/v1/messages${url.search}`, { body, stream: true, signal }).asResponse();
    } catch (error) {
      if (!(error instanceof APIError && error.status)) throw error;
      throw new ServerError(error.status, error.error ?? error.message.replace(/^\d+ /, ''), error.headers);
    }
  },
  read: (response, reply, onProgress) => receive(response, new MessagesReader(reply), onProgress),
};

const text = loose(z.string());
const Usage = z.object({
  input_tokens: loose(Count),
  output_tokens: loose(Count),
  cache_read_input_tokens: loose(Count),
  cache_creation_input_tokens: loose(Count),
  server_tool_use: loose(z.object({ web_search_requests: loose(Count) })),
  cost: Cost,
});
const SearchResult = z.union([z.array(Source), z.object({ error_code: z.string() })]);
const Delta = z.object({ text, partial_json: text, thinking: text, signature: text, stop_reason: text });
const StreamEvent = z.object({
  type: z.string(),
  index: loose(Count),
  message: loose(z.object({ usage: loose(Usage) })),
  content_block: loose(JsonObject),
  delta: loose(Delta),
  usage: loose(Usage),
});
const Whole = z.object({ content: z.array(JsonObject), stop_reason: text, usage: loose(Usage) });

const CUT_OFF = ['max_tokens', 'model_context_window_exceeded', 'pause_turn', 'schema_enforcement_failed'];

const stringIn = (value: unknown): string => (typeof value === 'string' ? value : '');

class MessagesReader implements ReplyReader {
  readonly #reply: PartialReply;
  readonly #thoughts: Thought[] = [];
  /** What each block's deltas add to, by index. `streamed` is its JSON so far, which replaces its first `input`. */
  readonly #open = new Map<number, { call?: PartialCall; streamed?: string; thought?: JsonObject }>();
  #stopped = false;
  #isThinking = false;

  constructor(reply: PartialReply) {
    this.#reply = reply;
  }

  event(data: unknown): 'idle' | 'progress' | 'last' {
    const event = StreamEvent.safeParse(data).data;
    if (!event || event.type === 'ping') return 'idle';
    const { type, index = 0, content_block, delta } = event;
    this.#count(event.usage ?? event.message?.usage);
    if (type === 'content_block_stop') this.#isThinking = false;
    if (content_block) this.#begin(index, content_block);
    if (delta?.stop_reason) this.#reply.stop = stopOf(delta.stop_reason);
    if (delta && type === 'content_block_delta') return this.#extend(index, delta) ? 'progress' : 'idle';
    this.#stopped = type === 'message_stop';
    return this.#stopped ? 'last' : 'progress';
  }

  whole(body: unknown): boolean {
    const message = Whole.safeParse(body).data;
    if (!message) return false;
    for (const [index, block] of message.content.entries()) this.#begin(index, block);
    this.#count(message.usage);
    this.#reply.stop = stopOf(message.stop_reason ?? '');
    return true;
  }

  /** A dropped connection can look like the end of the stream, so only `message_stop` proves the reply whole. */
  isComplete(): boolean {
    return this.#stopped;
  }

  isThinking(): boolean {
    return this.#isThinking;
  }

  native(): unknown {
    // A block that was cut off before its signature would be refused.
    const isWhole = ({ block }: Thought): boolean =>
      this.#reply.stop === 'end' || Boolean(block.signature ?? block.data);
    const thinking = this.#thoughts.filter(isWhole);
    return thinking.length > 0 ? { thinking } : undefined;
  }

  #begin(index: number, block: JsonObject): void {
    const reply = this.#reply;
    this.#open.delete(index);
    if (block.type === 'text') reply.addText(stringIn(block.text));
    if (block.type === 'tool_use') {
      const call = { id: stringIn(block.id), name: stringIn(block.name), json: JSON.stringify(block.input ?? {}) };
      reply.addCall(call);
      this.#open.set(index, { call });
    }
    if (block.type === 'web_search_tool_result') this.#searched(block.content);
    this.#isThinking = block.type === 'thinking' || block.type === 'redacted_thinking';
    if (this.#isThinking) {
      reply.beginThought();
      reply.addThinking(stringIn(block.thinking));
      this.#thoughts.push({ block, text: reply.textLength, calls: reply.calls.length });
      this.#open.set(index, { thought: block });
    }
  }

  #searched(content: unknown): void {
    const result = SearchResult.safeParse(content).data;
    if (Array.isArray(result)) this.#reply.addSources(result);
    else this.#reply.addSearchError(result?.error_code ?? 'an unreadable result');
    // What the model said before the search would run on into its findings.
    if (this.#reply.textLength > 0) this.#reply.addText('\n\n');
  }

  /** False where the delta was empty. */
  #extend(index: number, { text, partial_json, thinking, signature }: z.infer<typeof Delta>): boolean {
    const open = this.#open.get(index);
    if (text) this.#reply.addText(text);
    if (thinking) this.#reply.addThinking(thinking);
    if (open?.call && partial_json) {
      open.streamed = (open.streamed ?? '') + partial_json;
      open.call.json = open.streamed;
    }
    if (open?.thought && thinking) open.thought.thinking = stringIn(open.thought.thinking) + thinking;
    if (open?.thought && signature) open.thought.signature = stringIn(open.thought.signature) + signature;
    return Boolean(text || partial_json || thinking || signature);
  }

  /** Counts are totals so far, and a later event leaves out or zeroes those that have not changed. */
  #count(usage: z.infer<typeof Usage> | undefined): void {
    if (!usage) return;
    this.#reply.cost = usage.cost ?? this.#reply.cost;
    this.#reply.searches = usage.server_tool_use?.web_search_requests || this.#reply.searches;
    const before = this.#reply.usage;
    this.#reply.usage = {
      input_tokens: usage.input_tokens || before.input_tokens,
      output_tokens: usage.output_tokens || before.output_tokens,
      cache_read_input_tokens: usage.cache_read_input_tokens || before.cache_read_input_tokens,
      cache_creation_input_tokens: usage.cache_creation_input_tokens || before.cache_creation_input_tokens,
    };
  }
}

function stopOf(reason: string): Reply['stop'] {
  if (reason === 'refusal') return 'refusal';
  return CUT_OFF.includes(reason) ? 'cut_off' : 'end';
}
