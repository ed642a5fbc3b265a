// Builders for conversations, and one attempt made with them.
import type { Message, ModelRequest } from '../../daemon/core/message.ts';
import { chooseModel } from '../../daemon/models/choose.ts';
import { RequestWriter } from '../../daemon/models/request-writer.ts';
import { type Attempt, sendRequest } from '../../daemon/models/send.ts';
import type { ModelFault, Reply } from '../../shared/events/model.ts';
import type { Part } from '../../shared/events/values.ts';

export const APIS = ['messages', 'chat', 'responses'] as const;
export const IMAGE: Part = { type: 'image', media_type: 'image/png', blob: 'a'.repeat(64) };
export const loadImage = async (): Promise<Buffer> => Buffer.from('pixels');

const partsOf = (content: (string | Part)[]): Part[] =>
  content.map((part) => (typeof part === 'string' ? { type: 'text', text: part } : part));

export function user(...content: (string | Part)[]): Message {
  return { turn: 1, role: 'user', kind: 'prompt', run: null, parts: partsOf(content) };
}

export function assistant(reply: Partial<Reply>, context = 1, model = 'test'): Message {
  return {
    turn: 1,
    role: 'assistant',
    context,
    model,
    text: reply.text ?? '',
    calls: reply.calls ?? [],
    native: reply.native,
  };
}

export function calling(...ids: string[]): Message {
  return assistant({ calls: ids.map((id) => ({ id, name: 'Read', input: {} })) });
}

export function result(call: string, ...content: (string | Part)[]): Message {
  return { turn: 1, role: 'tool', call, parts: partsOf(content), error: false, run: null };
}

export function requestFor(env: Attempt['env'], fields: Partial<ModelRequest> = {}): ModelRequest {
  const model = fields.model ?? chooseModel({ env }, { model: 'test' }, null);
  return {
    context: 1,
    model,
    system: 'Be brief.',
    tools: [],
    messages: [user('hi')],
    quirks: [],
    previous: null,
    ...fields,
  };
}

type Outcome = { reply?: Reply; fault?: ModelFault; body: Buffer; streamed: string[] };

export async function ask(
  env: Attempt['env'],
  fields: Partial<ModelRequest> = {},
  overrides: Partial<Attempt> = {},
): Promise<Outcome> {
  const request = requestFor(env, fields);
  const { body } = await new RequestWriter().write(request, loadImage);
  const streamed: string[] = [];
  const outcome = await sendRequest({
    model: request.model,
    env,
    body,
    request: 7,
    signal: new AbortController().signal,
    onText: (text) => streamed.push(text),
    onThinking: () => {},
    isCallIdTaken: () => false,
    ...overrides,
  });
  return { ...outcome, body, streamed };
}
