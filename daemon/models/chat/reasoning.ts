import * as z from 'zod/mini';
import { JsonObject } from '../../../shared/events/values.ts';

/** The `native` of a reply that came over Chat Completions: what must go back with its calls. */
export const Native = z.object({
  /** `reasoning_content` (DeepSeek) and `reasoning_details` (OpenRouter). */
  message: JsonObject,
  /** `extra_content` (Gemini), for each call in order. */
  calls: z.array(JsonObject),
});
export type Native = z.infer<typeof Native>;
