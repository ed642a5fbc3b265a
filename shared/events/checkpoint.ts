import * as z from 'zod/mini';
import { entry } from './entry.ts';
import { person, Seq, ShortId } from './values.ts';

const FileChange = z.object({ path: z.string(), change: z.enum(['added', 'changed', 'removed']) });
export type FileChange = z.infer<typeof FileChange>;

/** Names a project's files as they once were. It becomes a file's name and an argument of git. */
export const TreeId = z.string().check(z.regex(/^[0-9a-f]{40}$/));

export const checkpointEvents = {
  /** `before` opens a span, and ends any that is open. `after` ends one. With a `problem` there is no `tree`. */
  'checkpoint.taken': entry(
    'input',
    z.object({
      moment: z.enum(['before', 'after']),
      root: z.string(),
      tree: z.nullable(TreeId),
      /** The runs that are executing as the span opens. */
      runs: z.array(ShortId),
      problem: z.optional(z.string()),
      /** Some of what it does not hold. Only until the user has been told of that. */
      left_out: z.optional(z.string()),
    }),
    { streamed: false },
  ),
  /** `spans` are those that are now undone, or no longer so, by the `seq` that opened each. */
  'files.restored': entry(
    'input',
    z.object({
      ...person,
      how: z.enum(['undo', 'redo']),
      root: z.string(),
      spans: z.array(Seq),
      files: z.array(FileChange),
      before: TreeId,
      after: TreeId,
    }),
  ),
};
