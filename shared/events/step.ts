import * as z from 'zod/mini';
import { entry, type Role } from './entry.ts';
import { person, Seq, SessionId, ShortId } from './values.ts';

export const NamedStep = z.object({ name: z.string(), kind: z.enum(['run', 'prompt', 'approve']) });
export type NamedStep = z.infer<typeof NamedStep>;

const ofStep = { run: ShortId, step: z.string() };

const verdict = {
  ...ofStep,
  ...person,
  question: ShortId,
  reason: z.nullable(z.string()),
  /** The plain yes or no that gave it. Without one it came by `annal approve` or `annal reject`. */
  prompt: z.optional(Seq),
};

const roleOfVerdict = ({ data }: { data: { prompt?: number | undefined } }): Role =>
  data.prompt === undefined ? 'input' : 'decision';

/** An SSH signature, the name that `allowed_signers` has for its key, and that key's hash. */
export const Signed = z.object({ signature: z.string(), principal: z.string(), fingerprint: z.string() });
export type Signed = z.infer<typeof Signed>;

export const stepEvents = {
  /** An attempt begins. Every later step is pending again, as when an approval is asked for anew. */
  'step.started': entry('decision', z.object(ofStep)),
  'step.ended': entry(
    'decision',
    z.object({
      ...ofStep,
      status: z.enum(['done', 'failed', 'skipped']),
      reason: z.nullable(z.string()),
      /** A crash cut it short, so it may have done its work. */
      unknown: z.optional(z.boolean()),
    }),
  ),
  'approval.given': entry(roleOfVerdict, z.object({ ...verdict, signed: z.optional(Signed) })),
  'approval.refused': entry(roleOfVerdict, z.object(verdict)),
  /** The turn of that `prompt` takes up a run that has failed, or has been approved. */
  'run.resumed': entry('decision', z.object({ run: ShortId, ...person, prompt: Seq })),
  'lock.taken': entry('input', z.object({ run: ShortId, lock: z.string() })),
  'lock.refused': entry(
    'input',
    z.object({ run: ShortId, lock: z.string(), holder: z.object({ run: ShortId, session_id: SessionId }) }),
  ),
};
