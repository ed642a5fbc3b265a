import * as z from 'zod/mini';
import { JsonObject, type Model } from '../../../shared/events/values.ts';
import type { SearchScope } from '../../core/message.ts';
import { findClaude } from '../claude.ts';
import {
  type AssistantMessage,
  type Audience,
  CACHE_MARK,
  type Content,
  dataUrl,
  type Encoding,
  isBlank,
  MOST_SEARCHES,
  openBody,
  sendableName,
  textOf,
  wireJson,
  withTextResults,
} from '../encoding.ts';
import { isOpenRouter } from '../providers.ts';
import { capOf, reasoningOf, thinkingOf } from '../thinking.ts';
import { SEPARATOR } from '../written-body.ts';

/** The `native` of a reply that came over Chat Completions: what must go back with its calls. */
const Native = z.object({
  /** `reasoning_content` (DeepSeek), `reasoning` and `reasoning_details` (OpenRouter, vLLM). */
  message: JsonObject,
  /** `extra_content` (Gemini), for each call in order. */
  calls: z.array(JsonObject),
});
export type Native = z.infer<typeof Native>;

type ChatMessage = { role: string; content: string | null | object[] };

const isClaudeOnOpenRouter = (model: Model): boolean => isOpenRouter(model) && model.name.includes('claude');

/** OpenRouter caches Claude's prompts only up to a part that has the mark. */
function marked(message: ChatMessage): ChatMessage {
  const parts = Array.isArray(message.content) ? message.content : [{ type: 'text', text: message.content }];
  return { ...message, content: parts.with(-1, { ...parts.at(-1), ...CACHE_MARK }) };
}

function replyFields(model: Model, quirks: Audience['quirks']): object {
  if (model.api === 'echo') return {};
  if (isOpenRouter(model)) {
    const { effort } = model;
    const reasoning = effort
      ? { effort: effort === 'max' ? 'xhigh' : effort }
      : thinkingOf(model)?.kind && { enabled: true };
    return { max_tokens: capOf(model), ...(reasoning && { reasoning }) };
  }
  const isNewName = model.host === 'api.openai.com' || quirks.includes('max_completion_tokens');
  return {
    [isNewName ? 'max_completion_tokens' : 'max_tokens']: capOf(model),
    reasoning_effort: reasoningOf(model)?.effort,
  };
}

const searchTool = ({ allowed_domains, blocked_domains }: SearchScope): object => ({
  type: 'openrouter:web_search',
  parameters: { max_uses: MOST_SEARCHES, allowed_domains, excluded_domains: blocked_domains },
});

export const chatEncoding: Encoding = {
  envelope({ model, system, tools, quirks, search }) {
    const functions = tools.map(({ name, description, input_schema }) => ({
      type: 'function',
      function: { name, description, parameters: input_schema },
    }));
    const opening = openBody({
      model: model.name,
      ...replyFields(model, quirks),
      stream: true,
      stream_options: { include_usage: true },
      ...(functions.length > 0 && { tools: functions }),
      ...(search && { tools: [searchTool(search)] }),
    });
    const first = { role: 'system', content: system };
    return isBlank(system)
      ? opening
      : opening + wireJson(isClaudeOnOpenRouter(model) ? marked(first) : first) + SEPARATOR;
  },

  messages(exchange, audience, isLast) {
    const { results, bridge, said } = withTextResults(exchange, audience);
    const messages = [
      ...(exchange.reply ? [assistantMessage(exchange.reply, audience)] : []),
      ...results.map(({ call, text }) => ({ role: 'tool', tool_call_id: call, content: text })),
      ...(bridge ? [{ role: 'assistant', content: bridge }] : []),
      ...said.map(userMessage),
    ];
    const hasMark = isLast && isClaudeOnOpenRouter(audience.model);
    return messages.map((message, index) => (hasMark && index === messages.length - 1 ? marked(message) : message));
  },
};

function assistantMessage(reply: AssistantMessage, { model, context }: Audience): ChatMessage {
  // Claude's signatures hold only within their context.
  const holds = reply.model === model.name && (reply.context === context || !findClaude(model.name));
  const native = reply.native && holds ? Native.safeParse(reply.native).data : undefined;
  const calls = reply.calls.map(({ id, name, input }, index) => ({
    id,
    type: 'function',
    function: { name: sendableName(name), arguments: wireJson(input) },
    ...native?.calls[index],
  }));
  return {
    role: 'assistant',
    content: isBlank(reply.text) ? null : reply.text,
    ...native?.message,
    ...(calls.length > 0 && { tool_calls: calls }),
  };
}

/** Plain text is sent as a string, which is all that some servers take. */
function userMessage(content: Content[]): ChatMessage {
  if (content.every((piece) => piece.type === 'text')) return { role: 'user', content: textOf(content) };
  const parts = content.map((piece) =>
    piece.type === 'text'
      ? { type: 'text', text: piece.text }
      : { type: 'image_url', image_url: { url: dataUrl(piece) } },
  );
  return { role: 'user', content: parts };
}
