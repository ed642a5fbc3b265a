import * as z from 'zod/mini';
import type { ToolCall } from '../../../shared/events/model.ts';
import { Count, JsonObject, type Model } from '../../../shared/events/values.ts';
import type { SearchScope } from '../../core/message.ts';
import {
  type AssistantMessage,
  type Audience,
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
import { capOf, reasoningOf } from '../thinking.ts';

/**
 * A reasoning item or the start of a message, and how much of the reply's text and how many of its calls came before
 * it. A message's `phase` tells the model's remarks along the way from its answer.
 */
const Place = z.object({ text: Count, calls: Count, reasoning: z.optional(JsonObject), phase: z.optional(z.string()) });
export type Place = z.infer<typeof Place>;

/** The `native` of a reply that came over Responses. */
const Native = z.object({ places: z.array(Place) });

function reasoningFields(model: Model, quirks: Audience['quirks']): object {
  const reasoning = reasoningOf(model);
  if (!reasoning) return {};
  const { effort } = reasoning;
  const summary = quirks.includes('no_summaries') ? undefined : 'auto';
  return { ...((effort || summary) && { reasoning: { effort, summary } }), include: ['reasoning.encrypted_content'] };
}

/** Nothing goes back to the model after a search, so its sources take the place of its reasoning in `include`. */
function searchFields(scope: SearchScope): object {
  const filters = scope.allowed_domains || scope.blocked_domains ? scope : undefined;
  return {
    tools: [{ type: 'web_search', filters }],
    tool_choice: 'required',
    max_tool_calls: MOST_SEARCHES,
    include: ['web_search_call.action.sources'],
  };
}

export const responsesEncoding: Encoding = {
  envelope({ model, system, tools, quirks, search }) {
    // Strict is the default here, and would make every optional parameter required.
    const functions = tools.map(({ name, description, input_schema }) => ({
      type: 'function',
      name,
      description,
      parameters: input_schema,
      strict: false,
    }));
    const fields = {
      model: model.name,
      max_output_tokens: capOf(model),
      ...reasoningFields(model, quirks),
      store: false,
      stream: true,
      ...(!isBlank(system) && { instructions: system }),
      ...(functions.length > 0 && { tools: functions }),
      ...(search && searchFields(search)),
    };
    return openBody(fields, 'input');
  },

  messages(exchange, audience) {
    // OpenAI would take an image inside a result, but llama.cpp refuses it.
    const { results, bridge, said } = withTextResults(exchange, audience);
    return [
      ...(exchange.reply ? replyItems(exchange.reply, audience) : []),
      ...results.map(({ call, text }) => ({ type: 'function_call_output', call_id: call, output: text })),
      ...spoken(bridge ?? '', []),
      ...said.map(userItem),
    ];
  },
};

function userItem(content: Content[]): object {
  if (content.every((piece) => piece.type === 'text')) return { role: 'user', content: textOf(content) };
  const parts = content.map((piece) =>
    piece.type === 'text'
      ? { type: 'input_text', text: piece.text }
      : { type: 'input_image', image_url: dataUrl(piece), detail: 'auto' },
  );
  return { role: 'user', content: parts };
}

function replyItems(reply: AssistantMessage, { context, model, quirks }: Audience): object[] {
  const native = reply.native && reply.model === model.name ? Native.safeParse(reply.native).data : undefined;
  const places: Place[] = [{ text: 0, calls: 0 }, ...(native?.places ?? [])];
  // A new context may be on another server, which cannot decrypt it, or follow the redaction of what it holds.
  const holds = reply.context === context && !quirks.includes('no_past_reasoning');
  return places.flatMap(({ text, calls, reasoning, phase }, index) => {
    const next = places[index + 1];
    // Reasoning is refused unless what it led to follows.
    const ledOn = !isBlank(reply.text.slice(text)) || calls < reply.calls.length;
    return [
      ...(reasoning && holds && ledOn ? [reasoning] : []),
      ...spoken(reply.text.slice(text, next?.text), reply.calls.slice(calls, next?.calls), phase),
    ];
  });
}

/** These go without their item ids, which would tie them to reasoning that may have been left out. */
function spoken(text: string, calls: ToolCall[], phase?: string): object[] {
  const uses = calls.map(({ id, name, input }) => ({
    type: 'function_call',
    call_id: id,
    name: sendableName(name),
    arguments: wireJson(input),
  }));
  const message = { type: 'message', role: 'assistant', content: [{ type: 'output_text', text }], phase };
  return isBlank(text) ? uses : [message, ...uses];
}
