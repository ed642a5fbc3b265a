import * as z from 'zod/mini';
import { entry } from './entry.ts';
import {
  blobsIn,
  Count,
  Effort,
  JsonObject,
  Part,
  PermissionMode,
  Person,
  Provider,
  person,
  Seq,
  Sha256,
  ShortId,
  Spill,
  Strings,
  Usage,
} from './values.ts';

/** The flags that hold for one turn. */
export const TurnOptions = z.partial(
  z.object({
    model: z.string(),
    provider: Provider,
    fallback_model: z.string(),
    effort: Effort,
    yes: z.boolean(),
    /** With a yes to a permission question: where its rules are to hold. True is `session`. */
    remember: z.union([z.boolean(), z.enum(['session', 'project'])]),
    /** It joins the turn that is under way, and answers no question. */
    steer: z.boolean(),
    /** The text is a command of the user's own, and no prompt. */
    shell: z.boolean(),
    /** The client stays through questions that others answer, and a run waits for its lock. */
    wait: z.boolean(),
    /** Counted from the prompt's arrival, and anew from each answer's. */
    timeout_ms: Seq,
    permission_mode: PermissionMode,
    allowed_tools: Strings,
    disallowed_tools: Strings,
    add_dirs: Strings,
    max_turns: Seq,
    max_budget_usd: z.number().check(z.gt(0)),
    system_prompt: z.string(),
    append_system_prompt: z.string(),
    mcp_config: Strings,
    require_skill: z.boolean(),
    /** Rules, one of which each call of the model must fit. */
    tools: Strings,
    /** The agent that the session runs as. */
    agent: z.string(),
    /** More agents by name, as `--agents` defines them. */
    agents: JsonObject,
    plugin_dirs: Strings,
    /** In place of the setting `sandbox.enabled`. */
    sandbox: z.boolean(),
    /** A settings file's absolute path, or its JSON. */
    settings: z.string(),
    /** The turn must end with a value that fits it. */
    json_schema: JsonObject,
    /** The session is deleted once this turn is over. */
    ephemeral: z.boolean(),
    /** The client stays for further prompts, so the turn's end is no `SessionEnd`. */
    stays: z.boolean(),
    /** The text is no prompt: a client that stayed is leaving. */
    leaves: z.boolean(),
  }),
);
export type TurnOptions = z.infer<typeof TurnOptions>;

export const Attachment = z.object({
  /** The attached file's absolute path and hash; null for piped data and for a folder. */
  file: z.nullable(z.object({ path: z.string(), real_path: z.string(), sha256: Sha256 })),
  /** The absolute path of a folder, whose listing the parts hold. */
  folder: z.optional(z.string()),
  /** The `@path` words of the prompt that named it. */
  mention: z.nullable(z.string()),
  /** What the model is sent. */
  parts: z.array(Part),
  spill: z.optional(Spill),
  /** The parts hold all of the file. */
  whole: z.optional(z.boolean()),
  /** For the user, where it may have been misread. */
  caution: z.optional(z.string()),
});
export type Attachment = z.infer<typeof Attachment>;

export const Denial = z.object({ tool_name: z.string(), tool_use_id: z.string(), tool_input: JsonObject });
export type Denial = z.infer<typeof Denial>;

export const Outcome = z.enum([
  'done',
  'waiting',
  'failed',
  'max_turns',
  'max_budget',
  'timeout',
  'cancelled',
  'no_output',
]);
export type Outcome = z.infer<typeof Outcome>;

export const StopCause = z.enum(['cancel', 'cancel_run', 'start_over', 'crash', 'abandoned', 'timeout']);
export type StopCause = z.infer<typeof StopCause>;

export const Cancellation = z.object({
  ...person,
  /** Only this prompt, or its turn, is cancelled. With null, whatever runs or waits. */
  prompt: z.nullable(Seq),
  /** The last two come from another machine, whose prompt of those words then decides what becomes of the runs. */
  cause: z.enum(['cancel', 'cancel_run', 'start_over']),
});
export type Cancellation = z.infer<typeof Cancellation>;

/** Totals count from the turn's start, across pauses. */
const TurnReport = z.object({
  /** The prompt that this report answers: the one that started the turn, or last resumed it. */
  prompt: Seq,
  outcome: Outcome,
  reply: z.string(),
  error: z.nullable(z.string()),
  steps: Count,
  usage: Usage,
  cost_usd: z.nullable(z.number()),
  denials: z.array(Denial),
  runs: z.array(ShortId),
  /** The value that fits the turn's `json_schema`. */
  output: z.optional(JsonObject),
});
export type TurnReport = z.infer<typeof TurnReport>;

const ReceivedPrompt = z.object({
  ...person,
  text: z.string(),
  /** The session's last `seq` when the prompt arrived. It answers no question asked after that. */
  seen: Count,
  /** The version of the rules by which its words are read, which may be before it is prepared. Absent for 1. */
  rules: z.optional(Seq),
  options: TurnOptions,
  attachments: z.array(Attachment),
  /** The request's other parameters as they were sent, to know it if it is sent again. */
  sent: z.optional(JsonObject),
  /** For `annal rerun`: the run that is repeated, who invoked it, and the values it had. */
  rerun: z.optional(z.object({ run: ShortId, invoked_by: z.enum(['user', 'model']), values: JsonObject })),
  /** For `annal resume`: the run. */
  resume: z.optional(ShortId),
  /** Of a typed answer: a flow's values, which `text` only shows; and why the answer is no. */
  values: z.optional(JsonObject),
  reason: z.optional(z.string()),
});

const DroppedPrompt = z.object({
  prompt: Seq,
  cause: z.enum(['cancelled', 'refused', 'interrupted', 'timeout', 'blocked']),
  reason: z.string(),
  /** It had left the queue already, to wait for a turn's next step. */
  held: z.optional(z.boolean()),
});

const PreparedPrompt = z.object({
  prompt: Seq,
  /** The version of the rules that decide what follows. */
  rules: Seq,
  /** The skills typed at the start of the prompt. A `skill.loaded` for each comes just before. */
  skills: Strings,
  arguments: z.string(),
  notices: Strings,
});

export const turnEvents = {
  'prompt.received': entry('input', ReceivedPrompt, {
    blobs: ({ attachments }) => attachments.flatMap(blobsIn),
    streamed: false,
  }),
  /** The prompt stays in the log, and was not run. */
  'prompt.dropped': entry(({ data }) => (data.cause === 'refused' ? 'input' : 'decision'), DroppedPrompt, {
    streamed: false,
  }),
  /** The disk and the environment were read for the prompt at the head of the queue. */
  'prompt.prepared': entry('input', PreparedPrompt, { streamed: false }),
  /** A steering message leaves the queue, to wait for the next step, or behind the `question`. */
  'prompt.held': entry('decision', z.object({ prompt: Seq, question: z.nullable(ShortId) }), { streamed: false }),
  'prompt.joined': entry('decision', z.object({ prompt: Seq })),
  /** The time that this prompt was given has run out. */
  'deadline.passed': entry('input', z.object({ prompt: Seq })),
  /** For the rest of the turn. `by` is null where a plan began or ended. */
  'mode.changed': entry(
    ({ actor }) => (actor === 'user' ? 'input' : 'decision'),
    z.object({ mode: PermissionMode, by: z.nullable(Person) }),
  ),
  'cancel.requested': entry('input', Cancellation),
  'turn.started': entry('decision', z.object({ prompt: Seq })),
  /** The turn waits for the answer to a `permission`, `ask` or `plan` question. */
  'turn.paused': entry('decision', TurnReport),
  'turn.resumed': entry('decision', z.object({ prompt: Seq })),
  'turn.stopping': entry('decision', z.object({ cause: StopCause })),
  'turn.ended': entry('decision', TurnReport),
};
