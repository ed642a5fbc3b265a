import * as z from 'zod/mini';
import { loose, Source } from '../loose.ts';
import type { PartialCall, PartialReply } from '../partial-reply.ts';
import type { Place } from './encode.ts';

const text = loose(z.string());
const Sources = loose(z.array(Source));
const Parts = loose(z.array(z.object({ type: text, text, refusal: text, annotations: Sources })));

export const Item = z.object({
  type: text,
  id: text,
  call_id: text,
  name: text,
  arguments: text,
  phase: text,
  content: Parts,
  summary: Parts,
  encrypted_content: text,
  status: text,
  action: loose(z.object({ type: text, sources: Sources })),
});
type Item = z.infer<typeof Item>;

/** `heard` is what has come of the item's text, thinking or arguments. */
type Open = { heard: string; call?: PartialCall; place?: Place; isCounted?: true };

/** llama.cpp gives no index, and names a call by its `call_id`. Some gateways give a new id with every event. */
function keysOf({ type, id, call_id }: Item, index: number | undefined): string[] {
  return [id, call_id, index].flatMap((key) => (key === undefined || key === '' ? [] : [`${type} ${key}`]));
}

/** Joins a reply's items. Each may come in deltas, whole at its end, or only with the end of the reply. */
export class Output {
  isThinking = false;
  readonly #reply: PartialReply;
  readonly #open = new Map<string, Open>();
  readonly #places: Place[] = [];

  constructor(reply: PartialReply) {
    this.#reply = reply;
  }

  begin(item: Item, index: number | undefined): Open {
    const reply = this.#reply;
    const open: Open = { heard: '' };
    for (const key of [...keysOf(item, index), `${item.type}`]) this.#open.set(key, open);
    this.isThinking = item.type === 'reasoning';
    if (this.isThinking) reply.beginThought();
    if (item.type === 'function_call') {
      open.call = { id: item.call_id ?? '', name: item.name ?? '', json: item.arguments ?? '' };
      reply.addCall(open.call);
    } else if (item.type === 'message' || this.isThinking) {
      open.place = { text: reply.textLength, calls: reply.calls.length, ...(item.phase && { phase: item.phase }) };
      this.#places.push(open.place);
    }
    return open;
  }

  extend(item: Item, index: number | undefined, delta: string): 'idle' | 'progress' {
    if (delta === '') return 'idle';
    this.#add(item, this.#find(item, index) ?? this.begin(item, index), delta);
    return 'progress';
  }

  end(item: Item, index: number | undefined): void {
    this.#fill(item, this.#find(item, index) ?? this.begin(item, index));
    this.isThinking = false;
  }

  /** The end of a reply lists its items once more. One that is not known by its id may have streamed under another. */
  close(items: Item[]): void {
    const streamed = new Map(this.#open);
    for (const item of items) {
      const open = keysOf(item, undefined).flatMap((key) => streamed.get(key) ?? [])[0];
      if (open || !streamed.has(`${item.type}`)) this.#fill(item, open ?? this.begin(item, undefined));
    }
  }

  native(): { places: Place[] } | undefined {
    const places = this.#places;
    return places.some(({ reasoning, phase }) => reasoning ?? phase) ? { places } : undefined;
  }

  /** An event that names no item is about the latest of its type. */
  #find(item: Item, index: number | undefined): Open | undefined {
    const keys = keysOf(item, index);
    return (keys.length > 0 ? keys : [`${item.type}`]).map((key) => this.#open.get(key)).find(Boolean);
  }

  #add({ type }: Item, open: Open, piece: string): void {
    const reply = this.#reply;
    if (type === 'message' && piece && !open.heard && reply.textLength > 0) {
      // A second message is a paragraph of its own.
      reply.addText('\n\n');
      if (open.place) open.place.text = reply.textLength;
    }
    open.heard += piece;
    if (open.call) open.call.json = open.heard;
    if (type === 'message') reply.addText(piece);
    if (type === 'reasoning') reply.addThinking(piece);
  }

  /** To open a page, or look within one, is not charged for. */
  #searched({ status, action }: Item, open: Open): void {
    this.#reply.addSources(action?.sources);
    if (open.isCounted) return;
    open.isCounted = true;
    if (status === 'failed') this.#reply.addSearchError('the provider gave no reason');
    else if ((action?.type ?? 'search') === 'search') this.#reply.searches++;
  }

  #fill(item: Item, open: Open): void {
    const { type, id, summary = [], content = [], encrypted_content } = item;
    const { call, place } = open;
    if (call) {
      call.id ||= item.call_id ?? '';
      call.name ||= item.name ?? '';
      call.json = item.arguments || call.json;
    }
    if (type === 'web_search_call') this.#searched(item, open);
    if (!place) return;
    for (const { annotations } of content) this.#reply.addSources(annotations);
    const pieces = (summary.length > 0 ? summary : content).map((part) => part.text ?? part.refusal ?? '');
    if (!open.heard) this.#add(item, open, pieces.join(type === 'message' ? '' : '\n\n'));
    if (content.some(({ refusal }) => refusal)) this.#reply.stop = 'refusal';
    if (item.phase) place.phase = item.phase;
    // With neither its text nor its encryption, the server would look for it among items that it never stored.
    if (type === 'reasoning' && (encrypted_content || content.length > 0)) {
      place.reasoning = {
        type,
        ...(id && { id }),
        summary,
        ...(content.length > 0 && { content }),
        ...(encrypted_content && { encrypted_content }),
      };
    }
  }
}
