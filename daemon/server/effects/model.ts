import { setTimeout as sleep } from 'node:timers/promises';
import type { Fact } from '../../../shared/events/index.ts';
import { type ModelFault, Quirk } from '../../../shared/events/model.ts';
import type { Model } from '../../../shared/events/values.ts';
import { currentConversation } from '../../core/context/state.ts';
import type { Message } from '../../core/message.ts';
import type { Effect } from '../../core/step.ts';
import { costOf } from '../../models/prices.ts';
import { RequestWriter } from '../../models/request-writer.ts';
import { sendRequest } from '../../models/send.ts';
import { faultPoint } from '../fault-points.ts';
import { ReplyStream } from './reply-stream.ts';
import type { EffectContext } from './visit.ts';

type Write = Extract<Effect, { kind: 'write_request' }>;
type Await = Extract<Effect, { kind: 'await_reply' }>;

const CRASH: ModelFault = { cause: 'crash', message: 'The daemon stopped before the reply was whole.' };

const serverOf = ({ host, name }: Model): string => `${host} ${name}`;

function holdsCall(messages: readonly Message[], id: string): boolean {
  return messages.some((message) => message.role === 'assistant' && message.calls.some((call) => call.id === id));
}

/** One session's requests: each is written and recorded first, and only then sent. */
export class ModelLine {
  /** Writes the session's own conversation, as against a forked skill's. */
  readonly main = new RequestWriter();
  #forked = { run: '', writer: new RequestWriter() };
  #written: { model: Model; body: Buffer } | null = null;

  async write({ purpose, request, delayMs }: Write, { state, blobs, quirks, signal }: EffectContext): Promise<Fact[]> {
    if (delayMs > 0) await sleep(delayMs, undefined, { signal }).catch(() => {});
    if (signal.aborted) return [];
    const { model, context } = request;
    const known = [...new Set([...request.quirks, ...(quirks.get(serverOf(model)) ?? [])])].sort();
    const writer =
      purpose === 'summary' ? new RequestWriter() : this.#writerFor(currentConversation(state.contexts).run);
    const { stored, body } = await writer.write({ ...request, quirks: known }, (blob) => blobs.read(blob));
    this.#written = { model, body };
    return [{ type: 'model.requested', actor: 'daemon', data: { ...stored, context, purpose, model: model.name } }];
  }

  async send(effect: Await, context: EffectContext): Promise<Fact> {
    const { request, purpose, runs } = effect;
    const { state, store, visit, quirks } = context;
    const ids = { context: effect.context, request };
    const written = this.#written;
    this.#written = null;
    if (!written || !visit) {
      // Another daemon sent it. All that is left is the text that it had shown.
      return {
        type: 'model.failed',
        actor: 'daemon',
        data: { ...ids, ...CRASH, text: await store.readScratch(state.id, request) },
      };
    }

    const { model } = written;
    const conversations = [state.contexts.main, ...state.contexts.forks];
    const stream = new ReplyStream(context, request, visit.masker);
    faultPoint('before-request');
    const outcome = await sendRequest({
      ...written,
      env: visit.env,
      request,
      signal: stream.signal,
      onText: purpose === 'reply' ? (text) => stream.add(text) : () => {},
      isCallIdTaken: (id) =>
        state.flow.runs.some((run) => run.call === id) || conversations.some(({ messages }) => holdsCall(messages, id)),
    });
    const text = await stream.end();
    faultPoint('after-reply');

    if ('reply' in outcome) {
      const cost_usd = costOf(model, outcome.reply.usage);
      return { type: 'model.responded', actor: 'model', data: { ...outcome.reply, ...ids, purpose, cost_usd, runs } };
    }
    const quirk = Quirk.safeParse(outcome.fault.cause);
    if (quirk.success) quirks.set(serverOf(model), [...new Set([...(quirks.get(serverOf(model)) ?? []), quirk.data])]);
    return { type: 'model.failed', actor: 'model', data: { ...ids, ...outcome.fault, text } };
  }

  #writerFor(run: string | null): RequestWriter {
    if (run === null) return this.main;
    if (this.#forked.run !== run) this.#forked = { run, writer: new RequestWriter() };
    return this.#forked.writer;
  }
}
