import * as z from 'zod/mini';
import { Hook } from './hook.ts';
import { PermissionMode, Seq, Strings } from './values.ts';

/** What an agent's definition binds a conversation to: a subagent's, a forked skill's, or with `--agent` the session's own. */
export const Persona = z.object({
  name: z.string(),
  /** Rules, one of which each call must fit. Null for no limit. */
  tools: z.nullable(Strings),
  disallowed_tools: Strings,
  mode: z.optional(PermissionMode),
  max_turns: z.optional(Seq),
  hooks: z.array(Hook),
});
export type Persona = z.infer<typeof Persona>;

/** A list of rules, one of which each call of the model must fit. `holder` is who is so limited, in words. */
export const Limit = z.object({ holder: z.string(), tools: Strings });
export type Limit = z.infer<typeof Limit>;
