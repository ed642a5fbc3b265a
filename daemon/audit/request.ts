import { failure, refusal } from '../../shared/errors.ts';
import type { Event } from '../../shared/events/index.ts';
import type { ParamsOf, Results } from '../../shared/protocol/methods.ts';
import type { Caller } from '../caller.ts';
import { sha256 } from '../files/hash.ts';
import { joinBody } from '../models/written-body.ts';
import { type Log, readEvents } from '../store/event-store.ts';
import { decodeEvent } from '../store/stored-event.ts';
import { sendText } from './sending.ts';

type Which = Omit<ParamsOf<'request'>, 'session'>;

async function* requestsOf(log: Log, session: string, after: number): AsyncGenerator<Event<'model.requested'>> {
  for await (const page of readEvents(log, session, after, ['model.requested'])) {
    for (const event of page.map(decodeEvent)) if (event.type === 'model.requested') yield event;
  }
}

/** The `seq` of the wanted request, and those of the requests that it extends, newest first. */
async function lineageOf(log: Log, session: string, { number, seq: at }: Which): Promise<number[]> {
  if (number !== undefined && at !== undefined) throw refusal('Give "number" or "seq", not both.');
  const parents = new Map<number, number | null>();
  let wanted: number | null = null;
  for await (const { seq, data } of requestsOf(log, session, 0)) {
    parents.set(seq, data.extends !== null && parents.has(data.extends) ? data.extends : null);
    wanted = seq;
    if (parents.size === number || seq === at) break;
  }
  if (at !== undefined && wanted !== at) throw refusal(`Event ${at} of session ${session} is no model request.`);
  if (parents.size === 0) throw refusal(`Session ${session} has made no model request.`);
  if (number !== undefined && parents.size < number) {
    throw refusal(`Session ${session} has no request ${number}. Its last is ${parents.size}.`);
  }
  const lineage: number[] = [];
  for (let seq = wanted; seq !== null; seq = parents.get(seq) ?? null) lineage.push(seq);
  return lineage;
}

/** Sends the body of a session's request, by its `number` from 1 or its `seq`, or else of its last. */
export async function sendRequestBody(
  log: Log,
  session: string,
  which: Which,
  caller: Caller,
): Promise<Results['request']> {
  const lineage = await lineageOf(log, session, which);
  const messages: string[] = [];
  let envelope = '';
  for await (const { seq, data } of requestsOf(log, session, (lineage.at(-1) ?? 1) - 1)) {
    if (seq !== lineage.at(-1)) continue;
    envelope = data.envelope ?? envelope;
    messages.splice(data.keep);
    for (const message of data.messages) messages.push(message);
    lineage.pop();
    if (lineage.length > 0) continue;
    const body = joinBody(envelope, messages);
    if (data.sha256 !== null && data.sha256 !== sha256(body)) break;
    await sendText(caller, body);
    return { redacted: data.sha256 === null };
  }
  throw failure(`The log no longer gives the bytes that were sent. Run "annal verify ${session}" to see what changed.`);
}
