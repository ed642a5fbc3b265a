export type Scrub = (text: string) => string;

/** In a model API's own shapes, the fields that hold no one's words. `data` is an image, or encrypted thinking. */
const WIRE_STRUCTURE = new Set([
  ...['role', 'type', 'id', 'tool_use_id', 'tool_call_id', 'name', 'model'],
  ...['media_type', 'data', 'image_url', 'signature'],
]);

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export function mapValues(value: unknown, map: (item: unknown, key: string) => unknown): unknown {
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, map(item, key)]));
}

/** Free-form JSON, such as a tool's input: its keys and numbers can hold the text too. */
export function scrubData(value: unknown, scrub: Scrub): unknown {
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
