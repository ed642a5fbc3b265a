import { createHash, type Hash } from 'node:crypto';

type Checkpoint = { count: number; hash: Hash };

export type SavedBody = { envelope: string; bytes: Buffer; ends: number[]; settled: number };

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
  readonly #checkpoint: Checkpoint;

  private constructor(envelope: string, bytes: Buffer, ends: number[], settled: number, earlier?: Checkpoint) {
    this.envelope = envelope;
    this.bytes = bytes;
    this.#start = Buffer.byteLength(envelope);
    this.#ends = ends;
    const hash = earlier?.hash.copy() ?? createHash('sha256');
    hash.update(bytes.subarray(earlier ? this.#endOf(earlier.count) : 0, this.#endOf(settled)));
    this.#checkpoint = { count: settled, hash };
    this.sha256 = hash
      .copy()
      .update(bytes.subarray(this.#endOf(settled)))
      .digest('hex');
  }

  /** The first `keep` messages of `base`, then `added`. A later body is likely to keep the first `settled`. */
  static of(
    envelope: string,
    base: WrittenBody | undefined,
    keep: number,
    added: string[],
    settled: number,
  ): WrittenBody {
    const kept = base ? base.#firstMessages(keep) : Buffer.alloc(0);
    const pieces = added.map((message, index) => (keep + index > 0 ? SEPARATOR + message : message));
    const bytes = Buffer.concat([Buffer.from(envelope), kept, Buffer.from(pieces.join('') + BODY_END)]);
    const ends = base ? base.#ends.slice(0, keep) : [];
    for (const piece of pieces) ends.push((ends.at(-1) ?? 0) + Buffer.byteLength(piece));
    const earlier = base?.envelope === envelope ? base.#checkpoint : undefined;
    const resumes = earlier !== undefined && earlier.count <= Math.min(keep, settled);
    return new WrittenBody(envelope, bytes, ends, settled, resumes ? earlier : undefined);
  }

  static restore({ envelope, bytes, ends, settled }: SavedBody): WrittenBody {
    return new WrittenBody(envelope, bytes, ends, settled);
  }

  save(): SavedBody {
    return { envelope: this.envelope, bytes: this.bytes, ends: this.#ends, settled: this.#checkpoint.count };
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

// Frozen: every request ever stored is rebuilt by this join, so it must never change.

export const SEPARATOR = ',';
export const BODY_END = ']}';

export function joinBody(envelope: string, messages: readonly string[]): string {
  return envelope + messages.join(SEPARATOR) + BODY_END;
}
