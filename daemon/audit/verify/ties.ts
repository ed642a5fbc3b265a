// A subagent's chain is tied into its parent's by the hashes that the parent records of it.
import type { Event } from '../../../shared/events/index.ts';
import { type StoredEvent, tryDecode } from '../../store/stored-event.ts';

/** A hash that was kept elsewhere, and that the chain must hold. If it is from a seal, `sealed` is its `seq`. */
export type Anchor = { hash: string; allowRedacted: boolean; sealed?: number };

/** A seal's anchors, by session. */
export type Sealed = ReadonlyMap<string, Anchor>;

/** What a parent's log says of one subagent's. */
export type Claim = {
  owner: string;
  /** The `seq` of its `agent.started`. */
  started: number;
  /** It has at least this many events. With none, it may never have been stored. */
  reached: number;
  /** The hashes that it must have, by `seq`. */
  heads: Map<number, string[]>;
  /** The last of them that the parent's own anchor covers. */
  anchor: Anchor | null;
};

function tiesIn({ type, data }: Event): { agent: string; seq: number; head?: string }[] {
  if (type === 'content.redacted') return data.agents ?? [];
  return type === 'agent.prompted' || type === 'agent.progressed' || type === 'agent.reported' ? [data] : [];
}

/** Adds what an event says of subagents to `claims`. `anchor` is given if it covers the event. */
export function collectClaims(claims: Map<string, Claim>, stored: StoredEvent, anchor: Anchor | null): void {
  const event = stored.type.startsWith('agent.') || stored.type === 'content.redacted' ? tryDecode(stored) : null;
  if (event?.type === 'agent.started' && !claims.has(event.data.agent))
    claims.set(event.data.agent, {
      owner: stored.origin,
      started: event.seq,
      reached: 0,
      heads: new Map(),
      anchor: null,
    });
  for (const { agent, seq, head } of event ? tiesIn(event) : []) {
    const claim = claims.get(agent);
    if (!claim || seq === 0) continue;
    claim.reached = Math.max(claim.reached, seq);
    if (!head) continue;
    claim.heads.set(seq, [...(claim.heads.get(seq) ?? []), head]);
    if (anchor) claim.anchor = { hash: head, allowRedacted: anchor.allowRedacted };
  }
}

/** What is wrong with a subagent's event, going by its parent's log. */
export function tieProblem({ owner, heads }: Claim, session: string, event: StoredEvent): string | null {
  if (event.seq === 1) {
    const created = tryDecode(event);
    if (created?.type !== 'session.created' || created.data.owner !== owner) return `its owner is not ${owner}`;
  }
  if (event.origin !== session) return `it was recorded by another session, ${event.origin}`;
  const isTied = heads.get(event.seq)?.every((head) => head === event.hash) ?? true;
  return isTied ? null : 'its hash is not the one that its parent recorded: the log was rewritten or swapped';
}
