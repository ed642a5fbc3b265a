import * as z from 'zod/mini';

export const Count = z.int().check(z.gte(0));
export const Seq = z.int().check(z.gte(1));
export const Strings = z.array(z.string());
export const Sha256 = z.string().check(z.regex(/^[0-9a-f]{64}$/));

// Ids become folder names, so their shape is checked wherever one is read.
export const SessionId = z.string().check(z.regex(/^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/));
/** The id of a run, an invocation or a question. */
export const ShortId = z.string().check(z.regex(/^[0-9a-f]{16}$/));

export const JsonObject = z.record(z.string(), z.unknown());
export type JsonObject = z.infer<typeof JsonObject>;

export const HashedFile = z.object({ path: z.string(), sha256: Sha256 });
export type HashedFile = z.infer<typeof HashedFile>;

export const Actor = z.enum(['user', 'daemon', 'model', 'tool']);
export type Actor = z.infer<typeof Actor>;

/** Who stood behind a prompt or an answer. With `by_tool` it was no person, but a process that this call had started. */
export const Person = z.object({
  user: z.string(),
  host: z.string(),
  by_tool: z.optional(z.object({ session_id: z.string(), call: z.nullable(z.string()) })),
});
export type Person = z.infer<typeof Person>;
export const person = Person.shape;

export const Part = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), text: z.string() }),
  z.object({ type: z.literal('image'), media_type: z.string(), blob: Sha256 }),
]);
export type Part = z.infer<typeof Part>;

/** Text too long to go inline: its blob, and the cached file that the model was told of. */
export const Spill = z.object({ blob: Sha256, path: z.string() });
export type Spill = z.infer<typeof Spill>;

export function blobsIn({ parts, spill }: { parts: Part[]; spill?: Spill | undefined }): string[] {
  return [...parts.flatMap((part) => (part.type === 'image' ? [part.blob] : [])), ...(spill ? [spill.blob] : [])];
}

/** `input_tokens` leaves out cached tokens on every API. */
export const Usage = z.object({
  input_tokens: Count,
  output_tokens: Count,
  cache_read_input_tokens: Count,
  cache_creation_input_tokens: Count,
});
export type Usage = z.infer<typeof Usage>;

export const Provider = z.enum(['echo', 'anthropic', 'openrouter', 'openai']);
export type Provider = z.infer<typeof Provider>;

export const Api = z.enum(['echo', 'messages', 'chat', 'responses']);
export type Api = z.infer<typeof Api>;

export const Effort = z.enum(['low', 'medium', 'high', 'xhigh', 'max']);
export type Effort = z.infer<typeof Effort>;

export const Dollars = z.number().check(z.gte(0));
/** US dollars for a million tokens. */
export const Price = z.object({ input: Dollars, output: Dollars, cache_read: Dollars, cache_write: Dollars });
export type Price = z.infer<typeof Price>;

export const Model = z.object({
  provider: Provider,
  api: Api,
  name: z.string(),
  /** Recorded only so that a change of host is noticed. Requests go where the client's environment says. */
  host: z.string(),
  /** The context window, in tokens. */
  window: Seq,
  /** The most tokens of a reply. */
  max_tokens: z.optional(Seq),
  /** Only where it was asked for. */
  effort: z.optional(Effort),
  /** False where thinking was turned off. */
  thinking: z.optional(z.boolean()),
  /** Only where settings give one. */
  price: z.optional(Price),
  /** What was typed, where that says more than `name`: `opusplan`, or a name that ends in `[1m]`. */
  alias: z.optional(z.string()),
});
export type Model = z.infer<typeof Model>;

export const PermissionMode = z.enum(['default', 'acceptEdits', 'plan', 'dontAsk', 'bypassPermissions']);
export type PermissionMode = z.infer<typeof PermissionMode>;
