import { hash as hashOnce, randomBytes } from 'node:crypto';
import * as z from 'zod/mini';
import { failure } from '../../shared/errors.ts';
import { EVENTS, type Event, isEventType, type LoggedEvent } from '../../shared/events/index.ts';
import { Actor, JsonObject, Seq, SessionId, Sha256 } from '../../shared/events/values.ts';

/** What `previous` is for a session's first event. */
export const NO_PREVIOUS = '0'.repeat(64);

/** An event as the log and exports hold it. */
export const StoredEvent = z.object({
  seq: Seq,
  /** The session that first recorded it. Differs from the session that holds it only in a fork. */
  origin: SessionId,
  type: z.string(),
  version: Seq,
  time: z.string(),
  actor: Actor,
  command: z.string(),
  /** 16 bytes, in hex. */
  salt: z.string().check(z.regex(/^[0-9a-f]{32}$/)),
  payload: z.string(),
  digest: Sha256,
  hash: Sha256,
});
export type StoredEvent = z.infer<typeof StoredEvent>;

export const newSalt = (): string => randomBytes(16).toString('hex');

// `hashOnce` makes no Hash object, which is most of the cost of hashing a short text.
export function digestOf(salt: string, payload: string): string {
  return hashOnce('sha256', Buffer.concat([Buffer.from(salt, 'hex'), Buffer.from(payload)]));
}

export function hashOf(previous: string, event: Omit<StoredEvent, 'hash'>): string {
  const { origin, seq, type, version, time, actor, command, digest } = event;
  const link = JSON.stringify([previous, origin, seq, type, version, time, actor, command, digest]);
  return hashOnce('sha256', link);
}

export function sealEvent(event: Event, link: { previous: string; origin: string; command: string }): StoredEvent {
  const { seq, type, time, actor } = event;
  const { origin, command } = link;
  const salt = newSalt();
  const payload = JSON.stringify(event.data);
  const digest = digestOf(salt, payload);
  const unlinked = { seq, origin, type, version: EVENTS[type].version, time, actor, command, salt, payload, digest };
  return { ...unlinked, hash: hashOf(link.previous, unlinked) };
}

/** Reads a stored event's payload in today's shape, and refuses one that does not have its type's. */
export function decodeEvent({ seq, origin, type, version, time, actor, hash, payload }: StoredEvent): LoggedEvent {
  const where = `event ${seq} (${type}) of session ${origin}`;
  if (!isEventType(type) || version > EVENTS[type].version) {
    throw failure(`${where} was written by a newer Annal. Upgrade to read it.`);
  }
  const { schema, upcast, version: current } = EVENTS[type];
  try {
    const written: unknown = JSON.parse(payload);
    const data = schema.parse(upcast && version < current ? upcast(JsonObject.parse(written), version) : written);
    // The schema was picked by `type`, a link that the compiler cannot follow.
    return { seq, type, time, actor, data, hash } as LoggedEvent;
  } catch {
    throw failure(`${where} is damaged. Run "annal verify" to see what was changed.`);
  }
}

/** For what must get to the end of a damaged log. */
export function tryDecode(stored: StoredEvent): LoggedEvent | null {
  try {
    return decodeEvent(stored);
  } catch {
    return null;
  }
}
