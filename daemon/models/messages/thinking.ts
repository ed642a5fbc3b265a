import * as z from 'zod/mini';
import { Count, JsonObject } from '../../../shared/events/values.ts';

/** A thinking block as it came, and how much of the reply's text and how many of its calls came before it. */
export const Thought = z.object({ block: JsonObject, text: Count, calls: Count });
export type Thought = z.infer<typeof Thought>;

/** The `native` of a reply that came over Messages. */
export const Native = z.object({ thinking: z.array(Thought) });
