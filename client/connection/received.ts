import type { Item, Marks, Piece } from '../../shared/protocol/methods.ts';

const NOTHING = { request: 0, length: 0, held: '' };

/** How far a stream has come, so that what a resumed one repeats can be left out. */
export class Received {
  seq: number | undefined;
  #marks: Marks | undefined;
  /** A document's text has no place to resume from. */
  canResume = true;
  #accepted = 0;
  /** The last `seq` of each subagent. */
  readonly #subagents = new Map<string, number>();
  readonly #pieces = { delta: NOTHING, thinking: NOTHING };

  /** A request's parameters, for going on from here. */
  resuming<Params>(params: Params): Params {
    if (this.#marks) return { ...params, since: undefined, marks: this.#marks };
    return this.seq === undefined ? params : { ...params, after: this.seq };
  }

  /** The part of an item that has not been seen. */
  newIn(item: Item): Item | undefined {
    switch (item.kind) {
      case 'accepted':
        if (item.seq <= this.#accepted) return undefined;
        this.#accepted = item.seq;
        return item;
      case 'event':
        if (item.event.seq <= (this.seq ?? 0)) return undefined;
        this.seq = item.event.seq;
        return item;
      case 'subagent':
        if (item.event.seq <= (this.#subagents.get(item.session_id) ?? 0)) return undefined;
        this.#subagents.set(item.session_id, item.event.seq);
        return item;
      case 'logged':
        this.#marks = Object.assign(this.#marks ?? {}, item.marks);
        return item;
      case 'delta':
      case 'thinking':
        return this.#newText(item);
      default:
        if (item.kind === 'text' || item.kind === 'runs') this.canResume = false;
        return item;
    }
  }

  #newText(delta: Piece): Piece | undefined {
    const before = this.#pieces[delta.kind];
    if (delta.request < before.request) return undefined;
    const { length, held } = delta.request > before.request ? NOTHING : before;
    const unseen = delta.text.slice(Math.max(0, length - delta.offset));
    const joined = held + unseen;
    // Half of a surrogate pair cannot be written on its own, so it waits for the other.
    const text = /[\ud800-\udbff]$/.test(joined) ? joined.slice(0, -1) : joined;
    this.#pieces[delta.kind] = {
      request: delta.request,
      length: length + unseen.length,
      held: joined.slice(text.length),
    };
    return text === '' ? undefined : { ...delta, offset: length - held.length, text };
  }
}
