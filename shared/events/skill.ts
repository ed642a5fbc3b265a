import * as z from 'zod/mini';
import { Hook } from './hook.ts';
import { Persona } from './persona.ts';
import { Count, Effort, HashedFile, Model, Seq, Sha256, Strings } from './values.ts';

export const Value = z.union([z.string(), z.number(), z.boolean()]);
export type Value = z.infer<typeof Value>;

/** An array where the parameter is a `list`. */
export const ParamValue = z.union([Value, z.array(Value)]);
export type ParamValue = z.infer<typeof ParamValue>;

export const Parameter = z.object({
  name: z.string(),
  type: z.enum(['string', 'number', 'integer', 'boolean', 'file', 'enum', 'date', 'directory']),
  description: z.string(),
  /** The choices of an `enum`; otherwise empty. */
  choices: z.array(Value),
  default: z.nullable(ParamValue),
  /** False where there is a default, or `optional: true`. */
  required: z.boolean(),
  pattern: z.optional(z.string()),
  min: z.optional(Value),
  max: z.optional(Value),
  list: z.optional(z.boolean()),
  /** With false, no value passes between it and other runs. */
  history: z.optional(z.boolean()),
});
export type Parameter = z.infer<typeof Parameter>;

/** A parameter whose value is that of the client's variable `env`, and is in no event. */
export const Secret = z.object({ name: z.string(), env: z.string(), required: z.boolean() });
export type Secret = z.infer<typeof Secret>;

/** `when` holds, for each parameter that it names, the values of which one must match. */
const anyStep = { name: z.string(), when: z.record(z.string(), z.array(Value)) };
const checked = { check: z.nullable(z.string()), retries: Count };

export const FlowStep = z.discriminatedUnion('kind', [
  z.object({ ...anyStep, ...checked, kind: z.literal('run'), command: z.string(), timeout_ms: z.nullable(Seq) }),
  z.object({ ...anyStep, ...checked, kind: z.literal('prompt'), text: z.string(), tools: z.nullable(Strings) }),
  z.object({
    ...anyStep,
    kind: z.literal('approve'),
    text: z.string(),
    /** `allowed` is the text of the `file`, from before any step could change it. */
    signers: z.nullable(z.object({ file: z.string(), allowed: z.string(), count: Seq, self: z.boolean() })),
    expires_ms: z.nullable(Seq),
  }),
]);
export type FlowStep = z.infer<typeof FlowStep>;
export type StepOf<Kind extends FlowStep['kind']> = Extract<FlowStep, { kind: Kind }>;

export const Flow = z.object({
  params: z.array(Parameter),
  confirm: z.nullable(z.string()),
  /** In seconds: the median of this skill's finished runs, else the declared figure. */
  estimate: z.nullable(z.number()),
  secrets: z.optional(z.array(Secret)),
  lock: z.optional(z.string()),
  steps: z.optional(z.array(FlowStep)),
  on_failure: z.optional(z.string()),
});
export type Flow = z.infer<typeof Flow>;

export const Scope = z.enum(['project', 'user', 'bundled', 'plugin']);
export type Scope = z.infer<typeof Scope>;

/** A file of a skill's folder, by its path there, and the blob that holds it. */
export const KeptFile = z.object({ path: z.string(), blob: Sha256, executable: z.optional(z.boolean()) });
export type KeptFile = z.infer<typeof KeptFile>;

export const keptBlobs = ({ kept = [] }: { kept?: KeptFile[] | undefined }): string[] => kept.map(({ blob }) => blob);

/** A skill as it was read from disk: all that the core needs to run it, or to replay its run. */
export const Skill = z.object({
  name: z.string(),
  description: z.string(),
  scope: Scope,
  path: z.string(),
  sha256: Sha256,
  /** The file's bytes. Differs from `sha256` only where a key in the file was masked. */
  blob: Sha256,
  /** The rest of the skill's folder, by relative path. */
  files: z.array(HashedFile),
  /** Those of them that are stored. */
  kept: z.optional(z.array(KeptFile)),
  /** Trimmed, with `\n` line ends. */
  body: z.string(),
  /** The names that `arguments:` declares. */
  arguments: Strings,
  argument_hint: z.nullable(z.string()),
  allowed_tools: Strings,
  /** Why `allowed_tools` and the commands of steps are not granted, where they are not. `hooks` is the first release's. */
  withheld: z.nullable(z.enum(['untrusted', 'hooks'])),
  model: z.nullable(Model),
  effort: z.optional(Effort),
  fork: z.boolean(),
  /** The agent that its fork runs as, with that one's whole system prompt. */
  persona: z.optional(z.extend(Persona, { system: z.string() })),
  /** They hold while its run executes, unless it is `withheld`. */
  hooks: z.optional(z.array(Hook)),
  /** For a plugin's skill: CLAUDE_PLUGIN_ROOT and CLAUDE_PLUGIN_DATA. */
  plugin: z.optional(z.object({ root: z.string(), data: z.string() })),
  /** What it asks for and cannot have, which the model is told. */
  lacks: z.optional(Strings),
  flow: z.nullable(Flow),
  /** The text comes from an earlier run's record, and is not read from disk again. */
  pinned: z.boolean(),
  /** Where `path` is in a copy that a rerun has made: the path that the skill had. */
  origin: z.optional(z.string()),
});
export type Skill = z.infer<typeof Skill>;
