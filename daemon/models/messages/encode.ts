import * as z from 'zod/mini';
import type { ToolCall } from '../../../shared/events/model.ts';
import { Count, type Effort, JsonObject, type Model } from '../../../shared/events/values.ts';
import {
  type AssistantMessage,
  type Audience,
  CACHE_MARK,
  type Content,
  type Encoding,
  isBlank,
  MOST_SEARCHES,
  openBody,
  type Result,
  sendableName,
} from '../encoding.ts';
import { capOf, thinkingOf } from '../thinking.ts';

/** A thinking block as it came, and how much of the reply's text and how many of its calls came before it. */
const Thought = z.object({ block: JsonObject, text: Count, calls: Count });
export type Thought = z.infer<typeof Thought>;

/** The `native` of a reply that came over Messages. */
const Native = z.object({ thinking: z.array(Thought) });

/** For models that take no adaptive thinking. A higher effort leaves them the whole cap. */
const BUDGETS: Partial<Record<Effort, number>> = { low: 4000, medium: 12_000 };
const LEAST_BUDGET = 1024;

/** Newer models hide their thinking unless it is asked for. */
function thinkingFields(model: Model): object {
  const { kind, effort } = thinkingOf(model) ?? {};
  const budget_tokens = Math.min(capOf(model) - 1, BUDGETS[model.effort ?? 'max'] ?? Infinity);
  return {
    ...(kind === 'adaptive' && { thinking: { type: 'adaptive', display: 'summarized' } }),
    ...(kind === 'budget' && budget_tokens >= LEAST_BUDGET && { thinking: { type: 'enabled', budget_tokens } }),
    ...(effort && { output_config: { effort } }),
  };
}

export const messagesEncoding: Encoding = {
  envelope: ({ model, system, tools, search }) =>
    openBody({
      model: model.name,
      max_tokens: capOf(model),
      ...thinkingFields(model),
      stream: true,
      // This mark lets a new session reuse the cache of the tools and the system prompt.
      ...(!isBlank(system) && { system: [{ type: 'text', text: system, ...CACHE_MARK }] }),
      ...(tools.length > 0 && {
        tools: tools.map(({ name, description, input_schema }) => ({ name, description, input_schema })),
      }),
      // No `tool_choice` forces it, since the newest models refuse that.
      ...(search && {
        tools: [{ type: 'web_search_20250305', name: 'web_search', max_uses: MOST_SEARCHES, ...search }],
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
