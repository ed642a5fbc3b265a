// What the scripted model server understands of a request, and what a real service would refuse in one.
import { createHash } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { asChatMessages, isSearch, RESPONSES_RULES, type ResponsesBody } from './responses-request.ts';

export type WireApi = 'messages' | 'chat' | 'responses';

type Block = {
  type: string;
  text?: string;
  id?: string;
  name?: string;
  signature?: string;
  tool_use_id?: string;
  content?: string | Block[];
  is_error?: boolean;
};
type ChatCall = { id: string; function: { name: string; arguments: string } };
type WireMessage = { role: string; content: string | Block[] | null; tool_calls?: ChatCall[]; tool_call_id?: string };
type WireTool = { name: string; input_schema?: object; parameters?: object };
type Body = Omit<ResponsesBody, 'tools'> & {
  model?: string;
  max_tokens?: number;
  thinking?: { type: string; budget_tokens: number };
  output_config?: { effort?: string };
  system?: string | Block[];
  tools?: (WireTool | { function: WireTool })[];
  messages: WireMessage[];
};

type ToolResult = { call: string; text: string; error: boolean };
/** One message, on any API. A Chat `tool` message is a user's with one result. */
type SeenMessage = { role: string; text: string; blocks: Block[]; calls: string[]; results: ToolResult[] };

export type SeenRequest = {
  api: WireApi;
  headers: IncomingHttpHeaders;
  /** The body as it came. */
  raw: string;
  body: Body;
  /** `performance.now()` when it had come. */
  at: number;
  system: string;
  /** The names of the tools on offer. */
  tools: string[];
  messages: SeenMessage[];
  /** The text of each user message since the last reply. */
  said: string[];
  /** The tool results since the last reply. */
  results: ToolResult[];
};

export function readRequest(api: WireApi, raw: string, headers: IncomingHttpHeaders): SeenRequest {
  const body: Body = JSON.parse(raw);
  const wire: WireMessage[] = api === 'responses' ? asChatMessages(body.input ?? []) : body.messages;
  const messages = wire.filter(({ role }) => role !== 'system').map(readMessage);
  const recent = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1);
  return {
    api,
    headers,
    raw,
    body,
    at: performance.now(),
    system: textOf(body.system ?? body.instructions ?? wire.find(({ role }) => role === 'system')?.content),
    tools: toolsOf(body).map(({ name }) => name),
    messages,
    said: recent.map(({ text }) => text).filter(Boolean),
    results: recent.flatMap(({ results }) => results),
  };
}

type Content = string | Block[] | null | undefined;

function blocksOf(content: Content): Block[] {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? []);
}

function textOf(content: Content): string {
  return blocksOf(content)
    .flatMap(({ text }) => text ?? [])
    .join('\n');
}

function toolsOf(body: Body): WireTool[] {
  return (body.tools ?? [])
    .filter((tool) => !isSearch(tool))
    .map((tool) => ('function' in tool ? tool.function : tool));
}

function readMessage({ role, content, tool_calls = [], tool_call_id }: WireMessage): SeenMessage {
  if (tool_call_id !== undefined) {
    const results = [{ call: tool_call_id, text: textOf(content), error: false }];
    return { role: 'user', text: '', blocks: [], calls: [], results };
  }
  const blocks = blocksOf(content);
  const results = blocks.flatMap(({ tool_use_id: call, content, is_error: error = false }) =>
    call === undefined ? [] : [{ call, text: textOf(content), error }],
  );
  return {
    role,
    text: textOf(content),
    blocks,
    calls: [...tool_calls, ...blocks].flatMap(({ id }) => id ?? []),
    results,
  };
}

/** What a thinking block after the first `count` messages is signed with. */
export function signatureAfter({ body, system, tools, messages }: SeenRequest, count: number): string {
  const earlier = messages.slice(0, count).map(({ text, calls, results }) => ({ text, calls, results }));
  return createHash('sha256')
    .update(JSON.stringify({ model: body.model, system, tools, earlier }))
    .digest('hex');
}

const allDiffer = (names: string[]): boolean => new Set(names).size === names.length;

function everyCallIsAnsweredAtOnce({ api, messages }: SeenRequest): boolean {
  let waiting: string[] = [];
  for (const { calls, results } of messages) {
    const left = waiting.filter((id) => !results.some(({ call }) => call === id));
    if (waiting.length - left.length !== results.length) return false;
    if (left.length > 0 && (api === 'messages' || results.length === 0)) return false;
    waiting = [...left, ...calls];
  }
  return waiting.length === 0;
}

function isJsonObject(text: string): boolean {
  try {
    return JSON.parse(text).constructor === Object;
  } catch {
    return false;
  }
}

function isPlainObjectSchema({ input_schema, parameters }: WireTool): boolean {
  const schema = input_schema ?? parameters ?? {};
  return 'type' in schema && schema.type === 'object' && !['oneOf', 'anyOf', 'allOf'].some((key) => key in schema);
}

const schemasOf = ({ body }: SeenRequest): object[] =>
  toolsOf(body).map((tool) => tool.input_schema ?? tool.parameters ?? {});

const isDraft2020 = new Ajv2020().getSchema('https://json-schema.org/draft/2020-12/schema');

function schemasWithin(schema: unknown): Record<string, unknown>[] {
  const { items, properties = {}, anyOf = [] } = Object(schema);
  return [Object(schema), ...[items ?? [], Object.values(properties), anyOf].flat().flatMap(schemasWithin)];
}

const hasItsItems = ({ type, items }: Record<string, unknown>) => ![type].flat().includes('array') || Boolean(items);
const isAnchored = ({ pattern = '^$' }: Record<string, unknown>) => /^\^.*\$$/s.test(String(pattern));

type Rules = Record<string, (request: SeenRequest) => boolean>;

const RULES: Rules = {
  'name a model': ({ body }) => Boolean(body.model),
  'start and end with the user': ({ messages }) => messages[0]?.role === 'user' && messages.at(-1)?.role === 'user',
  'hold no lone surrogate': ({ raw }) => !/\\ud[89a-f]/i.test(raw.replaceAll('\\\\', '')),
  'leave out an empty tool list': ({ body }) => body.tools?.length !== 0,
  'have valid, distinct tool names': ({ tools }) => allDiffer(tools) && tools.every((n) => /^[\w-]{1,64}$/.test(n)),
  'have a plain object schema for each tool': ({ body }) => toolsOf(body).every(isPlainObjectSchema),
  'have valid property names': (request) =>
    request.api !== 'messages' ||
    schemasOf(request).every((schema) =>
      Object.keys(Object(schema).properties ?? {}).every((name) => /^[\w.-]{1,64}$/.test(name)),
    ),
  'have schemas of draft 2020-12': (request) =>
    request.api !== 'messages' || schemasOf(request).every((schema) => isDraft2020?.(schema)),
  'have at most 128 tools': ({ api, tools }) => api === 'messages' || tools.length <= 128,
  'have no enum or not at the top of a schema': (request) =>
    request.api === 'messages' || schemasOf(request).every((schema) => !('enum' in schema || 'not' in schema)),
  'give each array in a schema its items': (request) =>
    request.api === 'messages' || schemasOf(request).flatMap(schemasWithin).every(hasItsItems),
  'anchor each pattern in a schema, as llama.cpp requires': (request) =>
    schemasOf(request).flatMap(schemasWithin).every(isAnchored),
  'have valid, distinct call ids': ({ api, messages }) => {
    const ids = messages.flatMap(({ calls }) => calls);
    return (
      allDiffer(ids) && ids.every((id) => /^[\w-]{1,40}$/.test(id) || (api === 'chat' && id.startsWith('functions.')))
    );
  },
  'answer each call at once, and nothing else': everyCallIsAnsweredAtOnce,
};

const API_RULES: Record<WireApi, Rules> = {
  messages: {
    'set max_tokens': ({ body }) => Boolean(body.max_tokens),
    'think within what its model takes': ({ body: { model = '', max_tokens = 0, thinking, output_config } }) => {
      const isOld = /-4-5/.test(model);
      if (output_config?.effort && /(haiku|sonnet)-4-5/.test(model)) return false;
      if (output_config?.effort === 'xhigh' && /-4-[56]/.test(model)) return false;
      if (thinking?.type !== 'enabled') return max_tokens <= (isOld ? 64_000 : 128_000) && !(isOld && thinking);
      return isOld && thinking.budget_tokens >= 1024 && thinking.budget_tokens < max_tokens;
    },
    'have at most four cache marks': ({ raw }) => (raw.match(/"cache_control":/g) ?? []).length <= 4,
    'have no empty message or blank text': ({ messages }) =>
      messages.every(({ blocks }) => blocks.length > 0 && blocks.every(({ text }) => text?.trim() !== '')),
    'have no empty error result': ({ messages }) =>
      messages.every(({ results }) => results.every(({ error, text }) => !error || text.trim() !== '')),
    'put results first': ({ messages }) =>
      messages.every(({ blocks, results }) => results.every((_, index) => blocks[index]?.type === 'tool_result')),
    'return thinking only to the conversation that it is bound to': (request) =>
      request.messages.every(({ blocks }, index) =>
        blocks.every(({ type, signature }) => type !== 'thinking' || signature === signatureAfter(request, index)),
      ),
  },
  responses: RESPONSES_RULES,
  chat: {
    'give every call JSON arguments': ({ body }) =>
      body.messages.every(({ tool_calls = [] }) => tool_calls.every((call) => isJsonObject(call.function.arguments))),
  },
};

export function reasonToRefuse(request: SeenRequest): string | undefined {
  const broken = Object.entries({ ...RULES, ...API_RULES[request.api] }).find(([, holds]) => !holds(request));
  return broken && `a request must ${broken[0]}`;
}
