import * as z from 'zod/mini';
import { entry } from './entry.ts';
import { Params } from './run.ts';
import { JsonObject, person, Seq, SessionId, ShortId, Strings } from './values.ts';

export const AskedQuestion = z.object({
  question: z.string(),
  options: z.optional(z.array(z.object({ label: z.string(), description: z.optional(z.string()) }))),
  /** Several of the options may be chosen. */
  multiSelect: z.catch(z.optional(z.boolean()), undefined),
});
export type AskedQuestion = z.infer<typeof AskedQuestion>;

/** `agent` is the subagent that asks, where it is not the session itself. */
const common = { id: ShortId, text: z.string(), agent: z.optional(SessionId) };

export const Question = z.discriminatedUnion('kind', [
  z.object({ ...common, kind: z.literal('collect'), missing: Strings }),
  /** With `run` and `step`, it asks whether a step that a crash cut short is to run again. */
  z.object({
    ...common,
    kind: z.literal('confirm'),
    params: Params,
    run: z.optional(ShortId),
    step: z.optional(z.string()),
  }),
  z.object({
    ...common,
    kind: z.literal('permission'),
    tool: z.object({ name: z.string(), input: JsonObject }),
    /** What a yes that is remembered would grant. Empty where no rule would be safe. */
    rules: Strings,
    diff: z.optional(z.string()),
  }),
  z.object({ ...common, kind: z.literal('ask'), questions: z.array(AskedQuestion) }),
  z.object({ ...common, kind: z.literal('plan'), plan: z.string() }),
  z.object({
    ...common,
    kind: z.literal('approve'),
    run: ShortId,
    step: z.string(),
    /** `allowed` is in OpenSSH's `allowed_signers` format. `barred` is the user who may not sign. */
    signers: z.nullable(z.object({ allowed: z.string(), count: Seq, barred: z.nullable(z.string()) })),
    expires: z.nullable(z.string()),
  }),
]);
export type Question = z.infer<typeof Question>;
export type ApproveQuestion = Extract<Question, { kind: 'approve' }>;

export const questionEvents = {
  'question.asked': entry('decision', Question),
  'question.answered': entry(
    'decision',
    z.object({
      ...person,
      id: ShortId,
      /** The `seq` of the prompt that answered, or else of the approval or rejection. */
      prompt: Seq,
      answer: z.enum(['yes', 'no', 'text']),
      /** Rules allowed from here on, in this session or else in the whole project. */
      granted: Strings,
      for_project: z.optional(z.boolean()),
    }),
  ),
  'question.expired': entry('input', z.object({ id: ShortId })),
  /** Closed with no answer. */
  'question.closed': entry('decision', z.object({ id: ShortId })),
};
