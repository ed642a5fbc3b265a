import * as z from 'zod/mini';
import type { ModelFault, Reply } from '../../shared/events/model.ts';
import type { Model } from '../../shared/events/values.ts';
import { FAILED_REPLY_CHARACTERS } from '../../shared/limits.ts';
import type { Environment } from '../../shared/protocol/frames.ts';
import { ADAPTERS } from './apis.ts';
import { findClaude, LONG_WINDOW } from './claude.ts';
import { BrokenReply, faultOf } from './faults.ts';
import { fetchBy } from './http/fetch.ts';
import { routeTo } from './http/route.ts';
import { PartialReply, type Watchers } from './partial-reply.ts';
import { type Endpoint, endpointOf, type ServedProvider } from './providers.ts';
import type { Adapter } from './receive.ts';
import { capOf } from './thinking.ts';
import { stallMs } from './variables.ts';

export type Attempt = Watchers & {
  model: Model;
  env: Environment;
  body: Buffer;
  /** The `seq` of its `model.requested`. */
  request: number;
  signal: AbortSignal;
  isCallIdTaken(id: string): boolean;
};

/** Makes one attempt and never throws. Whether to make another is the core's decision. */
export async function sendRequest(
  attempt: Attempt,
): Promise<{ reply: Reply; cost: number | undefined } | { fault: ModelFault }> {
  const { model, body, signal } = attempt;
  const reply = new PartialReply(attempt);
  try {
    signal.throwIfAborted();
    const { provider, api } = model;
    const native =
      provider === 'echo' || api === 'echo'
        ? echo(body, reply)
        : await ask(provider, await ADAPTERS[api](), attempt, reply);
    return { reply: reply.finish(native, attempt.request, attempt.isCallIdTaken), cost: reply.cost };
  } catch (error) {
    if (signal.aborted) return { fault: { cause: 'cancelled', message: 'The request was cancelled.' } };
    const fault = faultOf(error, attempt);
    if (fault.cause === 'permanent' || reply.textLength <= FAILED_REPLY_CHARACTERS) return { fault };
    const message = `${fault.message} It is not tried again, since over ${FAILED_REPLY_CHARACTERS} characters had come.`;
    return { fault: { cause: 'permanent', message } };
  }
}

/** Fills `reply` from the provider's server, and gives its `native`. */
async function ask(
  provider: ServedProvider,
  adapter: Adapter,
  { model, env, body, signal }: Attempt,
  reply: PartialReply,
): Promise<unknown> {
  const endpoint = endpointOf(provider, env);
  const limit = stallMs(env);
  signal.throwIfAborted();
  const connection = new AbortController();
  const close = (): void => connection.abort();
  const stall = setTimeout(close, limit);
  signal.addEventListener('abort', close);
  try {
    const fetch = fetchBy(routeTo(endpoint.url, env));
    const response = await adapter.post({
      ...endpoint,
      headers: withLongWindow(endpoint.headers, model),
      body,
      fetch,
      signal: connection.signal,
      stallMs: limit,
    });
    return await adapter.read(response, reply, () => stall.refresh(), capOf(model));
  } catch (error) {
    if (connection.signal.aborted) throw new BrokenReply(`sent nothing for ${limit / 1000} s (ANNAL_STALL_SECONDS)`);
    throw error;
  } finally {
    clearTimeout(stall);
    signal.removeEventListener('abort', close);
  }
}

/** A model whose own window is shorter has the long one only as a beta. */
function withLongWindow(headers: Endpoint['headers'], { api, name, alias = '' }: Model): Endpoint['headers'] {
  if (api !== 'messages' || !LONG_WINDOW.suffix.test(alias) || findClaude(name)?.window === LONG_WINDOW.tokens)
    return headers;
  return {
    ...headers,
    'anthropic-beta': [headers['anthropic-beta'], 'context-1m-2025-08-07'].filter(Boolean).join(','),
  };
}

/** Echo's requests are written as for Chat Completions, without images. */
const Body = z.object({ messages: z.array(z.object({ role: z.string(), content: z.nullable(z.string()) })) });

/** Says the user's messages since the last reply. */
function echo(body: Buffer, reply: PartialReply): void {
  const { messages } = Body.parse(JSON.parse(body.toString()));
  const recent = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1);
  const said = recent.filter(({ role }) => role === 'user').map(({ content }) => content);
  reply.addText(said.join('\n'));
}
