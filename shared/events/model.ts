import * as z from 'zod/mini';
import { entry } from './entry.ts';
import { compactionFromVersion1 } from './upcasts.ts';
import { Api, Count, JsonObject, Model, Part, Seq, Sha256, ShortId, Strings, Usage } from './values.ts';

export const ToolCall = z.object({
  id: z.string(),
  name: z.string(),
  /** Empty where the arguments were not a JSON object. `malformed` then holds them as they came. */
  input: JsonObject,
  malformed: z.optional(z.string()),
  /** The server's own id, where other APIs would refuse that. It goes back to the same model. */
  server_id: z.optional(z.string()),
});
export type ToolCall = z.infer<typeof ToolCall>;

/** What came of a provider's own web search. `count` is of the searches that are charged for. */
const Search = z.object({
  count: Count,
  sources: z.array(z.object({ url: z.string(), title: z.string() })),
  errors: Strings,
});

export const Reply = z.object({
  text: z.string(),
  /** What the model showed of its thinking. It is no part of the reply. */
  thinking: z.optional(z.string()),
  calls: z.array(ToolCall),
  stop: z.enum(['end', 'cut_off', 'refusal']),
  usage: Usage,
  search: z.optional(Search),
  /** What its API needs back with this reply, such as thinking blocks. Only that API's adapter reads it. */
  native: z.optional(z.unknown()),
});
export type Reply = z.infer<typeof Reply>;

/** A request's body is `envelope + messages.join(',') + ']}'`, where `messages` follow the `keep` first of `extends`. */
export const StoredRequest = z.object({
  api: Api,
  extends: z.nullable(Seq),
  keep: Count,
  /** Null where it is that of `extends`. */
  envelope: z.nullable(z.string()),
  messages: Strings,
  /** Of the body sent. Null once redaction has touched the body. */
  sha256: z.nullable(Sha256),
});
export type StoredRequest = z.infer<typeof StoredRequest>;

/** Something that a server refused, and that later requests to that model avoid. */
export const Quirk = z.enum([
  'alternating_roles',
  'no_images',
  'max_completion_tokens',
  'no_summaries',
  'no_past_reasoning',
]);
export type Quirk = z.infer<typeof Quirk>;

export const ModelFault = z.object({
  cause: z.enum([
    'transient',
    'permanent',
    'overflow',
    'output_cap',
    'bad_image',
    'refused',
    ...Quirk.options,
    'cancelled',
    'crash',
  ]),
  message: z.string(),
  /** The wait that the server asked for, or 0 where trying again at once is right. */
  retry_after_ms: z.optional(Count),
  /** The context window that an overflow error named. */
  window: z.optional(Seq),
  /** The server has more work than it takes, so another model may do. */
  overloaded: z.optional(z.boolean()),
  /** With `output_cap`: the cap to try, and whether it is a matter of credit, which may be back by the next turn. */
  max_tokens: z.optional(Seq),
  unaffordable: z.optional(z.boolean()),
  /** With `bad_image`: its blob, where the server said which. */
  image: z.optional(Sha256),
});
export type ModelFault = z.infer<typeof ModelFault>;

export const Purpose = z.enum(['reply', 'summary', 'search', 'hook']);
export type Purpose = z.infer<typeof Purpose>;

export const MessageKind = z.enum([
  'prompt',
  'notice',
  'listing',
  'values',
  'attachment',
  'fork_reply',
  'situation',
  'jobs',
  'shell',
  'instructions',
  'step',
  'hook',
  'reminder',
  'agents',
  'restored',
]);
export type MessageKind = z.infer<typeof MessageKind>;

/** `summary` takes the place of the first `replaced` messages, but for those at the indexes `kept`. */
const Compaction = z.object({
  context: Seq,
  replaced: Count,
  kept: z.array(Count),
  summary: z.string(),
  /** The end of `summary`, which came from the log. The next summary gets it from there again, if it still holds. */
  standing: z.string(),
});

export const modelEvents = {
  /** `fork` begins an empty conversation for a run. Every other reason carries the current one over. */
  'context.opened': entry(
    'decision',
    z.object({
      context: Seq,
      reason: z.enum(['first', 'setup', 'model', 'compaction', 'start_over', 'redaction', 'import', 'fork', 'pruning']),
      model: Model,
      run: z.nullable(ShortId),
    }),
  ),
  /** A forked run's conversation is over. */
  'context.closed': entry('decision', z.object({ context: Seq })),
  'context.compacted': entry('decision', Compaction, { version: 2, upcast: compactionFromVersion1 }),
  /** What a model refused leaves the conversation: these images, or all that was said in that turn. */
  'context.pruned': entry('decision', z.object({ context: Seq, images: z.array(Sha256), turn: z.nullable(Seq) })),
  /** Joins the conversation. Skill bodies, replies and tool results join it through their own events. */
  'message.added': entry(
    'decision',
    z.object({ kind: MessageKind, parts: z.array(Part), run: z.nullable(ShortId), source: z.optional(z.string()) }),
    {
      streamed: false,
    },
  ),
  'model.requested': entry('input', z.extend(StoredRequest, { context: Seq, purpose: Purpose, model: z.string() }), {
    streamed: false,
  }),
  'model.responded': entry(
    'input',
    z.extend(Reply, {
      context: Seq,
      request: Seq,
      purpose: Purpose,
      cost_usd: z.nullable(z.number()),
      /** The runs that its tokens count toward. */
      runs: z.array(ShortId),
    }),
  ),
  /** `text` and `thinking` are what had streamed so far. Only a side request's has a `purpose`. */
  'model.failed': entry(
    'input',
    z.extend(ModelFault, {
      context: Seq,
      request: Seq,
      text: z.string(),
      thinking: z.optional(z.string()),
      purpose: z.optional(Purpose),
    }),
  ),
};
