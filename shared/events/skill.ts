import * as z from 'zod/mini';
import { Effort, HashedFile, Model, Sha256, Strings } from './values.ts';

export const Value = z.union([z.string(), z.number(), z.boolean()]);
export type Value = z.infer<typeof Value>;

export const Parameter = z.object({
  name: z.string(),
  type: z.enum(['string', 'number', 'integer', 'boolean', 'file', 'enum']),
  description: z.string(),
  /** The choices of an `enum`; otherwise empty. */
  choices: z.array(Value),
  default: z.nullable(Value),
  /** False where there is a default, or `optional: true`. */
  required: z.boolean(),
});
export type Parameter = z.infer<typeof Parameter>;

export const Flow = z.object({
  params: z.array(Parameter),
  confirm: z.nullable(z.string()),
  /** In seconds: the median of this skill's finished runs, else the declared figure. */
  estimate: z.nullable(z.number()),
});
export type Flow = z.infer<typeof Flow>;

export const Scope = z.enum(['project', 'user', 'bundled']);
export type Scope = z.infer<typeof Scope>;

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
  /** Trimmed, with `\n` line ends. */
  body: z.string(),
  /** The names that `arguments:` declares. */
  arguments: Strings,
  argument_hint: z.nullable(z.string()),
  allowed_tools: Strings,
  /** Why `allowed_tools` grants nothing, where it does not. */
  withheld: z.nullable(z.enum(['untrusted', 'hooks'])),
  model: z.nullable(Model),
  effort: z.optional(Effort),
  fork: z.boolean(),
  flow: z.nullable(Flow),
  /** The text comes from an earlier run's record, and is not read from disk again. */
  pinned: z.boolean(),
});
export type Skill = z.infer<typeof Skill>;
