import * as z from 'zod/mini';
import { Count } from '../../../shared/events/values.ts';
import { BrokenReply, ServerError } from '../faults.ts';
import { Cost, loose } from '../loose.ts';
import { Cached, postTo, usageOf } from '../openai.ts';
import type { PartialReply } from '../partial-reply.ts';
import { type Adapter, type ReplyReader, receive } from '../receive.ts';
import { Item, Output } from './output.ts';

export const responsesAdapter: Adapter = {
  post: postTo('/responses'),
  read: (response, reply, onProgress, cap) => receive(response, new ResponsesReader(reply, cap), onProgress),
};

const text = loose(z.string());
const Outcome = z.object({
  status: text,
  output: loose(z.array(Item)),
  error: z.optional(z.unknown()),
  incomplete_details: loose(z.object({ reason: text })),
  usage: loose(
    z.object({ input_tokens: loose(Count), output_tokens: loose(Count), input_tokens_details: Cached, cost: Cost }),
  ),
});
const StreamEvent = z.object({
  type: z.string(),
  output_index: loose(Count),
  item_id: text,
  item: loose(Item),
  delta: text,
  response: loose(Outcome),
});

class ResponsesReader implements ReplyReader {
  readonly #reply: PartialReply;
  readonly #output: Output;
  readonly #cap: number;
  #ended = false;

  constructor(reply: PartialReply, cap: number) {
    this.#reply = reply;
    this.#output = new Output(reply);
    this.#cap = cap;
  }

  event(data: unknown): 'idle' | 'progress' | 'last' {
    const event = StreamEvent.safeParse(data).data;
    if (!event) return 'idle';
    const { type, output_index: index, item_id: id, item, delta = '', response } = event;
    switch (type) {
      case 'response.output_item.added':
        if (item) this.#output.begin(item, index);
        return 'progress';
      case 'response.output_item.done':
        if (item) this.#output.end(item, index);
        return 'progress';
      case 'response.reasoning_summary_part.added':
        this.#reply.beginThought();
        return 'progress';
      case 'response.reasoning_summary_text.delta':
      case 'response.reasoning_text.delta':
        return this.#output.extend({ type: 'reasoning', id }, index, delta);
      case 'response.function_call_arguments.delta':
        return this.#output.extend({ type: 'function_call', id }, index, delta);
      case 'response.refusal.delta':
        this.#reply.stop = 'refusal';
        return this.#output.extend({ type: 'message', id }, index, delta);
      case 'response.output_text.delta':
        return this.#output.extend({ type: 'message', id }, index, delta);
      case 'response.completed':
      case 'response.incomplete':
      case 'response.failed':
        this.#end({ ...response, status: response?.status ?? type.slice('response.'.length) });
        return 'last';
      case 'error':
        throw new ServerError(undefined, data);
      default:
        return 'idle';
    }
  }

  whole(body: unknown): boolean {
    const outcome = Outcome.safeParse(body).data;
    if (outcome?.output) this.#end(outcome);
    return this.#ended;
  }

  /** A gateway says `[DONE]` even where the stream behind it was cut. */
  isComplete(): boolean {
    return this.#ended;
  }

  isThinking(): boolean {
    return this.#output.isThinking;
  }

  native(): unknown {
    return this.#output.native();
  }

  #end({ status = 'completed', output = [], error, incomplete_details, usage }: z.infer<typeof Outcome>): void {
    if (error) throw new ServerError(undefined, error);
    if (status !== 'completed' && status !== 'incomplete') throw new BrokenReply('ended the reply with an error');
    const reply = this.#reply;
    this.#output.close(output);
    reply.usage = usageOf(usage?.input_tokens, usage?.output_tokens, usage?.input_tokens_details);
    reply.cost = usage?.cost;
    if (incomplete_details?.reason === 'content_filter') reply.stop = 'refusal';
    // llama.cpp calls a reply completed though it stopped at the cap.
    const isCut = status === 'incomplete' || usage?.output_tokens === this.#cap;
    if (isCut && reply.stop === 'end') reply.stop = 'cut_off';
    this.#ended = true;
  }
}
