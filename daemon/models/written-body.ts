import { createHash, type Hash } from 'node:crypto';
import { BODY_END, SEPARATOR } from './request-body.ts';

/** A request's body as bytes, made from an earlier one without encoding or hashing their common start again. */
export class WrittenBody {
  readonly envelope: string;
  readonly bytes: Buffer;
  readonly sha256: string;
  /** Where the first message starts in `bytes`. */
  readonly #start: number;
  /** Where each message ends, counted from `#start`. */
  readonly #ends: number[];
  /** The hash of `bytes` up to the end of the first `count` messages. */
  readonly #checkpoint: { count: number; hash: Hash };

  /** Holds the first `keep` messages of `base`, then `added`. A later body is likely to keep the first `settled`. */
  constructor(envelope: string, base: WrittenBody | undefined, keep: number, added: string[], settled: number) {
    const opening = Buffer.from(envelope);
    const kept = base ? base.#firstMessages(keep) : Buffer.alloc(0);
    const pieces = added.map((message, index) => (keep + index > 0 ? SEPARATOR + message : message));
    this.envelope = envelope;
    this.bytes = Buffer.concat([opening, kept, Buffer.from(pieces.join('') + BODY_END)]);
    this.#start = opening.length;
    this.#ends = base ? base.#ends.slice(0, keep) : [];
    for (const piece of pieces) this.#ends.push((this.#ends.at(-1) ?? 0) + Buffer.byteLength(piece));

    const earlier = base?.envelope === envelope ? base.#checkpoint : undefined;
    const resumes = earlier !== undefined && earlier.count <= Math.min(keep, settled);
    const hash = resumes ? earlier.hash.copy() : createHash('sha256');
    hash.update(this.bytes.subarray(resumes ? this.#endOf(earlier.count) : 0, this.#endOf(settled)));
    this.#checkpoint = { count: settled, hash };
    this.sha256 = hash
      .copy()
      .update(this.bytes.subarray(this.#endOf(settled)))
      .digest('hex');
  }

  get count(): number {
    return this.#ends.length;
  }

  /** Its messages from the `from`th on. */
  messages(from: number): string[] {
    return Array.from({ length: this.count - from }, (_, index) => this.#message(from + index).toString());
  }

  /** How many messages it shares with `other` from the start, given that the first `known` are the same. */
  sharedWith(other: WrittenBody, known: number): number {
    const most = Math.min(this.count, other.count);
    let shared = Math.min(known, most);
    while (shared < most && this.#message(shared).equals(other.#message(shared))) shared++;
    return shared;
  }

  #endOf(count: number): number {
    return this.#start + (this.#ends[count - 1] ?? 0);
  }

  #firstMessages(count: number): Buffer {
    return this.bytes.subarray(this.#start, this.#endOf(count));
  }

  #message(index: number): Buffer {
    return this.bytes.subarray(this.#endOf(index) + (index > 0 ? SEPARATOR.length : 0), this.#endOf(index + 1));
  }
}
