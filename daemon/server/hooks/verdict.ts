// What a hook's exit and output mean, for its event.
import * as z from 'zod/mini';
import type { HookEvent, HookVerdict } from '../../../shared/events/hook.ts';
import { JsonObject } from '../../../shared/events/values.ts';
import { nestsDeeper, parseJson } from '../../../shared/json.ts';
import { NESTING } from '../../../shared/limits.ts';

/** A request's answer counts as an exit of 0 with that output. */
export type Exit = { status: number; stdout: string; stderr: string };

const maybe = z.nullish;

const Output = z.object({
  continue: maybe(z.boolean()),
  stopReason: maybe(z.string()),
  systemMessage: maybe(z.string()),
  decision: maybe(z.enum(['block', 'deny', 'approve', 'allow'])),
  reason: maybe(z.string()),
  hookSpecificOutput: maybe(
    z.object({
      additionalContext: maybe(z.string()),
      permissionDecision: maybe(z.enum(['allow', 'ask', 'deny'])),
      permissionDecisionReason: maybe(z.string()),
      updatedInput: maybe(JsonObject),
      decision: maybe(
        z.object({
          behavior: z.enum(['allow', 'deny']),
          updatedInput: maybe(JsonObject),
          message: maybe(z.string()),
          interrupt: maybe(z.boolean()),
        }),
      ),
    }),
  ),
});

const DECISIONS = { block: 'block', deny: 'block', ask: 'ask', approve: 'allow', allow: 'allow' } as const;

/** Where plain output is context, where an exit of 2 blocks nothing, and where a hook can stop nothing at all. */
const TAKES_TEXT: HookEvent[] = ['SessionStart', 'UserPromptSubmit', 'PreCompact'];
const IGNORES_NO: HookEvent[] = ['SessionStart', 'PermissionRequest'];
export const ONLY_WATCHES: HookEvent[] = ['SessionEnd', 'Notification'];

function fromOutput(event: HookEvent, output: z.infer<typeof Output>): HookVerdict {
  const {
    permissionDecision,
    permissionDecisionReason,
    updatedInput,
    additionalContext,
    decision: answer,
  } = output.hookSpecificOutput ?? {};
  const isAboutCall = event === 'PreToolUse' || event === 'PermissionRequest';
  const said = [output.decision, permissionDecision, answer?.behavior].flatMap((word) => (word ? DECISIONS[word] : []));
  const reason = answer?.message ?? permissionDecisionReason ?? output.reason ?? undefined;
  const stop =
    output.continue === false || answer?.interrupt ? (output.stopReason ?? reason ?? 'It gave no reason.') : undefined;
  const told = { context: additionalContext || undefined, message: output.systemMessage || undefined };
  if (stop !== undefined && (event === 'UserPromptSubmit' || event === 'SessionStart'))
    return { ...told, decision: 'block', reason: stop };
  const decision = said.includes('block') ? event !== 'SessionStart' && 'block' : isAboutCall && said.at(-1);
  const input = (isAboutCall && (answer?.updatedInput ?? updatedInput)) || undefined;
  return { ...told, ...(decision && { decision, reason }), stop, input };
}

export function verdictOf(event: HookEvent, { status, stdout, stderr }: Exit): HookVerdict {
  const [text, complaint] = [stdout.trim(), stderr.trim()];
  const json = text.startsWith('{') ? parseJson(text) : undefined;
  const output = json === undefined || nestsDeeper(json, NESTING) ? undefined : Output.safeParse(json);
  const verdict = output?.data && fromOutput(event, output.data);
  if (status === 2) {
    const reason = complaint || verdict?.reason;
    if (!IGNORES_NO.includes(event) && !ONLY_WATCHES.includes(event)) return { ...verdict, decision: 'block', reason };
    return { ...verdict, message: `A ${event} hook said: ${reason ?? 'exit code 2'}` };
  }
  // A script that fails may print some other program's JSON, which says nothing.
  if (verdict && (status === 0 || Object.values(verdict).some(Boolean))) return verdict;
  if (status !== 0) return { failure: `exit code ${status}${complaint && `: ${complaint}`}` };
  if (output?.error)
    return { failure: `its JSON has a wrong ${output.error.issues.map(({ path }) => path.join('.')).join(', ')}.` };
  if (TAKES_TEXT.includes(event)) return { context: text || undefined };
  // A guard whose no is lost among other output must not seem to have said yes.
  return /^\{|"(decision|permissionDecision)"\s*:/.test(text) ? { failure: 'its output is not one JSON object.' } : {};
}
