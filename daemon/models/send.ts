import * as z from 'zod/mini';
import type { ModelFault, Reply } from '../../shared/events/model.ts';
import type { Model } from '../../shared/events/values.ts';
import { FAILED_REPLY_CHARACTERS } from '../../shared/limits.ts';
import type { Environment } from '../../shared/protocol/frames.ts';
import { ADAPTERS } from './apis.ts';
import { BrokenReply, faultOf } from './faults.ts';
import { fetchBy } from './http/fetch.ts';
import { routeTo } from './http/route.ts';
import { PartialReply } from './partial-reply.ts';
import { endpointOf, PROVIDERS, type ServedProvider } from './providers.ts';
import { stallMs } from './variables.ts';

export type Attempt = {
  model: Model;
  env: Environment;
  body: Buffer;
  /** The `seq` of its `model.requested`. */
  request: number;
  signal: AbortSignal;
  /** Sees all of the reply's text, in order. */
  onText(text: string): void;
  isCallIdTaken(id: string): boolean;
};

/** Makes one attempt and never throws. Whether to make another is the core's decision. */
export async function sendRequest(attempt: Attempt): Promise<{ reply: Reply } | { fault: ModelFault }> {
  const { model, body, signal } = attempt;
  const reply = new PartialReply(attempt.onText);
  try {
    signal.throwIfAborted();
    const native = model.provider === 'echo' ? echo(body, reply) : await ask(model.provider, attempt, reply);
    return { reply: reply.finish(native, attempt.request, attempt.isCallIdTaken) };
  } catch (error) {
    if (signal.aborted) return { fault: { cause: 'cancelled', message: 'The request was cancelled.' } };
    const fault = faultOf(error, model.host);
    if (fault.cause === 'permanent' || reply.textLength <= FAILED_REPLY_CHARACTERS) return { fault };
    const message = `${fault.message} It is not tried again, since over ${FAILED_REPLY_CHARACTERS} characters had come.`;
    return { fault: { cause: 'permanent', message } };
  }
}

/** Fills `reply` from the provider's server, and gives its `native`. */
async function ask(provider: ServedProvider, { env, body, signal }: Attempt, reply: PartialReply): Promise<unknown> {
  const endpoint = endpointOf(provider, env);
  const limit = stallMs(env);
  const adapter = await ADAPTERS[PROVIDERS[provider].api]();
  signal.throwIfAborted();
  const connection = new AbortController();
  const close = (): void => connection.abort();
  const stall = setTimeout(close, limit);
  signal.addEventListener('abort', close);
  try {
    const fetch = fetchBy(routeTo(endpoint.url, env));
    const response = await adapter.post({ ...endpoint, body, fetch, signal: connection.signal, stallMs: limit });
    return await adapter.read(response, reply, () => stall.refresh());
  } catch (error) {
    if (connection.signal.aborted) throw new BrokenReply(`sent nothing for ${limit / 1000} s (ANNAL_STALL_SECONDS)`);
    throw error;
  } finally {
    clearTimeout(stall);
    signal.removeEventListener('abort', close);
  }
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
