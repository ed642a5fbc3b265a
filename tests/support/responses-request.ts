// How the scripted model server reads a request to the Responses API, and what OpenAI would refuse in one.
type Part = { type: string; text?: string; image_url?: unknown };
type Item = {
  type?: string;
  id?: string;
  role?: string;
  content?: string | Part[];
  call_id?: string;
  name?: string;
  arguments?: string;
  output?: string | Part[];
  summary?: Part[];
  encrypted_content?: string;
};
export type ResponsesBody = {
  model?: string;
  instructions?: string;
  input?: Item[];
  store?: boolean;
  include?: string[];
  reasoning?: { effort?: string; summary?: string };
  max_output_tokens?: number;
  tools?: object[];
};
type ChatMessage = {
  role: string;
  content: string | Part[];
  tool_calls?: { id: string; function: { name: string; arguments: string } }[];
  tool_call_id?: string;
};

/** The items as Chat would have them: all that the model gave in a row is one message. */
export function asChatMessages(input: Item[]): ChatMessage[] {
  const messages: ChatMessage[] = [];
  for (const { type, role, content = [], call_id = '', name = '', arguments: json = '', output = '' } of input) {
    if (type === 'function_call_output') messages.push({ role: 'tool', content: output, tool_call_id: call_id });
    else if (role && role !== 'assistant') messages.push({ role, content });
    else {
      if (messages.at(-1)?.role !== 'assistant') messages.push({ role: 'assistant', content: [], tool_calls: [] });
      const { content: parts, tool_calls } = messages.at(-1) ?? {};
      if (type === 'function_call') tool_calls?.push({ id: call_id, function: { name, arguments: json } });
      if (role && Array.isArray(parts) && Array.isArray(content)) parts.push(...content);
    }
  }
  return messages;
}

export const encryptedFor = (model = ''): string => btoa(`only ${model} can read this`);

/** The service's own tool, which has no schema. */
export const isSearch = (tool: object): boolean => 'type' in tool && String(tool.type).includes('web_search');

const FIELDS =
  'model instructions input tools tool_choice max_tool_calls store stream include reasoning max_output_tokens'.split(
    ' ',
  );
const isReasoning = (item: Item | undefined): boolean => item?.type === 'reasoning';
const isModels = (item: Item | undefined): boolean => item?.role === 'assistant' || item?.type === 'function_call';

export const RESPONSES_RULES: Record<string, (request: { body: ResponsesBody }) => boolean> = {
  'have only fields of this API': ({ body }) => Object.keys(body).every((key) => FIELDS.includes(key)),
  'allow at least 16 tokens': ({ body }) => (body.max_output_tokens ?? 16) >= 16,
  'have flat tools, and say that they are not strict': ({ body: { tools = [] } }) =>
    tools.every((tool) => isSearch(tool) || ('name' in tool && 'strict' in tool && tool.strict === false)),
  'reason within what its model takes': ({ body: { model = '', reasoning, include } }) => {
    if (/^gpt-4|^gpt-5-chat/.test(model)) return !reasoning && !include?.includes('reasoning.encrypted_content');
    if (/^(o3|gpt-5|gpt-5-mini|gpt-5\.1)$/.test(model)) return !['xhigh', 'max'].includes(reasoning?.effort ?? '');
    return !(/^gpt-5\.[2-5]/.test(model) && reasoning?.effort === 'max');
  },
  'give each part the type of its speaker': ({ body: { input = [] } }) =>
    input.every(({ role, content }) => {
      const types = role === 'assistant' ? ['output_text', 'refusal'] : ['input_text', 'input_image'];
      const fits = ({ type, image_url = '' }: Part): boolean => types.includes(type) && typeof image_url === 'string';
      return !role || !Array.isArray(content) || content.every(fits);
    }),
  'return reasoning whole, and only to the model that made it': ({ body: { model, input = [] } }) =>
    input
      .filter(isReasoning)
      .every(
        ({ summary, content, encrypted_content }) =>
          summary && (encrypted_content ? encrypted_content === encryptedFor(model) : content?.length),
      ),
  'follow reasoning with what it led to': ({ body: { input = [] } }) =>
    input.every((item, at) => !isReasoning(item) || isReasoning(input[at + 1]) || isModels(input[at + 1])),
  'give no item id without the reasoning that it belongs to': ({ body: { input = [] } }) =>
    input.every((item, at) => !(isModels(item) && item.id) || isReasoning(input[at - 1])),
};
