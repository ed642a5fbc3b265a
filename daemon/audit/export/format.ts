import * as z from 'zod/mini';
import { Count, Seq, SessionId, Sha256 } from '../../../shared/events/values.ts';
import { StoredEvent } from '../../store/stored-event.ts';

export const FORMAT = 'annal-export';
export const FORMAT_VERSION = 1;

export const OMITTED = 'work files, outputs and attachments sent by path';

/** Twice what the largest request that a model service takes can grow to once it is escaped. */
export const LINE_LENGTH = 128 * 1024 * 1024;
/** Above the limit on piped data and tool output, which are the largest blobs. */
export const BLOB_BYTES = 128 * 1024 * 1024;

/** The part of the first line that no later version may change. */
export const Signature = z.object({ format: z.literal(FORMAT), version: Seq });

export const Header = z.strictObject({ ...Signature.shape, session: SessionId, omits: z.string() });
export type Header = z.infer<typeof Header>;

/** A database cannot hold a lone surrogate, or PostgreSQL a NUL, so what has one would not verify once stored. */
const storable = z.string().check(z.refine((text) => text.isWellFormed() && !text.includes('\0')));

const event = { ...StoredEvent.shape, time: z.iso.datetime(), command: storable, payload: storable };

/** Every line after the first: the events in order, each subagent's likewise, each blob's pieces in order, then the end. */
export const Line = z.discriminatedUnion('kind', [
  z.strictObject({ kind: z.literal('event'), ...event }),
  z.strictObject({ kind: z.literal('subagent'), session: SessionId, ...event }),
  z.strictObject({ kind: z.literal('blob'), sha256: Sha256, base64: z.string(), last: z.boolean() }),
  z.strictObject({ kind: z.literal('end'), count: Count, head: Sha256, subagent_events: z.optional(Count) }),
]);
export type Line = z.infer<typeof Line>;
