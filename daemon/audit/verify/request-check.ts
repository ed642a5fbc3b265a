import { createHash, type Hash } from 'node:crypto';
import type { StoredRequest } from '../../../shared/events/model.ts';
import { BODY_END, SEPARATOR } from '../../models/written-body.ts';

/** A session has one conversation, and one more for each forked skill that is running. */
const LIVE_BODIES = 8;

/** The body of a conversation's latest request, hashed once up to the message that the next request may replace. */
class Body {
  #envelope = '';
  #messages: string[] = [];
  #hash: Hash = createHash('sha256');
  #hashed = 0;

  get count(): number {
    return this.#messages.length;
  }

  copy(): Body {
    const copy = new Body();
    copy.extend({ envelope: this.#envelope, keep: 0, messages: this.#messages });
    return copy;
  }

  extend({ envelope, keep, messages }: Pick<StoredRequest, 'envelope' | 'keep' | 'messages'>): void {
    if (envelope !== null || keep < this.#hashed) {
      this.#envelope = envelope ?? this.#envelope;
      this.#hash = createHash('sha256').update(this.#envelope);
      this.#hashed = 0;
    }
    this.#messages.length = keep;
    for (const message of messages) this.#messages.push(message);
    for (; this.#hashed < this.count - 1; this.#hashed++) this.#hash.update(this.#joined(this.#hashed));
  }

  sha256(): string {
    return this.#hash
      .copy()
      .update(this.#joined(this.#hashed) + BODY_END)
      .digest('hex');
  }

  #joined(index: number): string {
    const message = this.#messages[index];
    return message === undefined ? '' : `${index > 0 ? SEPARATOR : ''}${message}`;
  }
}

/**
 * Rebuilds each request and checks its hash. Only the requests that nothing has extended yet stay in memory, so one
 * that extends an older request lands in `missed`, and is checked by another pass that has those `pinned`.
 */
export class RequestCheck {
  readonly missed = new Set<number>();
  readonly #pinned: ReadonlySet<number>;
  /** Null stands for a body that cannot be trusted, so that one fault is not reported again by all that extend it. */
  readonly #live = new Map<number, Body | null>();
  readonly #kept = new Map<number, Body | null>();

  constructor(pinned: ReadonlySet<number>) {
    this.#pinned = pinned;
  }

  /** Returns what is wrong with the request, if anything. `request` is null if it could not be read. */
  add(seq: number, request: StoredRequest | null): string | null {
    const outcome = request ? this.#rebuild(request) : 'it does not hold a request';
    const body = typeof outcome === 'string' ? null : outcome;
    this.#live.set(seq, body);
    if (this.#pinned.has(seq)) this.#kept.set(seq, body?.copy() ?? null);
    const [oldest] = this.#live.keys();
    if (oldest !== undefined && this.#live.size > LIVE_BODIES) this.#live.delete(oldest);
    return typeof outcome === 'string' ? outcome : null;
  }

  /** No more will be added. */
  release(): void {
    this.#live.clear();
    this.#kept.clear();
  }

  #rebuild(request: StoredRequest): Body | string | null {
    if (request.extends === null && request.envelope === null) return 'its request has no envelope';
    const body = request.extends === null ? new Body() : this.#take(request.extends);
    if (!(body instanceof Body)) return body;
    if (request.keep > body.count) return 'its request keeps more messages than the one it extends has';
    body.extend(request);
    const sound = request.sha256 === null || request.sha256 === body.sha256();
    return sound ? body : 'the request rebuilt from it does not have the hash of the body that was sent';
  }

  #take(seq: number): Body | string | null {
    const live = this.#live.get(seq);
    this.#live.delete(seq);
    if (live !== undefined) return live;
    if (this.#kept.has(seq)) return this.#kept.get(seq)?.copy() ?? null;
    if (this.#pinned.has(seq)) return `its request extends event ${seq}, which is no earlier request`;
    this.missed.add(seq);
    return null;
  }
}
