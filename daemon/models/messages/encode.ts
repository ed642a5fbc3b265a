import * as z from 'zod/mini';
import type { ToolCall } from '../../../shared/events/model.ts';
import { Count, JsonObject } from '../../../shared/events/values.ts';
import { findClaude } from '../claude.ts';
import {
  type AssistantMessage,
  type Audience,
  type Content,
  type Encoding,
  isBlank,
  openBody,
  type Result,
  sendableName,
} from '../encoding.ts';

/** A thinking block as it came, and how much of the reply's text and how many of its calls came before it. */
const Thought = z.object({ block: JsonObject, text: Count, calls: Count });
export type Thought = z.infer<typeof Thought>;

/** The `native` of a reply that came over Messages. */
const Native = z.object({ thinking: z.array(Thought) });

const CACHE_MARK = { cache_control: { type: 'ephemeral' } };

/** A `max_tokens` above a model's cap is refused, and the cap of an unknown model is unknown. */
const MAX_TOKENS = { known: 32_000, unknown: 8192 };

export const messagesEncoding: Encoding = {
  envelope: ({ model, system, tools }) =>
    openBody({
      model: model.name,
      max_tokens: findClaude(model.name) ? MAX_TOKENS.known : MAX_TOKENS.unknown,
      stream: true,
      // This mark lets a new session reuse the cache of the tools and the system prompt.
      ...(!isBlank(system) && { system: [{ type: 'text', text: system, ...CACHE_MARK }] }),
      ...(tools.length > 0 && {
        tools: tools.map(({ name, description, input_schema }) => ({ name, description, input_schema })),
      }),
    }),

  messages({ reply, results, said }, audience, isLast) {
    const separate = [...(results.length > 0 ? [results.map(resultBlock)] : []), ...said.map((c) => c.map(block))];
    const contents = audience.quirks.includes('alternating_roles') ? [separate.flat()] : separate;
    if (isLast) Object.assign(contents.at(-1)?.at(-1) ?? {}, CACHE_MARK);
    const users = contents.map((content) => ({ role: 'user', content }));
    return reply ? [{ role: 'assistant', content: replyBlocks(reply, audience) }, ...users] : users;
  },
};

function block(content: Content): JsonObject {
  if (content.type === 'text') return { type: 'text', text: content.text };
  return { type: 'image', source: { type: 'base64', media_type: content.mediaType, data: content.base64 } };
}

function resultBlock({ call, content, error }: Result): JsonObject {
  return { type: 'tool_result', tool_use_id: call, content: content.map(block), ...(error && { is_error: true }) };
}

/** Each thinking block goes back in its place. */
function replyBlocks(reply: AssistantMessage, audience: Audience): JsonObject[] {
  const blocks: JsonObject[] = [];
  let done = { text: 0, calls: 0 };
  for (const thought of thoughtsOf(reply, audience)) {
    // A message may not end in a thinking block.
    if (isBlank(reply.text.slice(thought.text)) && thought.calls >= reply.calls.length) break;
    const before = spoken(reply.text.slice(done.text, thought.text), reply.calls.slice(done.calls, thought.calls));
    blocks.push(...before, thought.block);
    done = thought;
  }
  return [...blocks, ...spoken(reply.text.slice(done.text), reply.calls.slice(done.calls))];
}

function spoken(text: string, calls: ToolCall[]): JsonObject[] {
  const uses = calls.map(({ id, name, input }) => ({ type: 'tool_use', id, name: sendableName(name), input }));
  return isBlank(text) ? uses : [{ type: 'text', text }, ...uses];
}

/** A signature is bound to the model, the system prompt, the tools and every earlier message. */
function thoughtsOf(reply: AssistantMessage, { context, model }: Audience): Thought[] {
  if (!reply.native || reply.context !== context || reply.model !== model.name) return [];
  return Native.safeParse(reply.native).data?.thinking ?? [];
}
