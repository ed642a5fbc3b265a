import { isAbsolute } from 'node:path';
import type * as z from 'zod/mini';
import { refusal } from '../../../shared/errors.ts';
import { parseJson } from '../../../shared/json.ts';
import { ClientFrame } from '../../../shared/protocol/frames.ts';
import { isMethod, type Method, PARAMS, type ParamsOf, type Results } from '../../../shared/protocol/methods.ts';
import type { Caller } from '../../caller.ts';
import type { EventStore } from '../../store/event-store.ts';

export type Handlers = { [M in Method]: (params: ParamsOf<M>, caller: Caller) => Promise<Results[M]> };

/** What the socket serves. */
export interface Service extends Pick<EventStore, 'isLost' | 'takeNotices'> {
  handlers: Handlers;
  /** Whether a turn is running or queued. */
  busy(): boolean;
  /** Stops running turns, records that, and closes the store. */
  close(): Promise<void>;
}

/** Null for anything that is not a frame of the protocol. */
export function parseFrame(text: string): ClientFrame | null {
  const { data: frame } = ClientFrame.safeParse(parseJson(text));
  // The daemon has no directory of its own to take a relative one from.
  return !frame || (frame.type === 'hello' && !isAbsolute(frame.cwd)) ? null : frame;
}

const SCHEMAS: { [M in Method]: z.ZodMiniType<ParamsOf<M>> } = PARAMS;

const shown = (name: string): string => JSON.stringify(name.slice(0, 100));

/** Validates a request and hands it to its method. */
export async function dispatch(handlers: Handlers, method: string, params: unknown, caller: Caller): Promise<unknown> {
  if (!isMethod(method)) throw refusal(`there is no method ${shown(method)}. docs/protocol.md lists them.`);
  return call(handlers, method, params, caller);
}

function call<M extends Method>(handlers: Handlers, method: M, params: unknown, caller: Caller): Promise<Results[M]> {
  const parsed = SCHEMAS[method].safeParse(params ?? {});
  if (parsed.success) return handlers[method](parsed.data, caller);
  throw refusal(`bad parameters for ${method}: ${parsed.error.issues.slice(0, 3).map(describe).join('; ')}.`);
}

function describe(issue: z.core.$ZodIssue): string {
  const name = shown(issue.path.map(String).join('.') || 'params');
  switch (issue.code) {
    case 'unrecognized_keys':
      return `unknown key ${issue.keys.slice(0, 3).map(shown).join(', ')} in ${name}`;
    case 'invalid_type':
      return `${name} must be of type ${issue.expected}`;
    case 'invalid_value':
      return `${name} must be one of ${issue.values.join(', ')}`;
    case 'invalid_union':
      return `${name} has none of the shapes that docs/protocol.md gives`;
    default:
      return `${name} is ${issue.code.replaceAll('_', ' ')}`;
  }
}
