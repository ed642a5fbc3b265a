import type { Environment } from '../../../shared/protocol/frames.ts';
import type { Verification } from '../../../shared/protocol/views.ts';
import { digestOf, hashOf, NO_PREVIOUS, type StoredEvent, tryDecode } from '../../store/stored-event.ts';
import { SignatureCheck } from '../signatures.ts';
import type { RequestCheck } from './request-check.ts';
import { type Anchor, type Claim, collectClaims, tieProblem } from './ties.ts';

/** One edit can break every later link, and the first faults are the ones that locate it. */
export const MAX_FAULTS = 100;

/** A longer salt could swallow the start of the payload, and leave the digest as it was. */
const SALT = /^[0-9a-f]{32}$/;

/** An event whose payload is not the one that was chained. `voucher` is the `content.redacted` that accounts for it. */
type Altered = { digest: string | null; place: string; voucher: number | null };

/** Checks one session's events, given in the order in which they are stored. */
export class ChainCheck {
  readonly session: string;
  /** What it says of its subagents. */
  readonly claims = new Map<string, Claim>();
  /** What its parent says of it, if it is checked as a subagent. */
  readonly #claim: Claim | null;
  readonly #anchor: Anchor | null;
  readonly #requests: RequestCheck;
  readonly #faults: Verification['faults'] = [];
  readonly #altered = new Map<number, Altered>();
  readonly #approvals: StoredEvent[] = [];
  #count = 0;
  #whole = true;
  #last: { seq: number; origin: string; hash: string; due: string } | null = null;
  #anchorSeq: number | null = null;

  constructor(session: string, anchor: Anchor | null, requests: RequestCheck, claim: Claim | null) {
    this.#claim = claim;
    this.session = session;
    this.#anchor = anchor;
    this.#requests = requests;
  }

  get lastSeq(): number {
    return this.#last?.seq ?? 0;
  }

  get isWhole(): boolean {
    return this.#whole;
  }

  get holdsAnchor(): boolean {
    return this.#anchorSeq !== null;
  }

  /** `place` opens each message about this event, as in `line 7: `. */
  add(event: StoredEvent, place = ''): void {
    const due = hashOf(this.#last?.hash ?? NO_PREVIOUS, event);
    const problem =
      this.#orderProblem(event) ??
      this.#linkProblem(event, due) ??
      this.#originProblem(event) ??
      (this.#claim && tieProblem(this.#claim, this.session, event));
    if (problem) this.fault(Math.min(event.seq, this.lastSeq + 1), place + problem);
    this.#checkPayload(event, place);
    collectClaims(this.claims, event, this.holdsAnchor ? null : this.#anchor);
    if (event.hash === this.#anchor?.hash) this.#anchorSeq = event.seq;
    this.#last = { seq: event.seq, origin: event.origin, hash: event.hash, due };
    this.#count++;
  }

  fault(seq: number | null, message: string): void {
    if (this.#faults.length < MAX_FAULTS) this.#faults.push({ seq, message });
  }

  /** The rest of the log cannot be read, so nothing is concluded from what it might have held. */
  cutShort(message: string): void {
    for (const [seq, { voucher }] of this.#altered) if (voucher === null) this.#altered.delete(seq);
    this.#faults.push({ seq: null, message });
    this.#whole = false;
  }

  /** Last, since only then is it known what has been redacted. */
  async checkApprovals(env: Environment): Promise<void> {
    const signatures = new SignatureCheck(env);
    const isRedacted = (seq: number): boolean => Boolean(this.#altered.get(seq)?.voucher);
    for (const event of this.#approvals.map(tryDecode)) {
      const problem = event && (await signatures.problemOf(event, isRedacted));
      if (problem) this.fault(event.seq, problem);
    }
  }

  finish(): Verification {
    const altered = [...this.#altered];
    const unvouched = altered.filter(([, { voucher }]) => voucher === null).slice(0, MAX_FAULTS);
    const faults = [
      ...unvouched.map(([seq, { place }]) => ({ seq, message: `${place}its payload was changed` })),
      ...this.#faults,
      ...(this.#whole ? this.#ownerFaults() : []),
      ...this.#anchorFaults(),
    ].sort((a, b) => (a.seq ?? Number.MAX_VALUE) - (b.seq ?? Number.MAX_VALUE));
    const redacted = altered.filter(([, { voucher }]) => voucher !== null).map(([seq]) => seq);
    const head = this.#last?.hash ?? null;
    const sealed = this.#anchor?.sealed;
    return {
      session_id: this.session,
      ok: faults.length === 0,
      count: this.#count,
      head,
      faults,
      redacted,
      ...(sealed && { sealed }),
    };
  }

  #orderProblem({ seq }: StoredEvent): string | null {
    const next = this.lastSeq + 1;
    if (seq === next) return null;
    if (seq < next) return `it is out of order, after event ${this.lastSeq}`;
    return `${seq === next + 1 ? `event ${next} is` : `events ${next} to ${seq - 1} are`} missing or out of order`;
  }

  #linkProblem(event: StoredEvent, due: string): string | null {
    // Where only the stored hash of the event before was changed, that event has the fault and this one is sound.
    if (event.hash === due || (this.#last && event.hash === hashOf(this.#last.due, event))) return null;
    const rewritten = this.#last ? `, or event ${this.#last.seq} was rewritten` : '';
    return `its hash does not fit the chain: it was changed, inserted or moved${rewritten}`;
  }

  #originProblem(event: StoredEvent): string | null {
    if (!this.#last) return event.type === 'session.created' ? null : 'the log does not begin with session.created';
    if (event.origin === this.#last.origin) return null;
    const fork = tryDecode(event);
    const forksHere = fork?.type === 'session.forked' && fork.data.id === event.origin;
    return forksHere ? null : `it was recorded by another session, ${event.origin}`;
  }

  #checkPayload(event: StoredEvent, place: string): void {
    const digest = SALT.test(event.salt) ? digestOf(event.salt, event.payload) : null;
    if (digest !== event.digest) this.#altered.set(event.seq, { digest, place, voucher: null });
    if (event.type === 'model.requested') {
      const request = tryDecode(event);
      const problem = this.#requests.add(event.seq, request?.type === 'model.requested' ? request.data : null);
      if (problem) this.fault(event.seq, place + problem);
    } else if (
      event.type === 'approval.given' ||
      (event.type === 'question.asked' && event.payload.includes('"approve"'))
    ) {
      this.#approvals.push(event);
    } else if (event.type === 'content.redacted') {
      // A voucher is never scrubbed, so a changed one vouches for nothing and nothing vouches for it.
      if (digest === event.digest) this.#vouch(event);
      else this.#altered.set(event.seq, { digest: null, place, voucher: null });
    }
  }

  #vouch(event: StoredEvent): void {
    const voucher = tryDecode(event);
    for (const { seq, digest } of voucher?.type === 'content.redacted' ? voucher.data.events : []) {
      const altered = this.#altered.get(seq);
      if (altered?.digest === digest) altered.voucher ??= event.seq;
    }
  }

  #ownerFaults(): Verification['faults'] {
    if (!this.#last) return [{ seq: 1, message: 'every event is missing' }];
    const { reached = 0 } = this.#claim ?? {};
    if (this.#last.seq < reached)
      return [
        {
          seq: this.#last.seq + 1,
          message: `the log ends at event ${this.#last.seq}, but its parent recorded ${reached}`,
        },
      ];
    if (this.#last.origin === this.session) return [];
    const message = `the log ends with an event of session ${this.#last.origin}: it was copied or cut short`;
    return [{ seq: this.#last.seq, message }];
  }

  #anchorFaults(): Verification['faults'] {
    if (!this.#anchor) return [];
    const anchorSeq = this.#anchorSeq;
    const { sealed } = this.#anchor;
    if (anchorSeq === null && sealed) {
      const cause =
        this.lastSeq < sealed ? `it ends at event ${this.lastSeq}, so it was shortened` : 'it was rewritten';
      return [{ seq: null, message: `the chain does not hold its sealed head, event ${sealed}: ${cause} or swapped` }];
    }
    // A subagent's anchor is a tie, whose loss is a fault already.
    if (anchorSeq === null && this.#claim) return [];
    if (anchorSeq === null) {
      const causes = 'it was shortened or rewritten, or the hash is from another session';
      return [{ seq: null, message: `the chain does not hold ${this.#anchor.hash}: ${causes}` }];
    }
    if (this.#anchor.allowRedacted) return [];
    return [...this.#altered]
      .filter(([seq, { voucher }]) => seq <= anchorSeq && (voucher ?? 0) > anchorSeq)
      .slice(0, MAX_FAULTS)
      .map(([seq, { place }]) => ({
        seq,
        message: `${place}it was redacted after ${sealed ? 'it was sealed' : 'that head was taken'}. Pass --allow-redacted to accept that`,
      }));
  }
}
