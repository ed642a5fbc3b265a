// The faults that have a remedy. They are known by their words, since servers send them with any status.
import * as z from 'zod/mini';
import type { ModelFault } from '../../shared/events/model.ts';
import type { Model } from '../../shared/events/values.ts';
import { parseJson } from '../../shared/json.ts';
import { sha256 } from '../files/hash.ts';
import { capOf } from './thinking.ts';

export type Sent = { model: Model; body: Buffer };

/** `whole` is all of the error, and `words` its message alone. */
type Complaint = { whole: string; words: string; status: number | undefined };
type Diagnosis = Omit<ModelFault, 'message'>;

const SYMPTOMS: [ModelFault['cause'], RegExp][] = [
  [
    'overflow',
    /(prompt|input) is too long|maximum (context|prompt) length|context_length_exceeded|exceeds? (the )?(available |model's )?context (size|window|limit|length)|input token count .* exceeds/i,
  ],
  ['alternating_roles', /roles must alternate|must alternate between|unexpected role 'user' after role 'tool'/i],
  ['max_completion_tokens', /use \W?max_completion_tokens/i],
  ['no_summaries', /reasoning\.summary|generate reasoning summaries/i],
  ['no_past_reasoning', /invalid_encrypted_content|encrypted content .{0,200}could not be verified/i],
  [
    'bad_image',
    /(not process|not decode|invalid|unsupported)[ _]image(?! input)|image (exceeds|dimensions|does not match|format|is too large)|image\.source|image_(parse_error|(file_)?too_|content_policy)|(base64|empty)_image|not represent a valid image/i,
  ],
  [
    'no_images',
    /image.{0,40}(not|only) supported|support(ed)? (image|vision)|not a multimodal|unknown variant `image_url`/i,
  ],
  [
    'refused',
    /content_filter|content_policy_violation|invalid_prompt|bio_policy|content management policy|input was flagged|content filtering policy/i,
  ],
  ['permanent', /insufficient_quota|surrogate|failed to parse tool call arguments/i],
];

const WINDOW = /(?:"n_ctx":\s*|context size \(|(?:context|prompt) length is |tokens > |\d \+ \d+ > )([1-9]\d{0,14})/;
const OF_THE_CAP = /max_?(completion_|output_?|new_)?tokens|in the (completion|output)\)/i;
/** What nearly every model can write, for a server that refuses the cap and names no other. */
const MODEST_CAP = 4096;

export function diagnose(complaint: Complaint, { model, body }: Sent): Diagnosis | undefined {
  const { whole } = complaint;
  const cause = SYMPTOMS.find(([, pattern]) => pattern.test(whole))?.[0];
  const window = cause === 'overflow' ? Number(WINDOW.exec(whole)?.[1]) : 0;
  const lower = cause && !window ? undefined : lowerCap(complaint, capOf(model), window);
  const image = cause === 'bad_image' && model.api === 'messages' && imageAt(whole, body);
  const found = lower ?? (cause && { cause });
  return found && { ...found, ...(window > 0 && { window }), ...(image && { image }) };
}

function lowerCap({ words, status = 400 }: Complaint, cap: number, window: number): Diagnosis | undefined {
  const lowered = (tokens: number): Diagnosis | undefined =>
    tokens >= 1 && tokens < cap ? { cause: 'output_cap', max_tokens: Math.floor(tokens) } : undefined;
  const affordable = lowered(Number(/can only afford (\d+)/i.exec(words)?.[1]));
  if (affordable) return { ...affordable, unaffordable: true };
  // Groq counts the cap against its tokens for a minute.
  if (status === 413) return lowered(Number(/Limit (\d+), Requested/.exec(words)?.[1]) / 4);
  if (!OF_THE_CAP.test(words) || ![400, 402, 422].includes(status)) return undefined;
  if (window) return lowered(window / 4);
  const named = [...words.matchAll(/(?<![\w.-])\d[\d,]*\b/g)].map(([digits]) => Number(digits.replaceAll(',', '')));
  const fitting = named.filter((tokens) => tokens >= 500 && tokens < cap);
  return lowered(fitting.length > 0 ? Math.max(...fitting) : MODEST_CAP);
}

const Holder = z.object({ messages: z.optional(z.array(z.unknown())), content: z.optional(z.array(z.unknown())) });
const Image = z.object({ source: z.object({ data: z.string() }) });

/** The blob at the place that Anthropic names, such as `messages.2.content.0.tool_result.content.1.image`. */
function imageAt(complaint: string, body: Buffer): string | undefined {
  let node = parseJson(body.toString());
  for (const [index] of /messages\.\d[\w.]*/.exec(complaint)?.[0].matchAll(/(?<=\.)\d+/g) ?? []) {
    const { messages, content } = Holder.safeParse(node).data ?? {};
    node = (messages ?? content)?.[Number(index)];
  }
  const data = Image.safeParse(node).data?.source.data;
  return data && sha256(Buffer.from(data, 'base64'));
}
