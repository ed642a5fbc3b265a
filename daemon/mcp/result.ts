import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod/mini';
import { parseJson } from '../../shared/json.ts';
import { loose } from '../models/loose.ts';
import { isLarge } from './messages.ts';

type McpContent = { type: 'text'; text: string } | { type: 'image'; bytes: Buffer };
export type McpResult = { content: McpContent[]; error: boolean };

const string = loose(z.string());
const Item = z.object({
  type: z.string(),
  text: string,
  data: string,
  uri: string,
  mimeType: string,
  resource: loose(z.object({ uri: string, mimeType: string, text: string, blob: string })),
});

export const CallResult = z.object({
  content: z.optional(z.array(Item)),
  structuredContent: z.optional(z.unknown()),
  isError: loose(z.boolean()),
});

const text = (words: string): McpContent => ({ type: 'text', text: words });
const image = (base64: string): McpContent => ({ type: 'image', bytes: Buffer.from(base64, 'base64') });

export const errorResult = (message: string): McpResult => ({ content: [text(message)], error: true });

export function resultOf({ content = [], structuredContent, isError = false }: z.infer<typeof CallResult>): McpResult {
  const items = content.map(contentOf);
  const isNews = (structuredContent ?? null) !== null && !items.some((item) => repeats(item, structuredContent));
  return { content: isNews ? [...items, text(JSON.stringify(structuredContent))] : items, error: isError };
}

/** Most servers give their structured result as text too, and some wrap a plain one in an object of one field. */
function repeats(item: McpContent, structured: unknown): boolean {
  if (item.type !== 'text') return false;
  // So long a text is no summary, and comparing it would hold up the daemon.
  if (isLarge(item.text)) return true;
  const fields = typeof structured === 'object' && structured ? Object.values(structured) : [];
  const forms = fields.length === 1 ? [structured, fields[0]] : [structured];
  const json = parseJson(item.text);
  return forms.some((form) => form === item.text || isDeepStrictEqual(form, json));
}

/** What a model cannot take, such as audio, is described. */
function contentOf(item: z.infer<typeof Item>): McpContent {
  const { text: words, mimeType, uri } = item.resource ?? item;
  const data = item.resource?.blob ?? item.data;
  if (words !== undefined) return text(words);
  if (data && (item.type === 'image' || mimeType?.startsWith('image/'))) return image(data);
  const facts = [item.type, uri, mimeType, data && `${Buffer.byteLength(data, 'base64')} bytes, not shown`];
  return text(`(${facts.filter(Boolean).join(', ')})`);
}
