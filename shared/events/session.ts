import * as z from 'zod/mini';
import { entry } from './entry.ts';
import { Hook } from './hook.ts';
import { Limit, Persona } from './persona.ts';
import { setupFromVersion1 } from './upcasts.ts';
import {
  Effort,
  JsonObject,
  Model,
  PermissionMode,
  person,
  Seq,
  SessionId,
  Sha256,
  ShortId,
  Strings,
} from './values.ts';

/** What the core must know of a tool. They are on record, so a later change to them alters no earlier turn. */
export const Traits = z.object({
  /** A call that only `reads` runs beside others that do. One that acts on the `session` is answered by the core. */
  effect: z.enum(['reads', 'changes', 'session']),
  /** It may be called while a flow waits for its yes. */
  before_consent: z.optional(z.boolean()),
  /** Its input holds a skill's arguments or state, which stay out of summaries. */
  about_skills: z.optional(z.boolean()),
});
export type Traits = z.infer<typeof Traits>;

/** The model is sent all but `traits`. */
export const ToolSpec = z.object({
  name: z.string(),
  description: z.string(),
  input_schema: JsonObject,
  traits: Traits,
});
export type ToolSpec = z.infer<typeof ToolSpec>;

/** What the settings files allow, once trust has been applied. */
export const Settings = z.object({ mode: PermissionMode, allow: Strings, ask: Strings, deny: Strings });
export type Settings = z.infer<typeof Settings>;

/** Real paths. `outputs` holds one folder for each invocation. */
export const Folders = z.object({
  home: z.string(),
  project: z.string(),
  work: z.string(),
  outputs: z.string(),
  blobs: z.string(),
  /** Only where CLAUDE_CONFIG_DIR stands in for `~/.claude`. */
  config: z.optional(z.string()),
});
export type Folders = z.infer<typeof Folders>;

/** The settings of a sandbox that is on. Paths are absolute, and those that deny may have wildcards. */
export const Sandbox = z.object({
  /** A command inside it needs no permission. */
  unasked: z.boolean(),
  /** A call may ask to run outside it. */
  may_leave: z.boolean(),
  /** Patterns of the commands that always do. */
  excluded: Strings,
  allowed_domains: Strings,
  denied_domains: Strings,
  allow_read: Strings,
  allow_write: Strings,
  deny_read: Strings,
  deny_write: Strings,
});
export type Sandbox = z.infer<typeof Sandbox>;

/** Where a subagent stands in its tree. */
const Descent = z.object({
  /** The session at the top, and how far below that this one is. */
  root: SessionId,
  depth: Seq,
  /** Those of every session above it. */
  limits: z.array(Limit),
  /** Names the output folder of the skill that it works for. */
  invocation: z.nullable(ShortId),
  /** The files that were attached or spilled above it. */
  readable: Strings,
});

/** Everything outside the log that a turn's decisions and requests depend on. */
export const Setup = z.object({
  cwd: z.string(),
  folders: Folders,
  model: Model,
  /** The model that takes over from an overloaded one, and the one for `plan` mode. */
  fallback: z.optional(z.nullable(Model)),
  planner: z.optional(z.nullable(Model)),
  /** The caller's date, and the repository when the session came to it. Null beside a system prompt of the caller's. */
  day: z.optional(z.nullable(z.string())),
  git: z.optional(z.nullable(z.string())),
  /** The system prompt with its instruction files, less the list of skills. */
  system: z.string(),
  listing: z.string(),
  /** Each skill in `listing`: the name that it has there, and its line. */
  listed: z.array(z.object({ label: z.string(), line: z.string() })),
  tools: z.array(ToolSpec),
  settings: Settings,
  /** Those of settings and plugins that may run. A subagent has its parent's. */
  hooks: z.optional(z.array(Hook)),
  /** The agent that it runs as. With `--agent`, its model is not the session's for later turns. */
  persona: z.optional(z.nullable(z.extend(Persona, { model: z.optional(Model), effort: z.optional(Effort) }))),
  descent: z.optional(Descent),
  sandbox: z.optional(z.nullable(Sandbox)),
  /** Each is shown once, when it first appears. */
  warnings: Strings,
});
export type Setup = z.infer<typeof Setup>;

export const sessionEvents = {
  'session.created': entry(
    'input',
    z.object({
      cwd: z.string(),
      name: z.nullable(z.string()),
      /** For a subagent: the session whose `agent.started` names it. */
      owner: z.optional(SessionId),
      /** It is deleted once its turn is over. */
      ephemeral: z.optional(z.boolean()),
    }),
  ),
  /** `at` is the last event copied from the parent. */
  'session.forked': entry(
    'input',
    z.object({
      id: SessionId,
      parent: SessionId,
      at: Seq,
      name: z.nullable(z.string()),
      ephemeral: z.optional(z.boolean()),
    }),
  ),
  /** Written when an imported session is first resumed, so that until then its head is the export's. */
  'session.imported': entry('input', z.object({ cwd: z.string() })),
  /** The daemon that ran this session died or lost its lease. `shown` is the last that was seen of a command's output. */
  'session.recovered': entry(
    'input',
    z.object({ shown: z.optional(z.object({ call: z.string(), output: z.string() })) }),
  ),
  /** Holds only the fields that differ from the turn before. */
  'setup.changed': entry('input', z.partial(Setup), { version: 2, upcast: setupFromVersion1, streamed: false }),
  'notice.given': entry('decision', z.object({ text: z.string() })),
  /** Vouches for scrubbed payloads: `digest` covers an event's new salt and payload. */
  'content.redacted': entry(
    'input',
    z.object({
      ...person,
      events: z.array(z.object({ seq: Seq, digest: Sha256 })),
      /** The heads of its subagents that were scrubbed. */
      agents: z.optional(z.array(z.object({ agent: SessionId, seq: Seq, head: Sha256 }))),
    }),
  ),
};
