import * as z from 'zod/mini';
import { entry } from './entry.ts';
import { Count, JsonObject, Seq, Spill, Strings } from './values.ts';

export const HookEvent = z.enum([
  'SessionStart',
  'UserPromptSubmit',
  'PreToolUse',
  'PermissionRequest',
  'PostToolUse',
  'PostToolUseFailure',
  'Notification',
  'PreCompact',
  'Stop',
  'SubagentStop',
  'SessionEnd',
]);
export type HookEvent = z.infer<typeof HookEvent>;

const anyHook = {
  event: HookEvent,
  /** As it was written, and empty for all. */
  matcher: z.string(),
  /** A permission rule that the call must fit. */
  if: z.optional(z.string()),
  /** The file that it is written in, or else the flag. */
  source: z.string(),
  /** CLAUDE_PLUGIN_ROOT and CLAUDE_PLUGIN_DATA. A skill's hook has its folder as the first. */
  root: z.optional(z.string()),
  data: z.optional(z.string()),
  timeout_ms: Seq,
  /** `onFailure: "block"`: a failure counts as a no. */
  fails_closed: z.optional(z.boolean()),
  /** Nothing waits for it, and it can stop nothing. */
  async: z.optional(z.boolean()),
  /** It runs only once in a session. */
  once: z.optional(z.boolean()),
};

export const Hook = z.discriminatedUnion('type', [
  /** With `args`, `command` is a program, and no shell is used. */
  z.object({ ...anyHook, type: z.literal('command'), command: z.string(), args: z.optional(Strings) }),
  /** `variables` are those that a header's value may name. */
  z.object({
    ...anyHook,
    type: z.literal('http'),
    url: z.string(),
    headers: z.record(z.string(), z.string()),
    variables: Strings,
  }),
  z.object({ ...anyHook, type: z.literal('prompt'), prompt: z.string(), model: z.optional(z.string()) }),
]);
export type Hook = z.infer<typeof Hook>;

/** What one run of a hook came to. With no field, it had nothing to say. */
export const HookVerdict = z.partial(
  z.object({
    decision: z.enum(['allow', 'ask', 'block']),
    reason: z.string(),
    /** The turn is to end, for this reason. */
    stop: z.string(),
    /** For the model. Of a long one it is an excerpt, which names the `spill`. */
    context: z.string(),
    spill: Spill,
    /** For the user. */
    message: z.string(),
    /** In place of the call's own. */
    input: JsonObject,
    /** Why it gave no verdict. */
    failure: z.string(),
  }),
);
export type HookVerdict = z.infer<typeof HookVerdict>;

export const hookEvents = {
  'hooks.started': entry(
    'decision',
    z.object({
      event: HookEvent,
      /** What they are about, such as a call's id. They run once for it. */
      occasion: z.string(),
      /** They run in the environment of the client that sent this. */
      prompt: Seq,
      hooks: z.array(Hook),
      /** What they are told of the event. */
      facts: JsonObject,
    }),
  ),
  /** Of the hook at `index` in the `hooks.started` at `started`. */
  'hook.ended': entry('input', z.extend(HookVerdict, { started: Seq, index: Count, event: HookEvent }), {
    blobs: ({ spill }) => (spill ? [spill.blob] : []),
  }),
};
