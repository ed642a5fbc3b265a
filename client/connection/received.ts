import type { Item } from '../../shared/protocol/methods.ts';

type Delta = Extract<Item, { kind: 'delta' }>;

/** How far a stream has come, so that what a resumed one repeats can be left out. */
export class Received {
  seq: number | undefined;
  /** A document's text has no place to resume from. */
  canResume = true;
  #accepted = false;
  #reply = { request: 0, length: 0, held: '' };

  /** The part of an item that has not been seen. */
  newIn(item: Item): Item | undefined {
    switch (item.kind) {
      case 'accepted':
        if (this.#accepted) return undefined;
        this.#accepted = true;
        return item;
      case 'event':
        if (item.event.seq <= (this.seq ?? 0)) return undefined;
        this.seq = item.event.seq;
        return item;
      case 'delta':
        return this.#newText(item);
      default:
        if (item.kind === 'text' || item.kind === 'runs') this.canResume = false;
        return item;
    }
  }

  #newText(delta: Delta): Delta | undefined {
    if (delta.request < this.#reply.request) return undefined;
    if (delta.request > this.#reply.request) this.#reply = { request: delta.request, length: 0, held: '' };
    const { length, held } = this.#reply;
    const unseen = delta.text.slice(Math.max(0, length - delta.offset));
    const joined = held + unseen;
    // Half of a surrogate pair cannot be written on its own, so it waits for the other.
    const text = /[\ud800-\udbff]$/.test(joined) ? joined.slice(0, -1) : joined;
    this.#reply = { request: delta.request, length: length + unseen.length, held: joined.slice(text.length) };
    return text === '' ? undefined : { ...delta, offset: length - held.length, text };
  }
}
