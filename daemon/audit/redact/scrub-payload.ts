import * as z from 'zod/mini';
import { EVENTS, type EventType } from '../../../shared/events/index.ts';
import { Folders } from '../../../shared/events/session.ts';
import { Value } from '../../../shared/events/skill.ts';
import { JsonObject, Model, Spill } from '../../../shared/events/values.ts';

export type Scrub = (text: string) => string;

/** In a model API's own shapes, the fields that hold no one's words. `data` is an image, or encrypted thinking. */
const WIRE_STRUCTURE = new Set([
  ...['role', 'type', 'id', 'tool_use_id', 'tool_call_id', 'call_id', 'name', 'model', 'phase'],
  ...['media_type', 'data', 'image_url', 'signature', 'encrypted_content'],
]);

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

function mapValues(value: unknown, map: (item: unknown, key: string) => unknown): unknown {
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, map(item, key)]));
}

/** Free-form JSON, such as a tool's input: its keys and numbers can hold the text too. */
function scrubData(value: unknown, scrub: Scrub): unknown {
  if (typeof value === 'string') return scrub(value);
  if (typeof value === 'number') return scrub(String(value)) === String(value) ? value : scrub(String(value));
  if (Array.isArray(value)) return value.map((item) => scrubData(item, scrub));
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [scrub(key), scrubData(item, scrub)]));
}

/** JSON in a model API's shape: part of a request, or what must go back with a reply. */
export function scrubWire(value: unknown, scrub: Scrub): unknown {
  if (typeof value === 'string') return scrub(value);
  if (Array.isArray(value)) return value.map((item) => scrubWire(item, scrub));
  return mapValues(value, (item, key) => {
    if (key === 'input') return scrubData(item, scrub);
    return WIRE_STRUCTURE.has(key) ? item : scrubWire(item, scrub);
  });
}

/** `rehash` gives scrubbed blobs their new names, and `hashOf` gives a file's hash as it is now. */
type Scrubbers = { scrub: Scrub; rehash: Scrub; hashOf(path: string, recorded: string): string };

/** Fields whose strings tie events together, or say who acted and where. Enums and ids are known by their schema. */
const STRUCTURE = new Set([
  ...['id', 'call', 'tool_use_id', 'name', 'tool_name', 'skill', 'skills', 'missing', 'from', 'to'],
  ...['user', 'host', 'session_id', 'time', 'cwd', 'model', 'media_type'],
  ...['step', 'expires', 'signed', 'signers'],
]);

type Schema = z.core.$ZodType;

function scrubField(schema: Schema | undefined, key: string, value: unknown, scrubbers: Scrubbers): unknown {
  if (key === 'blob') return scrubData(value, scrubbers.rehash);
  if (key === 'native') return scrubWire(value, scrubbers.scrub);
  if (!schema) return scrubData(value, scrubbers.scrub);
  return STRUCTURE.has(key) ? value : scrubBySchema(schema, value, scrubbers);
}

/** Wherever a `sha256` or a `version` is a file's hash, the file's path is beside it. */
function withFileHash(value: unknown, { hashOf }: Scrubbers): unknown {
  if (isRecord(value) && typeof value.version === 'string')
    return { ...value, version: hashOf(String(value.name), value.version) };
  if (!isRecord(value) || typeof value.sha256 !== 'string') return value;
  return { ...value, sha256: hashOf(String(value.real_path ?? value.path ?? value.value), value.sha256) };
}

function scrubBySchema(schema: Schema, value: unknown, scrubbers: Scrubbers): unknown {
  const { scrub, rehash } = scrubbers;
  if (schema === Model || schema === Folders) return value;
  if (schema === JsonObject || schema === Value) return scrubData(value, scrub);
  if (schema === Spill) return scrubData(value, rehash);
  if (schema instanceof z.ZodMiniString)
    return typeof value === 'string' && !schema.def.checks?.length ? scrub(value) : value;
  if (schema instanceof z.ZodMiniOptional || schema instanceof z.ZodMiniNullable)
    return scrubBySchema(schema.def.innerType, value, scrubbers);
  if (schema instanceof z.ZodMiniArray && Array.isArray(value))
    return value.map((item) => scrubBySchema(schema.def.element, item, scrubbers));
  if (schema instanceof z.ZodMiniRecord)
    return mapValues(value, (item) => scrubBySchema(schema.def.valueType, item, scrubbers));
  if (schema instanceof z.ZodMiniObject)
    return mapValues(withFileHash(value, scrubbers), (item, key) =>
      // The host of a URL is not the machine on which someone acted.
      key === 'host' && 'url' in schema.shape
        ? scrubData(item, scrub)
        : scrubField(schema.shape[key], key, item, scrubbers),
    );
  const isUnion = schema instanceof z.ZodMiniUnion || schema instanceof z.ZodMiniDiscriminatedUnion;
  const options: readonly Schema[] = isUnion ? schema.def.options : [];
  const option = options.find((candidate) => z.safeParse(candidate, value).success);
  return option ? scrubBySchema(option, value, scrubbers) : value;
}

/** Scrubs what people, models and tools wrote, and leaves the payload's structure, so that it still decodes and folds. */
export function scrubPayload(type: EventType, payload: unknown, scrubbers: Scrubbers): unknown {
  if (type === 'content.redacted') return payload;
  const scrubbed = scrubBySchema(EVENTS[type].schema, payload, scrubbers);
  const namesSession = type === 'session.created' || type === 'session.forked';
  return namesSession && isRecord(scrubbed)
    ? { ...scrubbed, name: scrubData(scrubbed.name, scrubbers.scrub) }
    : scrubbed;
}
