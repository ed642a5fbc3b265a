import { randomUUID } from 'node:crypto';
import type { Data, Event } from '../../../shared/events/index.ts';
import type { Person } from '../../../shared/events/values.ts';
import { MB } from '../../../shared/limits.ts';
import { type EventStore, type Held, readEvents } from '../../store/event-store.ts';
import { decodeEvent, digestOf, newSalt, type StoredEvent, sealEvent } from '../../store/stored-event.ts';
import type { FileScrubber } from './scrub-files.ts';
import { isRecord, type Scrub, scrubPayload } from './scrub-payload.ts';
import { RequestScrubber } from './scrub-request.ts';
import type { Secret } from './secret.ts';

/** About this much of the log is held in memory, and swapped in by one transaction. */
const BATCH_LENGTH = MB / 2;
const HASH = /\b[0-9a-f]{64}\b/g;
/** In prose a hash may be that of a project's file, and must stay true. A cached blob is known by its folder. */
const BLOB_IN_PATH = /(?<=\/blobs\/)[0-9a-f]{64}\b/g;

/** Gives each event's new payload. It must be shown the requests in order first, and then takes any event again. */
function payloadScrubber(secret: Secret, files: FileScrubber): (stored: StoredEvent) => string {
  const renaming =
    (pattern: RegExp): Scrub =>
    (text) =>
      files.blobs.size === 0 ? text : text.replace(pattern, (hash) => files.blobs.get(hash) ?? hash);
  const rehash = renaming(HASH);
  const repath = renaming(BLOB_IN_PATH);
  const scrub: Scrub = (text) => secret.scrub(repath(text));
  const requests = new RequestScrubber(scrub);
  const mayChange = ({ type, payload }: StoredEvent): boolean =>
    type === 'model.requested' ||
    secret.isIn(payload) ||
    rehash(payload) !== payload ||
    (files.paths.length > 0 && /"(sha256|version)"/.test(payload));
  return (stored) => {
    if (!mayChange(stored)) return stored.payload;
    const event = decodeEvent(stored);
    // The stored JSON is scrubbed, and not the decoded payload, which may have been upcast or reordered.
    const data: unknown = JSON.parse(stored.payload);
    const scrubbed = JSON.stringify(
      event.type === 'model.requested' && isRecord(data)
        ? { ...data, ...requests.scrub(event.seq, event.data) }
        : scrubPayload(event.type, data, { scrub, rehash, hashOf: (path, hash) => files.hashOf(path, hash) }),
    );
    return scrubbed === JSON.stringify(data) ? stored.payload : scrubbed;
  };
}

type Scrubbing = { store: EventStore; secret: Secret; files: FileScrubber; by: Person };

/** `leftIn` has the types of the events whose structure spells the text. */
type ScrubbedLog = { events: number; leftIn: Set<string> };

type Tie = NonNullable<Data<'content.redacted'>['agents']>[number];

/** The heads of the subagents whose logs end in a redaction. Untied, that could not be told from a later, forged one. */
async function redactedHeads(store: EventStore, session: string): Promise<Tie[]> {
  const ties: Tie[] = [];
  for (const { id: agent, lastSeq: seq, head } of await store.sessions({ namedBy: session }))
    if ((await store.read(agent, seq - 1, ['content.redacted'])).length > 0) ties.push({ agent, seq, head });
  return ties;
}

/**
 * Scrubs a session's events in batches, each with the event that vouches for it. The latest go first, since a request
 * builds on earlier ones: so the log verifies after every batch. With `vouchAnyway` it records a redaction of files alone.
 */
export async function scrubLog(
  { store, secret, files, by }: Scrubbing,
  { id, epoch }: Held,
  vouchAnyway: boolean,
): Promise<ScrubbedLog> {
  const payloadOf = payloadScrubber(secret, files);
  const log: ScrubbedLog = { events: 0, leftIn: new Set() };
  const batches: { after: number; upTo: number; length: number }[] = [];
  let last: StoredEvent | undefined;
  let untied = await redactedHeads(store, id);
  for await (const page of readEvents(store, id)) {
    for (const stored of page) {
      const payload = payloadOf(stored);
      if (secret.isIn(payload)) log.leftIn.add(stored.type);
      last = stored;
      if (stored.type === 'content.redacted') untied = untied.filter(({ head }) => !payload.includes(head));
      if (payload === stored.payload) continue;
      log.events++;
      const open = batches.at(-1);
      if (open && open.length < BATCH_LENGTH)
        Object.assign(open, { upTo: stored.seq, length: open.length + payload.length });
      else batches.push({ after: stored.seq - 1, upTo: stored.seq, length: payload.length });
    }
  }
  if (!last) return log;
  if (batches.length === 0 && (vouchAnyway || untied.length > 0))
    batches.push({ after: last.seq, upTo: last.seq, length: 0 });
  for (let batch = batches.pop(); batch; batch = batches.pop()) {
    const events = await scrubbedBetween(store, id, batch, payloadOf);
    last = voucherFor(events, last, id, { ...by, ...(untied.length > 0 && { agents: untied.splice(0) }) });
    await store.scrub(id, epoch, { events, voucher: last, isLast: batches.length === 0 });
  }
  return log;
}

/** Those that hold the text, each with a new payload and a new salt. */
async function scrubbedBetween(
  store: EventStore,
  session: string,
  { after, upTo }: { after: number; upTo: number },
  payloadOf: (stored: StoredEvent) => string,
): Promise<StoredEvent[]> {
  const events: StoredEvent[] = [];
  for await (const page of readEvents(store, session, after)) {
    for (const stored of page) {
      if (stored.seq > upTo) return events;
      const payload = payloadOf(stored);
      if (payload !== stored.payload) events.push({ ...stored, salt: newSalt(), payload });
    }
  }
  return events;
}

function voucherFor(
  scrubbed: readonly StoredEvent[],
  last: StoredEvent,
  session: string,
  more: Omit<Data<'content.redacted'>, 'events'>,
): StoredEvent {
  const events = scrubbed.map(({ seq, salt, payload }) => ({ seq, digest: digestOf(salt, payload) }));
  const time = new Date().toISOString();
  const voucher: Event = {
    type: 'content.redacted',
    actor: 'user',
    seq: last.seq + 1,
    time,
    data: { ...more, events },
  };
  return sealEvent(voucher, { previous: last.hash, origin: session, command: randomUUID() });
}
