import * as z from 'zod/mini';
import { Count, JsonObject } from '../../../shared/events/values.ts';
import { BrokenReply, ServerError } from '../faults.ts';
import { Cost, loose, Source } from '../loose.ts';
import { Cached, postTo, usageOf } from '../openai.ts';
import type { PartialReply } from '../partial-reply.ts';
import { type Adapter, type ReplyReader, receive } from '../receive.ts';
import { CallFragment, CallJoiner } from './calls.ts';
import type { Native } from './encode.ts';

export const chatAdapter: Adapter = {
  post: postTo('/chat/completions'),
  read: (response, reply, onProgress) => receive(response, new ChatReader(reply), onProgress),
};

const text = loose(z.string());
const Delta = z.object({
  content: loose(z.union([z.string(), z.array(z.object({ text }))])),
  refusal: text,
  reasoning: text,
  reasoning_content: text,
  reasoning_details: loose(z.array(JsonObject)),
  tool_calls: loose(z.array(CallFragment)),
  annotations: loose(z.array(z.object({ url_citation: loose(Source) }))),
});
const ChatUsage = z.object({
  prompt_tokens: loose(Count),
  completion_tokens: loose(Count),
  prompt_tokens_details: Cached,
  cost: Cost,
  /** With the user's own key at the vendor, `cost` is only OpenRouter's fee. */
  is_byok: loose(z.boolean()),
  cost_details: loose(z.object({ upstream_inference_cost: Cost })),
});
const Choice = z.object({ delta: loose(Delta), message: loose(Delta), finish_reason: text, error: loose(JsonObject) });
const Chunk = z.object({ choices: loose(z.array(Choice)), usage: loose(ChatUsage) });

class ChatReader implements ReplyReader {
  readonly #reply: PartialReply;
  readonly #joiner: CallJoiner;
  readonly #details: JsonObject[] = [];
  readonly #reasoning: { reasoning?: string; reasoning_content?: string } = {};
  #finished = false;

  constructor(reply: PartialReply) {
    this.#reply = reply;
    this.#joiner = new CallJoiner(reply);
  }

  event(data: unknown): 'idle' | 'progress' {
    const chunk = Chunk.safeParse(data).data;
    if (chunk?.usage) this.#count(chunk.usage);
    const choice = chunk?.choices?.[0];
    if (choice?.error) throw new ServerError(undefined, choice.error);
    const moved = choice?.delta !== undefined && this.#take(choice.delta);
    if (choice?.finish_reason) this.#finish(choice.finish_reason);
    return moved ? 'progress' : 'idle';
  }

  whole(body: unknown): boolean {
    const message = Chunk.safeParse(body).data?.choices?.[0]?.message;
    if (!message) return false;
    this.#take({ ...message, tool_calls: message.tool_calls?.map((call, index) => ({ ...call, index })) });
    this.event(body);
    return true;
  }

  /** Servers leave out either `finish_reason` or `[DONE]`. A stream with neither was cut. */
  isComplete(closed: boolean): boolean {
    return this.#finished || closed;
  }

  /** Only a reply with calls needs its reasoning back. */
  native(): Native | undefined {
    if (this.#reply.calls.length === 0) return undefined;
    const message = {
      ...this.#reasoning,
      ...(this.#details.length > 0 && { reasoning_details: this.#details }),
    };
    const calls = this.#joiner.extras;
    return [message, ...calls].some((fields) => Object.keys(fields).length > 0) ? { message, calls } : undefined;
  }

  /** False where the delta was empty, as some servers' keep-alives are. */
  #take(delta: z.infer<typeof Delta>): boolean {
    const { content = '', refusal = '', reasoning_content, reasoning_details = [], tool_calls = [] } = delta;
    const said = (typeof content === 'string' ? content : content.map((part) => part.text ?? '').join('')) + refusal;
    this.#reply.addThinking(reasoning_content || delta.reasoning || '');
    this.#reply.addText(said);
    this.#reply.addSources(delta.annotations?.map(({ url_citation }) => url_citation));
    if (refusal) this.#reply.stop = 'refusal';
    for (const field of ['reasoning', 'reasoning_content'] as const)
      if (delta[field] !== undefined) this.#reasoning[field] = (this.#reasoning[field] ?? '') + delta[field];
    for (const detail of reasoning_details) addDetail(this.#details, detail);
    for (const fragment of tool_calls) this.#joiner.add(fragment);
    return Boolean(said || delta.reasoning || reasoning_content || reasoning_details.length || tool_calls.length);
  }

  #count(usage: z.infer<typeof ChatUsage>): void {
    const { cost, is_byok, cost_details } = usage;
    this.#reply.usage = usageOf(usage.prompt_tokens, usage.completion_tokens, usage.prompt_tokens_details);
    if (cost !== undefined) this.#reply.cost = cost + ((is_byok && cost_details?.upstream_inference_cost) || 0);
  }

  #finish(reason: string): void {
    if (reason === 'error') throw new BrokenReply('ended the reply with an error');
    if (reason === 'length' || reason === 'model_length') this.#reply.stop = 'cut_off';
    if (reason === 'content_filter') this.#reply.stop = 'refusal';
    this.#finished = true;
  }
}

/** OpenRouter streams a block of reasoning in pieces, with its signature last, and wants it back as one. */
function addDetail(details: JsonObject[], piece: JsonObject): void {
  const last = details.at(-1);
  const field = piece.type === 'reasoning.summary' ? 'summary' : 'text';
  if (!last || last.type !== piece.type || last.index !== piece.index || piece.type === 'reasoning.encrypted') {
    details.push(piece);
    return;
  }
  const joined = `${last[field] ?? ''}${piece[field] ?? ''}`;
  Object.assign(last, Object.fromEntries(Object.entries(piece).filter(([, value]) => value)), { [field]: joined });
}
