import type { Part } from '../../shared/events/values.ts';
import type { Message, ModelRequest } from '../core/message.ts';

export type AssistantMessage = Extract<Message, { role: 'assistant' }>;
export type Content = { type: 'text'; text: string } | { type: 'image'; mediaType: string; base64: string };
export type Result = { call: string; content: Content[]; error: boolean };

/**
 * A reply and all that follows it up to the next one, in the shape that every API demands: one result for each call,
 * then what the user said, and nothing blank. No exchange's encoding depends on another's, so each can be cached.
 */
export type Exchange = { reply: AssistantMessage | undefined; results: Result[]; said: Content[][] };

/** The bytes of each image that can be sent, by blob. */
export type Images = ReadonlyMap<string, Buffer>;

export const CACHE_MARK = { cache_control: { type: 'ephemeral' } };

/** In one request, since each is charged for. */
export const MOST_SEARCHES = 8;

export const text = (words: string): Content => ({ type: 'text', text: words });
export const isBlank = (words: string): boolean => !/\S/.test(words);

/** A reply with nothing in it is never sent back. */
export function opensExchange(message: Message | undefined): message is AssistantMessage {
  return message?.role === 'assistant' && (message.calls.length > 0 || !isBlank(message.text));
}

/** Only the first of `messages` may open an exchange. */
export function exchangeOf(messages: readonly Message[], images: Images, model: string): Exchange {
  const reply = opensExchange(messages[0]) ? messages[0] : undefined;
  const answers = new Map<string, Result | undefined>(reply?.calls.map(({ id }) => [id, undefined]));
  const said: Content[][] = [];
  for (const message of messages) {
    if (message.role === 'assistant') continue;
    const content = message.parts.flatMap((part) => contentOf(part, images));
    if (message.role === 'tool' && answers.has(message.call) && !answers.get(message.call)) {
      answers.set(message.call, resultOf(message.call, content, message.error));
    } else if (content.length > 0) said.push(content);
  }
  const results = [...answers].map(([call, result]) => result ?? resultOf(call, [text('(not run)')], true));
  // Every API wants the user to speak first and last.
  if (results.length === 0 && said.length === 0) said.push([text('(continue)')]);
  const exchange = { reply, results, said };
  return reply?.model === model && reply.calls.some(({ server_id }) => server_id)
    ? withServerIds(exchange, reply)
    : exchange;
}

function withServerIds({ results, said }: Exchange, reply: AssistantMessage): Exchange {
  const calls = reply.calls.map((call) => ({ ...call, id: call.server_id ?? call.id }));
  return {
    reply: { ...reply, calls },
    results: results.map((result, index) => ({ ...result, call: calls[index]?.id ?? result.call })),
    said,
  };
}

function resultOf(call: string, content: Content[], error: boolean): Result {
  return { call, error, content: content.length > 0 ? content : [text('(no output)')] };
}

function contentOf(part: Part, images: Images): Content[] {
  if (part.type === 'text') return isBlank(part.text) ? [] : [part];
  const base64 = images.get(part.blob)?.toString('base64');
  if (base64) return [{ type: 'image', mediaType: part.media_type, base64 }];
  return [text('(An image was left out here: it could not be sent to this model.)')];
}

/** A model can make up a name that its API would then refuse in the history. */
export function sendableName(name: string): string {
  return name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed';
}

/** All that the encoding of an exchange may depend on. */
export type Audience = Pick<ModelRequest, 'context' | 'model' | 'quirks'>;

export const textOf = (content: Content[]): string =>
  content.flatMap((piece) => (piece.type === 'text' ? [piece.text] : [])).join('\n\n');

export const dataUrl = ({ mediaType, base64 }: Extract<Content, { type: 'image' }>): string =>
  `data:${mediaType};base64,${base64}`;

/**
 * For an API whose results hold only text: their images follow as the user's. `bridge` is for the assistant to say in
 * between, since templates that want roles to alternate also refuse a user message straight after a tool's.
 */
export function withTextResults(
  { results, said }: Exchange,
  { quirks }: Audience,
): { results: { call: string; text: string }[]; bridge: string | null; said: Content[][] } {
  const shown = results.flatMap(({ call, content }) => {
    const images = content.filter((piece) => piece.type === 'image');
    return images.length > 0 ? [[text(`From tool call ${call}:`), ...images]] : [];
  });
  const separate = [...shown, ...said];
  const alternate = quirks.includes('alternating_roles') && separate.length > 0;
  return {
    results: results.map(({ call, content }) => ({ call, text: textOf(content) || '(an image, shown below)' })),
    bridge: alternate && results.length > 0 ? 'I have the results.' : null,
    said: alternate ? [separate.flat()] : separate,
  };
}

/** How one API spells a request. */
export type Encoding = {
  /** The body up to its first message. */
  envelope(request: ModelRequest): string;
  /** At least one message. `isLast`: the request ends with this exchange. */
  messages(exchange: Exchange, audience: Audience, isLast: boolean): object[];
};

/** Servers refuse a lone surrogate, and those are the only surrogates that `JSON.stringify` writes as escapes. */
export function wireJson(value: unknown): string {
  const json = JSON.stringify(value);
  if (!json.includes('\\ud')) return json;
  return json.replace(/\\\\|\\ud[89a-f][0-9a-f]{2}/g, (found) => (found === '\\\\' ? found : '\ufffd'));
}

/** `fields`, then the opening of `messages`. They come last so that a request's hash extends its parent's. */
export function openBody(fields: object, list = 'messages'): string {
  return `${wireJson(fields).slice(0, -1)},"${list}":[`;
}
