import { randomUUID } from 'node:crypto';
import type { Event } from '../../../shared/events/index.ts';
import { person } from '../../caller.ts';
import type { EventStore } from '../../store/event-store.ts';
import { decodeEvent, digestOf, newSalt, type StoredEvent, sealEvent } from '../../store/stored-event.ts';
import { isRecord, type Scrub, scrubPayload } from './scrub-payload.ts';
import { RequestScrubber } from './scrub-request.ts';
import type { Secret } from './secret.ts';

/** The old hash of each scrubbed blob and file, with its new one. */
type Rehashed = ReadonlyMap<string, string>;

/** `leftIn` has the types of the events whose structure spells the text. */
type ScrubbedLog = { events: StoredEvent[]; last: StoredEvent | undefined; leftIn: Set<string> };

function rehasher(rehashed: Rehashed): Scrub {
  if (rehashed.size === 0) return (text) => text;
  return (text) => text.replace(/\b[0-9a-f]{64}\b/g, (hash) => rehashed.get(hash) ?? hash);
}

function payloadScrubber(secret: Secret, rehashed: Rehashed): (stored: StoredEvent) => string {
  const rehash = rehasher(rehashed);
  const scrub: Scrub = (text) => secret.scrub(rehash(text));
  const requests = new RequestScrubber(scrub);
  return (stored) => {
    if (stored.type !== 'model.requested' && scrub(stored.payload) === stored.payload) return stored.payload;
    const event = decodeEvent(stored);
    // The stored JSON is scrubbed, and not the decoded payload, which may have been upcast or reordered.
    const data: unknown = JSON.parse(stored.payload);
    const scrubbed = JSON.stringify(
      event.type === 'model.requested' && isRecord(data)
        ? { ...data, ...requests.scrub(event.seq, event.data) }
        : scrubPayload(event.type, data, { scrub, rehash }),
    );
    return scrubbed === JSON.stringify(data) ? stored.payload : scrubbed;
  };
}

/** The events that hold the text, each with a new payload and a new salt. Nothing is written. */
export async function scrubLog(
  pages: AsyncIterable<StoredEvent[]>,
  secret: Secret,
  rehashed: Rehashed,
): Promise<ScrubbedLog> {
  const scrubbedPayloadOf = payloadScrubber(secret, rehashed);
  const log: ScrubbedLog = { events: [], last: undefined, leftIn: new Set() };
  for await (const page of pages) {
    for (const stored of page) {
      const payload = scrubbedPayloadOf(stored);
      if (payload !== stored.payload) log.events.push({ ...stored, salt: newSalt(), payload });
      if (secret.isIn(payload)) log.leftIn.add(stored.type);
      log.last = stored;
    }
  }
  return log;
}

/** Swaps the scrubbed events in, together with the event that vouches for them. */
export async function commitScrub(store: EventStore, session: string, epoch: number, log: ScrubbedLog): Promise<void> {
  if (!log.last) return;
  const events = log.events.map(({ seq, salt, payload }) => ({ seq, digest: digestOf(salt, payload) }));
  const voucher: Event = {
    type: 'content.redacted',
    actor: 'user',
    seq: log.last.seq + 1,
    time: new Date().toISOString(),
    data: { ...person(), events },
  };
  const link = { previous: log.last.hash, origin: session, command: randomUUID() };
  await store.scrub(session, epoch, log.events, sealEvent(voucher, link));
}
