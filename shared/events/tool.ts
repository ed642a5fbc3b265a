import * as z from 'zod/mini';
import { entry, inputFromTool } from './entry.ts';
import { blobsIn, HashedFile, JsonObject, Part, Seq, ShortId, Spill, Strings } from './values.ts';

/** A file that a shell line uses. As with `writes`, `path` is null where `given` is only a guess. */
export const ShellFile = z.object({
  use: z.enum(['read', 'change']),
  path: z.nullable(z.string()),
  given: z.string(),
  in_skill: z.optional(z.boolean()),
  gated: z.optional(z.boolean()),
  /** The command may reach more through it: something guarded in a folder, or the far end of a link. */
  unchecked: z.optional(z.boolean()),
});
export type ShellFile = z.infer<typeof ShellFile>;

/** One place in a line where a command is run. */
export const ShellPart = z.object({
  /** Its index in `commands`. */
  command: z.number(),
  /** The command without its harmless wrappers and variables. */
  plain: z.optional(z.string()),
  files: z.optional(z.array(ShellFile)),
  /** All that it does is to read its `files`, to edit them, or to enter them as `cd` does. */
  only: z.optional(z.enum(['reads', 'edits', 'enters'])),
  /** It does more than its name says, as `find -delete` does, so that no wildcard covers it. */
  exact: z.optional(z.boolean()),
  /** What it does depends on a here-document or on `xargs`, which its words do not show. */
  fed: z.optional(z.boolean()),
});
export type ShellPart = z.infer<typeof ShellPart>;

/** What a call would touch. Permission is decided from this and the rules alone. */
export const Access = z.discriminatedUnion('kind', [
  /** `path` has its symlinks resolved, and `given` has not. */
  z.object({
    kind: z.literal('read'),
    path: z.string(),
    given: z.string(),
    /** It lies in a skill's folder; and that skill waits for its yes. */
    in_skill: z.boolean(),
    gated: z.optional(z.boolean()),
  }),
  z.object({ kind: z.literal('write'), path: z.string(), given: z.string() }),
  z.object({
    kind: z.literal('shell'),
    line: z.string(),
    /** Every simple command of the line, substitutions included. Allow rules must match each. */
    commands: Strings,
    /** Other spellings of them, as without `sudo` or a leading path. Only deny and ask rules look at these. */
    unwrapped: Strings,
    /** Where redirections write. If that is known only once the line runs, `path` is null and `given` a guess. */
    writes: z.array(z.object({ path: z.nullable(z.string()), given: z.string() })),
    /** False where the line could not be understood in full, so that no pattern may allow it. */
    understood: z.boolean(),
    parts: z.optional(z.array(ShellPart)),
    /** What redirections read. */
    inputs: z.optional(z.array(ShellFile)),
    /** Only where the sandbox is on: whether it would run there. */
    sandboxed: z.optional(z.boolean()),
  }),
  z.object({ kind: z.literal('skill'), name: z.string() }),
  /** `background`: its definition has it run there. */
  z.object({ kind: z.literal('agent'), name: z.string(), background: z.optional(z.boolean()) }),
  /** `private`: the host is known by its name alone to be this machine, or on a private network. */
  z.object({ kind: z.literal('fetch'), url: z.string(), host: z.string(), private: z.boolean() }),
  z.object({ kind: z.literal('search'), query: z.string() }),
  z.object({ kind: z.literal('mcp') }),
  /** Nothing but what is the session's own. */
  z.object({ kind: z.literal('none') }),
  /** The call cannot run, whatever the rules say. */
  z.object({ kind: z.literal('invalid'), reason: z.string() }),
]);
export type Access = z.infer<typeof Access>;

/**
 * Something that a call acts on or through: a file, a directory, a server. `version` is opaque, and differs once the
 * thing does in a way that bears on the call. Null where it does not exist.
 */
export const Target = z.object({ name: z.string(), version: z.nullable(z.string()) });
export type Target = z.infer<typeof Target>;

/** `diff` is what a Write or an Edit would change, as a unified diff. A yes holds while the `targets` stay the same. */
export const Inspection = z.object({
  access: Access,
  diff: z.optional(z.string()),
  targets: z.optional(z.array(Target)),
  /** Why the call would fail, so that nobody is asked about it. A rule that denies it comes first. */
  refusal: z.optional(z.string()),
});
export type Inspection = z.infer<typeof Inspection>;

/** Lines of a file, counted from 1, up to but without `to`. Null is its end. */
export const Lines = z.object({ from: Seq, to: z.nullable(Seq) });
export type Lines = z.infer<typeof Lines>;
export const ALL_LINES: Lines = { from: 1, to: null };
export const NO_LINES: Lines = { from: 1, to: 1 };

/** A command that runs on in the background. `output` is the file that it writes to, on `host`. */
export const StartedJob = z.object({ id: z.string(), command: z.string(), output: z.string(), host: z.string() });
export type StartedJob = z.infer<typeof StartedJob>;

/** Each `host:port` that the sandbox's proxy refused a command. */
const refusals = { refused_hosts: z.optional(Strings) };

/** `lost`: its daemon died, and took it along. */
export const JobEnd = z.object({
  state: z.enum(['done', 'failed', 'stopped', 'lost']),
  detail: z.string(),
  ...refusals,
});
export type JobEnd = z.infer<typeof JobEnd>;

export const ToolOutcome = z.object({
  ...refusals,
  parts: z.array(Part),
  error: z.boolean(),
  spill: z.optional(Spill),
  diff: z.optional(z.string()),
  /** The file as the session has now seen it, by real path. */
  file: z.optional(HashedFile),
  /** What the model knows of that file by this call. */
  shown: z.optional(Lines),
  /** Where the next Bash call starts, if this one changed that. */
  cwd: z.optional(z.string()),
  job: z.optional(StartedJob),
});
export type ToolOutcome = z.infer<typeof ToolOutcome>;

/** An instruction file as the model is given it. `source` is its real path. */
export const Instruction = z.object({ source: z.string(), text: z.string() });
export type Instruction = z.infer<typeof Instruction>;

/** The instructions that cover a call's file and were not yet given, and what the user is told of those left out. */
const covering = { instructions: z.optional(z.array(Instruction)), notices: z.optional(Strings) };

export const Todo = z.object({
  content: z.string(),
  status: z.enum(['pending', 'in_progress', 'completed']),
  /** What is shown while it is in progress. */
  activeForm: z.optional(z.string()),
});
export type Todo = z.infer<typeof Todo>;

const call = { context: Seq, call: z.string(), name: z.string() };
/** `inline` is the run whose body or step holds the command; null for a call that the model made. */
const request = { ...call, input: JsonObject, inline: z.nullable(ShortId) };

export const toolEvents = {
  'tool.inspected': entry('input', z.extend(Inspection, { ...call, notices: z.optional(Strings) }), {
    streamed: false,
  }),
  'tool.started': entry(
    'decision',
    z.object({
      ...request,
      /** What allowed the call: a rule, the mode, an answer, or that it needs no permission. */
      permit: z.string(),
      /** Of a command, where the sandbox is on. */
      sandboxed: z.optional(z.boolean()),
      /** The user typed it, after a `!`. */
      typed: z.optional(z.boolean()),
      /** The step of the run `inline` whose command, check or `on_failure` it is. */
      step: z.optional(z.string()),
      /** The variables through which an inline command gets its arguments. */
      env: z.optional(z.record(z.string(), z.string())),
    }),
  ),
  'tool.finished': entry(inputFromTool, z.extend(ToolOutcome, { ...call, ...covering }), { blobs: blobsIn }),
  'job.ended': entry('input', z.extend(JobEnd, { id: z.string() })),
  /** The whole list, as the model has now written it. */
  'todos.changed': entry('decision', z.object({ todos: z.array(Todo) })),
  'tool.refused': entry(
    'decision',
    z.object({
      ...request,
      cause: z.enum(['rule', 'user', 'gate', 'invalid', 'stopped', 'hook']),
      reason: z.string(),
    }),
  ),
};
