import type { Seal, Tombstone, Verification } from '../../../shared/protocol/views.ts';
import { count, deletion } from '../../../shared/wording.ts';
import type { EventStore } from '../../store/event-store.ts';
import { beginningOf } from '../seal.ts';
import type { Anchor } from './ties.ts';

function contradiction(sealed: Seal['sessions'][number], tombstone: Tombstone): string | null {
  if (tombstone.count < sealed.count)
    return `its tombstone has ${count(tombstone.count, 'event')} and the seal ${sealed.count}: it was shortened first`;
  const isSame = tombstone.head === sealed.head;
  // A hash covers its event's place, so no other count can have it.
  if (isSame === (tombstone.count === sealed.count)) return null;
  return "its tombstone's head contradicts the seal: the session was rewritten first, or the tombstone was";
}

export function withFaults(result: Verification, messages: readonly string[]): Verification {
  const faults = [...result.faults, ...messages.map((message) => ({ seq: null, message }))];
  return { ...result, ok: faults.length === 0, faults };
}

/** What a seal asks of the log: the heads that its chains must hold, and an account of each session that is gone. */
export class SealCheck {
  readonly anchors = new Map<string, Anchor>();
  /** The verdict on each sealed session that is no longer there. */
  readonly gone = new Map<string, Verification>();
  readonly #seal: Seal;
  /** The first for each session since the seal. An earlier one is of an earlier life, and excuses nothing. */
  readonly #tombstones = new Map<string, Tombstone>();

  constructor(seal: Seal, allowRedacted: boolean) {
    this.#seal = seal;
    for (const { id, count, head } of seal.sessions) this.anchors.set(id, { hash: head, allowRedacted, sealed: count });
  }

  /** Moves what the store no longer has from `anchors` to `gone`. Returns the ids that now name no session at all. */
  async findGone(store: EventStore, allowDeleted: boolean): Promise<Set<string>> {
    const present = new Set(await store.sessionIds());
    for (const tombstone of (await store.tombstones(this.#seal.time)).reverse())
      this.#tombstones.set(tombstone.session_id, tombstone);
    for (const sealed of this.#seal.sessions) {
      const deleted = this.#tombstones.get(sealed.id);
      // One that began before the deletion claims to be the sealed session, imported again, and is held to that.
      const isReused = deleted && ((await beginningOf(store, sealed.id))?.time ?? '') >= deleted.time;
      if (present.has(sealed.id) && !isReused) continue;
      const faults = deleted
        ? [
            !allowDeleted && 'it is in the seal. Pass --allow-deleted to accept its deletion',
            contradiction(sealed, deleted),
          ]
        : ['it was sealed and is gone, with no tombstone: it was removed by other means, or this is another database'];
      const verdict = { session_id: sealed.id, ok: true, count: 0, head: null, faults: [], redacted: [] };
      const found = { ...verdict, sealed: sealed.count, ...(deleted && { deleted }) };
      this.gone.set(
        sealed.id,
        withFaults(
          found,
          faults.filter((fault) => typeof fault === 'string'),
        ),
      );
      this.anchors.delete(sealed.id);
    }
    return new Set([...this.gone.keys()].filter((id) => !present.has(id)));
  }

  /** `isNamed`: it was asked for by itself, so to pass it unsealed would mislead. */
  judge(result: Verification, isNamed: boolean): Verification {
    const id = result.session_id;
    if (!this.anchors.has(id))
      return withFaults(result, isNamed && !this.gone.has(id) ? ['it is not in the seal'] : []);
    const deleted = this.#tombstones.get(id);
    return withFaults(result, deleted && !result.ok ? [`it was ${deletion(deleted)}, and then put back`] : []);
  }
}
