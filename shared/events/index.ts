import type * as z from 'zod/mini';
import { agentEvents } from './agent.ts';
import { checkpointEvents } from './checkpoint.ts';
import type { Entry } from './entry.ts';
import { hookEvents } from './hook.ts';
import { modelEvents } from './model.ts';
import { questionEvents } from './question.ts';
import { runEvents } from './run.ts';
import { sessionEvents } from './session.ts';
import { stepEvents } from './step.ts';
import { toolEvents } from './tool.ts';
import { turnEvents } from './turn.ts';
import type { Actor } from './values.ts';

const ENTRIES = {
  ...sessionEvents,
  ...turnEvents,
  ...questionEvents,
  ...runEvents,
  ...stepEvents,
  ...modelEvents,
  ...toolEvents,
  ...hookEvents,
  ...agentEvents,
  ...checkpointEvents,
};

export type EventType = keyof typeof ENTRIES;
type Schema<T extends EventType> = (typeof ENTRIES)[T]['schema'];
export type Data<T extends EventType> = z.infer<Schema<T>>;

/** Every event type. docs/events.md describes them. */
export const EVENTS: { [T in EventType]: Entry<Schema<T>> } = ENTRIES;

/** An event that has no place in a log yet. */
export type Fact<T extends EventType = EventType> = { [K in T]: { type: K; actor: Actor; data: Data<K> } }[T];

export type Event<T extends EventType = EventType> = Fact<T> & { seq: number; time: string };

/** An event as clients see it. */
export type LoggedEvent<T extends EventType = EventType> = Event<T> & { hash: string };

export const isEventType = (type: string): type is EventType => Object.hasOwn(EVENTS, type);

export const isInput = <T extends EventType>(event: Fact<T>): boolean => EVENTS[event.type].roleOf(event) === 'input';

export const blobsOf = <T extends EventType>({ type, data }: Fact<T>): string[] => EVENTS[type].blobs?.(data) ?? [];

export { isSideRequest } from './side-request.ts';
