import type { Reply, ToolCall } from '../../shared/events/model.ts';
import { JsonObject, type Usage } from '../../shared/events/values.ts';
import { CALLS_PER_REPLY, MB, NESTING, REPLY_BYTES } from '../../shared/limits.ts';
import { NO_USAGE } from '../../shared/usage.ts';
import { parseShallow } from './bounds.ts';
import { PastLimit } from './faults.ts';
import type { Source } from './loose.ts';

export type PartialCall = { id: string; name: string; json: string };

/** What every API accepts as a call's id, so that a session can move between them. */
const PORTABLE_ID = /^[\w-]{1,40}$/;

/** Text that arrives in pieces, any of which may end in the middle of a character. */
class Pieces {
  text = '';
  /** The first half of a surrogate pair whose second half has not come yet. */
  #held = '';
  readonly #show: (text: string) => void;

  constructor(show: (text: string) => void) {
    this.#show = show;
  }

  add(piece: string, isLast = false): void {
    const joined = this.#held + piece;
    this.#held = !isLast && /[\ud800-\udbff]/.test(joined.slice(-1)) ? joined.slice(-1) : '';
    const whole = joined.slice(0, joined.length - this.#held.length).toWellFormed();
    this.text += whole;
    if (whole !== '') this.#show(whole);
  }
}

/** Each sees all of its text, in order. */
export type Watchers = { onText(text: string): void; onThinking(text: string): void };

/** A reply as it arrives, in no API's shape. */
export class PartialReply {
  readonly calls: PartialCall[] = [];
  usage: Usage = NO_USAGE;
  /** What a gateway says that it has charged, in US dollars. */
  cost: number | undefined;
  stop: Reply['stop'] = 'end';
  /** The web searches that are charged for. */
  searches = 0;
  readonly #searchErrors: string[] = [];
  /** Titles, by address. */
  readonly #sources = new Map<string, string>();
  readonly #text: Pieces;
  readonly #thinking: Pieces;
  #bytes = 0;
  #beginsThought = false;

  constructor({ onText, onThinking }: Watchers) {
    this.#text = new Pieces(onText);
    this.#thinking = new Pieces(onThinking);
  }

  get textLength(): number {
    return this.#text.text.length;
  }

  addCall(call: PartialCall): void {
    if (this.calls.push(call) > CALLS_PER_REPLY) throw new PastLimit('a reply', `${CALLS_PER_REPLY} tool calls`);
  }

  addText(piece: string): void {
    this.#count(piece);
    this.#text.add(piece);
  }

  addSources(sources: readonly (Source | undefined)[] = []): void {
    for (const { url, title = '' } of sources.flatMap((source) => source ?? [])) {
      if (!url || this.#sources.get(url)) continue;
      this.#count(url + title);
      this.#sources.set(url, title);
    }
  }

  addSearchError(cause: string): void {
    this.#count(cause);
    this.#searchErrors.push(cause);
  }

  /** What follows is a paragraph of its own. */
  beginThought(): void {
    this.#beginsThought = this.#thinking.text !== '';
  }

  addThinking(piece: string): void {
    if (piece === '') return;
    this.#count(piece);
    this.#thinking.add(this.#beginsThought ? `\n\n${piece}` : piece);
    this.#beginsThought = false;
  }

  /** The calls of a reply that was cut off are kept only to be answered: JSON cut short can still parse. */
  finish(native: unknown, request: number, isCallIdTaken: (id: string) => boolean): Reply {
    for (const pieces of [this.#text, this.#thinking]) pieces.add('', true);
    const calls: ToolCall[] = [];
    const ids = new Set<string>();
    const isFree = (id: string): boolean => !isCallIdTaken(id) && !ids.has(id);
    // Until now only the limit on the response has held these, since nothing of them is stored while they stream.
    this.#count(JSON.stringify(native) ?? '');
    for (const { id: given, name, json } of this.stop === 'refusal' ? [] : this.calls) {
      this.#count(given + name + json);
      let id = given;
      for (let n = calls.length; !PORTABLE_ID.test(id) || !isFree(id); n++) id = `call_${request}_${n}`;
      const isOdd = given !== '' && !PORTABLE_ID.test(given) && !ids.has(given);
      ids.add(id).add(given);
      calls.push({ id, name, ...inputOf(json), ...(isOdd && { server_id: given }) });
    }
    const [text, thinking] = [this.#text.text, this.#thinking.text];
    const sources = [...this.#sources].map(([url, title]) => ({ url, title }));
    const search = { count: this.searches, sources, errors: this.#searchErrors };
    return {
      text,
      ...(thinking && { thinking }),
      calls,
      stop: this.stop,
      usage: this.usage,
      ...(search.count + sources.length + search.errors.length > 0 && { search }),
      ...(native !== undefined && { native }),
    };
  }

  #count(text: string): void {
    this.#bytes += Buffer.byteLength(text);
    if (this.#bytes > REPLY_BYTES) throw new PastLimit('a reply', `${REPLY_BYTES / MB} MB`);
  }
}

function inputOf(json: string): Pick<ToolCall, 'input' | 'malformed'> {
  if (json.trim() === '') return { input: {} };
  const input = JsonObject.safeParse(parseShallow(json, NESTING)).data;
  return input ? { input } : { input: {}, malformed: json };
}
