import type { Reply, ToolCall } from '../../shared/events/model.ts';
import { JsonObject, type Usage } from '../../shared/events/values.ts';
import { CALLS_PER_REPLY, MB, NESTING, REPLY_BYTES } from '../../shared/limits.ts';
import { NO_USAGE } from '../../shared/usage.ts';
import { parseShallow } from './bounds.ts';
import { PastLimit } from './faults.ts';

export type PartialCall = { id: string; name: string; json: string };

/** What every API accepts as a call's id, so that a session can move between them. */
const PORTABLE_ID = /^[\w-]{1,40}$/;

/** A reply as it arrives, in no API's shape. */
export class PartialReply {
  readonly calls: PartialCall[] = [];
  usage: Usage = NO_USAGE;
  stop: Reply['stop'] = 'end';
  #text = '';
  #bytes = 0;
  /** The first half of a surrogate pair whose second half has not come yet. */
  #held = '';
  readonly #onText: (text: string) => void;

  constructor(onText: (text: string) => void) {
    this.#onText = onText;
  }

  get textLength(): number {
    return this.#text.length;
  }

  addCall(call: PartialCall): void {
    if (this.calls.push(call) > CALLS_PER_REPLY) throw new PastLimit('a reply', `${CALLS_PER_REPLY} tool calls`);
  }

  addText(piece: string): void {
    this.#count(piece);
    const text = this.#held + piece;
    this.#held = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : '';
    this.#show(text.slice(0, text.length - this.#held.length));
  }

  /** Only a reply that ended by itself has calls: JSON cut short can still parse, and must never run. */
  finish(native: unknown, request: number, isCallIdTaken: (id: string) => boolean): Reply {
    this.#show(this.#held);
    const calls: ToolCall[] = [];
    const ids = new Set<string>();
    const isFree = (id: string): boolean => !isCallIdTaken(id) && !ids.has(id);
    // Until now only the limit on the response has held these, since nothing of them is stored while they stream.
    this.#count(JSON.stringify(native) ?? '');
    for (const { id: given, name, json } of this.stop === 'end' ? this.calls : []) {
      this.#count(name + json);
      let id = given;
      for (let n = calls.length; !PORTABLE_ID.test(id) || !isFree(id); n++) id = `call_${request}_${n}`;
      ids.add(id);
      calls.push({ id, name, ...inputOf(json) });
    }
    return { text: this.#text, calls, stop: this.stop, usage: this.usage, ...(native !== undefined && { native }) };
  }

  #count(text: string): void {
    this.#bytes += Buffer.byteLength(text);
    if (this.#bytes > REPLY_BYTES) throw new PastLimit('a reply', `${REPLY_BYTES / MB} MB`);
  }

  #show(text: string): void {
    if (text === '') return;
    const whole = text.toWellFormed();
    this.#text += whole;
    this.#onText(whole);
  }
}

function inputOf(json: string): Pick<ToolCall, 'input' | 'malformed'> {
  if (json.trim() === '') return { input: {} };
  const input = JsonObject.safeParse(parseShallow(json, NESTING)).data;
  return input ? { input } : { input: {}, malformed: json };
}
