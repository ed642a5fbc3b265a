import type { ModelFault, Reply } from '../../shared/events/model.ts';
import type { Model } from '../../shared/events/values.ts';
import type { Environment } from '../../shared/protocol/frames.ts';
import { ADAPTERS } from './apis.ts';
import { echo } from './echo.ts';
import { BrokenReply, faultOf } from './faults.ts';
import { lightFetch } from './http/light-fetch.ts';
import { routeTo } from './http/route.ts';
import { endpointOf, PROVIDERS, type ServedProvider } from './providers.ts';
import { receive } from './receive.ts';
import { ReplyDraft } from './reply-draft.ts';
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
  const draft = new ReplyDraft(attempt.onText);
  try {
    signal.throwIfAborted();
    const native = model.provider === 'echo' ? echo(body, draft) : await ask(model.provider, attempt, draft);
    return { reply: draft.finish(native, attempt.request, attempt.isCallIdTaken) };
  } catch (error) {
    if (signal.aborted) return { fault: { cause: 'cancelled', message: 'The request was cancelled.' } };
    return { fault: faultOf(error, model.host) };
  }
}

/** Fills `draft` from the provider's server, and gives the reply's `native`. */
async function ask(provider: ServedProvider, { env, body, signal }: Attempt, draft: ReplyDraft): Promise<unknown> {
  const endpoint = endpointOf(provider, env);
  const limit = stallMs(env);
  const adapter = await ADAPTERS[PROVIDERS[provider].api]();
  signal.throwIfAborted();
  const reader = adapter.reader(draft);
  const connection = new AbortController();
  const close = (): void => connection.abort();
  const stall = setTimeout(close, limit);
  signal.addEventListener('abort', close);
  try {
    const response = await adapter.post(endpoint, body, lightFetch(routeTo(endpoint.url, env), connection.signal));
    await receive(response, adapter, reader, () => stall.refresh());
    return reader.native();
  } catch (error) {
    if (connection.signal.aborted) throw new BrokenReply(`sent nothing for ${limit / 1000} s (ANNAL_STALL_SECONDS)`);
    throw error;
  } finally {
    clearTimeout(stall);
    signal.removeEventListener('abort', close);
  }
}
