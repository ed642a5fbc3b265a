import * as z from 'zod/mini';
import { JsonObject } from '../../../shared/events/values.ts';
import {
  type AssistantMessage,
  type Audience,
  type Content,
  type Encoding,
  isBlank,
  openBody,
  type Result,
  sendableName,
  text,
  wireJson,
} from '../encoding.ts';
import { SEPARATOR } from '../written-body.ts';

/** The `native` of a reply that came over Chat Completions: what must go back with its calls. */
const Native = z.object({
  /** `reasoning_content` (DeepSeek) and `reasoning_details` (OpenRouter). */
  message: JsonObject,
  /** `extra_content` (Gemini), for each call in order. */
  calls: z.array(JsonObject),
});
export type Native = z.infer<typeof Native>;

/** Templates that want roles to alternate also refuse a user message straight after a tool's. */
const BRIDGE = { role: 'assistant', content: 'I have the results.' };

export const chatEncoding: Encoding = {
  envelope({ model, system, tools }) {
    const functions = tools.map(({ name, description, input_schema }) => ({
      type: 'function',
      function: { name, description, parameters: input_schema },
    }));
    const opening = openBody({
      model: model.name,
      stream: true,
      stream_options: { include_usage: true },
      ...(functions.length > 0 && { tools: functions }),
    });
    return isBlank(system) ? opening : opening + wireJson({ role: 'system', content: system }) + SEPARATOR;
  },

  messages({ reply, results, said }, audience) {
    const separate = [...results.flatMap(imagesOf), ...said];
    const alternate = audience.quirks.includes('alternating_roles') && separate.length > 0;
    return [
      ...(reply ? [assistantMessage(reply, audience)] : []),
      ...results.map(toolMessage),
      ...(alternate && results.length > 0 ? [BRIDGE] : []),
      ...(alternate ? [separate.flat()] : separate).map(userMessage),
    ];
  },
};

function assistantMessage(reply: AssistantMessage, { model }: Audience): object {
  const native = reply.native && reply.model === model.name ? Native.safeParse(reply.native).data : undefined;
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

const textOf = (content: Content[]): string =>
  content.flatMap((piece) => (piece.type === 'text' ? [piece.text] : [])).join('\n\n');

function toolMessage({ call, content }: Result): object {
  return { role: 'tool', tool_call_id: call, content: textOf(content) || '(an image, shown below)' };
}

/** A tool message holds only text, so its images follow as the user's. */
function imagesOf({ call, content }: Result): Content[][] {
  const images = content.filter((piece) => piece.type === 'image');
  return images.length > 0 ? [[text(`From tool call ${call}:`), ...images]] : [];
}

/** Plain text is sent as a string, which is all that some servers take. */
function userMessage(content: Content[]): object {
  if (content.every((piece) => piece.type === 'text')) return { role: 'user', content: textOf(content) };
  const parts = content.map((piece) =>
    piece.type === 'text'
      ? { type: 'text', text: piece.text }
      : { type: 'image_url', image_url: { url: `data:${piece.mediaType};base64,${piece.base64}` } },
  );
  return { role: 'user', content: parts };
}
