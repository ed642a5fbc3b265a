import type { Reply, ToolCall } from '../../shared/events/model.ts';
import { JsonObject, type Usage } from '../../shared/events/values.ts';
import { parseJson } from '../../shared/json.ts';
import { NO_USAGE } from '../../shared/usage.ts';

export type PartialCall = { id: string; name: string; json: string };

/** What every API accepts as a call's id, so that a session can move between them. */
const PORTABLE_ID = /^[\w-]{1,40}$/;

/** A reply as it arrives, in no API's shape. */
export class PartialReply {
  readonly calls: PartialCall[] = [];
  usage: Usage = NO_USAGE;
  stop: Reply['stop'] = 'end';
  #text = '';
  /** The first half of a surrogate pair whose second half has not come yet. */
  #held = '';
  readonly #onText: (text: string) => void;

  constructor(onText: (text: string) => void) {
    this.#onText = onText;
  }

  get textLength(): number {
    return this.#text.length;
  }

  addText(piece: string): void {
    const text = this.#held + piece;
    this.#held = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : '';
    this.#show(text.slice(0, text.length - this.#held.length));
  }

  /** Only a reply that ended by itself has calls: JSON cut short can still parse, and must never run. */
  finish(native: unknown, request: number, isCallIdTaken: (id: string) => boolean): Reply {
    this.#show(this.#held);
    const calls: ToolCall[] = [];
    const isFree = (id: string): boolean => !isCallIdTaken(id) && !calls.some((call) => call.id === id);
    for (const { id: given, name, json } of this.stop === 'end' ? this.calls : []) {
      let id = given;
      for (let n = calls.length; !PORTABLE_ID.test(id) || !isFree(id); n++) id = `call_${request}_${n}`;
      calls.push({ id, name, ...inputOf(json) });
    }
    return { text: this.#text, calls, stop: this.stop, usage: this.usage, ...(native !== undefined && { native }) };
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
  const input = JsonObject.safeParse(parseJson(json)).data;
  return input ? { input } : { input: {}, malformed: json };
}
