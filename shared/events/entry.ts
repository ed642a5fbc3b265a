import type * as z from 'zod/mini';
import type { Actor, JsonObject } from './values.ts';

/** An input came from outside. A decision follows from the inputs before it, which is what replay checks. */
export type Role = 'input' | 'decision';

/** All that is particular to one event type. */
export type Entry<Schema extends z.ZodMiniType> = {
  schema: Schema;
  /** Of the payload as it is written today. */
  version: number;
  roleOf(event: { actor: Actor; data: z.infer<Schema> }): Role;
  /** Gives a payload of an older `version` today's shape. What is stored is never rewritten. */
  upcast?(payload: JsonObject, version: number): JsonObject;
  /** The blobs that must be kept, and exported, with its session. */
  blobs?(data: z.infer<Schema>): string[];
  /** False where a turn's stream leaves it out, as large or another prompt's. `log` has them all. */
  streamed: boolean;
};

export function entry<Schema extends z.ZodMiniType>(
  role: Role | Entry<Schema>['roleOf'],
  schema: Schema,
  more: Partial<Pick<Entry<Schema>, 'version' | 'upcast' | 'blobs' | 'streamed'>> = {},
): Entry<Schema> {
  return { schema, version: 1, roleOf: typeof role === 'string' ? () => role : role, streamed: true, ...more };
}

/** For what the core does itself, and a tool's process can do too. */
export const inputFromTool = ({ actor }: { actor: Actor }): Role => (actor === 'tool' ? 'input' : 'decision');
