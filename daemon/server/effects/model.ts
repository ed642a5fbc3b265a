import { setTimeout as sleep } from 'node:timers/promises';
import type { Fact } from '../../../shared/events/index.ts';
import type { ModelFault, Quirk, Reply } from '../../../shared/events/model.ts';
import type { Model } from '../../../shared/events/values.ts';
import { FAILED_REPLY_CHARACTERS } from '../../../shared/limits.ts';
import { totalTokens } from '../../../shared/usage.ts';
import { currentConversation } from '../../core/context/state.ts';
import { openRuns } from '../../core/flow/state.ts';
import type { Message, ModelRequest } from '../../core/message.ts';
import { type Session, setupOf } from '../../core/session.ts';
import type { EffectOf } from '../../core/step.ts';
import { costOf, SEARCH_USD } from '../../models/prices.ts';
import { RequestWriter } from '../../models/request-writer.ts';
import { sendRequest } from '../../models/send.ts';
import { faultPoint } from '../fault-points.ts';
import { scratchKey } from '../feed.ts';
import { type EffectContext, heldBy } from './context.ts';
import { ReplyStream } from './reply-stream.ts';

const CRASH: ModelFault = { cause: 'crash', message: 'The daemon stopped before the reply was whole.' };

/** What holds for every session. The other quirks may come of one session's images, history or key. */
const SERVER_QUIRKS: Quirk[] = ['alternating_roles', 'max_completion_tokens'];

const serverOf = ({ host, name }: Model): string => `${host} ${name}`;

function callIdsIn({ contexts, flow, agents }: Session): Set<string | null> {
  const messages = [contexts.main, ...contexts.forks].flatMap((conversation) => conversation.messages);
  const calls = messages.flatMap((message) => (message.role === 'assistant' ? message.calls : []));
  return new Set([...calls.map(({ id }) => id), ...[...flow.runs, ...agents].map(({ call }) => call)]);
}

/** A server that counts no tokens has not worked for nothing. */
function priceOf(model: Model, { usage, search }: Reply): number | null {
  const tokens = totalTokens(usage) > 0 || model.provider === 'echo' ? costOf(model, usage) : null;
  return tokens === null ? null : tokens + (search?.count ?? 0) * SEARCH_USD;
}

/** A request is written and recorded first, and only then sent. */
export async function writeRequest(
  { purpose, request, delayMs }: EffectOf<'write_request'>,
  { state, blobs, quirks, writers, signal }: EffectContext,
): Promise<Fact[]> {
  if (delayMs > 0) await sleep(delayMs, undefined, { signal }).catch(() => {});
  if (signal.aborted) return [];
  const { model, context } = request;
  const known = [...new Set([...request.quirks, ...(quirks.get(serverOf(model)) ?? [])])].sort();
  const writer = purpose === 'summary' ? new RequestWriter() : writers.of(currentConversation(state.contexts).run);
  const { stored, body } = await writer.write({ ...request, quirks: known }, (blob) => blobs.read(blob));
  // The next turn may have written its own by now.
  if (!signal.aborted) writers.unsent = { model, body };
  return [{ type: 'model.requested', actor: 'daemon', data: { ...stored, context, purpose, model: model.name } }];
}

export async function sendWritten(effect: EffectOf<'await_reply'>, context: EffectContext): Promise<Fact[]> {
  const { request, purpose, runs } = effect;
  const { state, store, held, quirks, writers } = context;
  const ids = { context: effect.context, request };
  const written = writers.unsent;
  writers.unsent = null;
  if (!written || !held) {
    // Another daemon sent it. All that is left is the text that it had shown.
    const text = await store.readScratch(state.id, request);
    const thinking = await store.readScratch(state.id, scratchKey('thinking', request));
    return [{ type: 'model.failed', actor: 'daemon', data: { ...ids, ...CRASH, text, ...(thinking && { thinking }) } }];
  }

  const { model } = written;
  let taken: ReturnType<typeof callIdsIn> | undefined;
  const stream = new ReplyStream(context, 'delta', request, held.sender.masker);
  const thoughts = new ReplyStream(context, 'thinking', request, held.sender.masker);
  faultPoint('before-request');
  const outcome = await sendRequest({
    ...written,
    env: held.sender.env,
    request,
    signal: AbortSignal.any([stream.signal, thoughts.signal]),
    onText: purpose === 'reply' ? (text) => stream.add(text) : () => {},
    onThinking: purpose === 'reply' ? (text) => thoughts.add(text) : () => {},
    isCallIdTaken(id) {
      taken ??= callIdsIn(state);
      return taken.has(id);
    },
  });
  const [text, thinking] = await Promise.all([stream.end(), thoughts.end()]);
  faultPoint('after-reply');

  if ('reply' in outcome) {
    const cost_usd = outcome.cost ?? priceOf(model, outcome.reply);
    return [{ type: 'model.responded', actor: 'model', data: { ...outcome.reply, ...ids, purpose, cost_usd, runs } }];
  }
  const quirk = SERVER_QUIRKS.find((one) => one === outcome.fault.cause);
  if (quirk) quirks.set(serverOf(model), [...new Set([...(quirks.get(serverOf(model)) ?? []), quirk])]);
  const kept = (shown: string): string =>
    outcome.fault.cause === 'permanent' ? shown.slice(0, FAILED_REPLY_CHARACTERS).toWellFormed() : shown;
  const data = { ...ids, ...outcome.fault, text: kept(text), ...(thinking && { thinking: kept(thinking) }) };
  return [{ type: 'model.failed', actor: 'model', data }];
}

type SideRequest = Pick<ModelRequest, 'system' | 'search'> & {
  purpose: 'search' | 'hook';
  text: string;
  model?: Model | null;
};

/** One attempt at a request of a tool's or a hook's own. It is on record before it is sent, and throws if it fails. */
export async function askAside({ purpose, text, ...asked }: SideRequest, context: EffectContext): Promise<Reply> {
  const { state, blobs, signal, record } = context;
  const { env, masker } = heldBy(context).sender;
  const model = asked.model ?? setupOf(state).model;
  const ids = { context: Math.max(currentConversation(state.contexts).id, 1), purpose };
  const parts = [{ type: 'text' as const, text: masker.text(text) }];
  const messages: Message[] = [{ role: 'user', kind: 'prompt', parts, run: null, turn: 0 }];
  const quirks = context.quirks.get(serverOf(model)) ?? [];
  const { stored, body } = await new RequestWriter().write(
    { ...asked, context: ids.context, model, tools: [], messages, quirks, previous: null },
    (blob) => blobs.read(blob),
  );
  const data = { ...stored, ...ids, model: model.name };
  const request = await record({ type: 'model.requested', actor: 'daemon', data });
  const unwatched = { onText() {}, onThinking() {}, isCallIdTaken: () => false };
  const outcome = masker.json(await sendRequest({ model, body, env, request, signal, ...unwatched }));
  if ('fault' in outcome) {
    await record({ type: 'model.failed', actor: 'model', data: { ...ids, ...outcome.fault, request, text: '' } });
    throw new Error(outcome.fault.message);
  }
  const { reply, cost } = outcome;
  const paid = { cost_usd: cost ?? priceOf(model, reply), runs: openRuns(state.flow).map(({ id }) => id) };
  await record({ type: 'model.responded', actor: 'model', data: { ...reply, ...ids, ...paid, request } });
  return reply;
}
