// How each API spells a scripted reply.
import { type SeenRequest, signatureAfter } from './model-request.ts';
import { encryptedFor } from './responses-request.ts';

type Answer = {
  pieces: string[];
  calls: { id: string; name: string; json: string }[];
  thinking: string | undefined;
  cutOff: boolean;
  usage: { input: number; output: number };
};

/** A stream in two parts, the first ending with the text; and the same reply as one body. */
type Spelling = { opening: string; closing: string; whole(): object };

export const spell = (answer: Answer, request: SeenRequest): Spelling =>
  ({ messages: spellMessages, chat: spellChat, responses: spellResponses })[request.api](answer, request);

const event = (type: string, fields = {}): string => `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;

function spellMessages(answer: Answer, request: SeenRequest): Spelling {
  const { pieces, calls, thinking, usage } = answer;
  const stop_reason = answer.cutOff ? 'max_tokens' : calls.length > 0 ? 'tool_use' : 'end_turn';
  const signature = thinking && signatureAfter(request, request.messages.length);
  let blocks = 0;
  const block = (content_block: object, deltas: object[]): string => {
    const index = blocks++;
    const middle = deltas.map((delta) => event('content_block_delta', { index, delta })).join('');
    return event('content_block_start', { index, content_block }) + middle + event('content_block_stop', { index });
  };
  const thought = [
    { type: 'thinking_delta', thinking },
    { type: 'signature_delta', signature },
  ];
  const spoken = pieces.map((text) => ({ type: 'text_delta', text }));
  const opening = [
    event('message_start', { message: { role: 'assistant', content: [], usage: { input_tokens: usage.input } } }),
    thinking ? block({ type: 'thinking', thinking: '' }, thought) : '',
    pieces.length > 0 ? block({ type: 'text', text: '' }, spoken) : '',
  ];
  const closing = [
    ...calls.map(({ id, name, json }) =>
      block(
        { type: 'tool_use', id, name, input: {} },
        fragments(json).map((partial_json) => ({ type: 'input_json_delta', partial_json })),
      ),
    ),
    event('message_delta', { delta: { stop_reason }, usage: { output_tokens: usage.output } }),
    event('message_stop'),
  ];
  const whole = (): object => ({
    role: 'assistant',
    content: [
      ...(thinking ? [{ type: 'thinking', thinking, signature }] : []),
      { type: 'text', text: pieces.join('') },
      ...calls.map(({ id, name, json }) => ({ type: 'tool_use', id, name, input: JSON.parse(json) })),
    ],
    stop_reason,
    usage: { input_tokens: usage.input, output_tokens: usage.output },
  });
  return { opening: opening.join(''), closing: closing.join(''), whole };
}

export function chatChunk(delta: object, finish_reason: string | null = null): string {
  return `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`;
}

function spellChat({ pieces, calls, thinking, cutOff, usage: tokens }: Answer): Spelling {
  const finish_reason = cutOff ? 'length' : calls.length > 0 ? 'tool_calls' : 'stop';
  const usage = { prompt_tokens: tokens.input, completion_tokens: tokens.output };
  const first = { role: 'assistant', content: null, reasoning_content: thinking };
  const callDeltas = calls.flatMap(({ id, name, json }, index) => [
    { index, id, type: 'function', function: { name, arguments: '' } },
    ...fragments(json).map((fragment) => ({ index, function: { arguments: fragment } })),
  ]);
  const closing = [
    ...callDeltas.map((call) => chatChunk({ tool_calls: [call] })),
    chatChunk({}, finish_reason),
    `data: ${JSON.stringify({ choices: [], usage })}\n\ndata: [DONE]\n\n`,
  ];
  const tool_calls = calls.map(({ id, name, json }) => ({ id, type: 'function', function: { name, arguments: json } }));
  return {
    opening: chatChunk(first) + pieces.map((content) => chatChunk({ content })).join(''),
    closing: closing.join(''),
    whole: () => ({ choices: [{ message: { ...first, content: pieces.join(''), tool_calls }, finish_reason }], usage }),
  };
}

function spellResponses({ pieces, calls, thinking, cutOff, usage }: Answer, { body }: SeenRequest): Spelling {
  const output: object[] = [];
  const item = (first: object, rest: object, kind: string, deltas: string[]): string[] => {
    const output_index = output.length;
    const id = `item_${output_index}`;
    output.push({ id, ...first, ...rest });
    return [
      event('response.output_item.added', { output_index, item: { id, ...first } }) +
        deltas.map((delta) => event(`response.${kind}.delta`, { output_index, item_id: id, delta })).join(''),
      event('response.output_item.done', { output_index, item: output.at(-1) }),
    ];
  };
  const summaries = thinking && body.reasoning?.summary ? [thinking] : [];
  const thought = {
    summary: summaries.map((text) => ({ type: 'summary_text', text })),
    encrypted_content: body.include?.includes('reasoning.encrypted_content') ? encryptedFor(body.model) : null,
  };
  const reasoning = thinking
    ? item({ type: 'reasoning', summary: [] }, thought, 'reasoning_summary_text', summaries)
    : [];
  const content = [{ type: 'output_text', text: pieces.join(''), annotations: [] }];
  const [spoken = '', spokenEnd = ''] =
    pieces.length > 0
      ? item({ type: 'message', role: 'assistant', content: [] }, { content }, 'output_text', pieces)
      : [];
  const called = calls.flatMap(({ id, name, json }) =>
    item(
      { type: 'function_call', call_id: id, name, arguments: '' },
      { arguments: json },
      'function_call_arguments',
      fragments(json),
    ),
  );
  const response = {
    status: cutOff ? 'incomplete' : 'completed',
    error: null,
    incomplete_details: cutOff ? { reason: 'max_output_tokens' } : null,
    output,
    usage: { input_tokens: usage.input, output_tokens: usage.output },
  };
  return {
    opening:
      event('response.created', { response: { status: 'in_progress', output: [] } }) + reasoning.join('') + spoken,
    closing: spokenEnd + called.join('') + event(`response.${response.status}`, { response }),
    whole: () => response,
  };
}

const fragments = (json: string): string[] => [json.slice(0, 5), json.slice(5)];
