import * as z from 'zod/mini';
import { loose } from '../models/loose.ts';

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
  const onlyStructured = content.length === 0 && structuredContent !== undefined;
  return {
    content: onlyStructured ? [text(JSON.stringify(structuredContent))] : content.map(contentOf),
    error: isError,
  };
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
