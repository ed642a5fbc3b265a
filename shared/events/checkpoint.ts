import * as z from 'zod/mini';

export const ChangedFile = z.object({ path: z.string(), change: z.enum(['added', 'changed', 'removed']) });
export type ChangedFile = z.infer<typeof ChangedFile>;
