import * as z from 'zod/mini';
import type { Conditions } from '../conditions.ts';
import type { ErrorCode } from '../errors.ts';
import type { Item } from './methods.ts';

/** A client's variables. The daemon has none of its own. */
export type Environment = Readonly<Record<string, string>>;

const Bound = z.nullable(z.number().check(z.gte(0)));

/** `hello` and `stop` keep their shape for ever, so that any client can stop any daemon. */
export const ClientFrame = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('hello'),
    protocol: z.int(),
    build: z.optional(z.string()),
    /** The client's directory and environment. They are held in memory, for its own requests only. */
    cwd: z.string(),
    env: z.record(z.string(), z.string()),
    conditions: z.optional(
      z.object({
        umask: z.int().check(z.gte(0), z.lte(0o777)),
        nice: z.int(),
        limits: z.record(z.string(), z.tuple([Bound, Bound])),
      }),
    ),
  }),
  /** With `if_idle`, a busy daemon stays and answers `busy`. */
  z.object({ type: z.literal('stop'), if_idle: z.optional(z.boolean()) }),
  z.object({ type: z.literal('request'), id: z.int(), method: z.string(), params: z.unknown() }),
]);
export type ClientFrame = z.infer<typeof ClientFrame>;

export type DaemonFrame =
  /** `options` names the turn's options that it knows. It passes over any other. */
  | {
      type: 'hello';
      protocol: number;
      build: string;
      version: string;
      pid: number;
      conditions?: Conditions;
      options?: string[];
    }
  /** In place of `hello`, from a daemon that could not start. */
  | { type: 'unavailable'; message: string }
  | { type: 'busy' }
  | { type: 'item'; id: number; item: Item }
  | { type: 'response'; id: number; result: unknown }
  | { type: 'error'; id: number; code: ErrorCode; message: string };
