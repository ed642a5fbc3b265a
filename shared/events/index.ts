import * as z from 'zod/mini';
import { modelEvents } from './model.ts';
import { questionEvents } from './question.ts';
import { runEvents } from './run.ts';
import { sessionEvents } from './session.ts';
import { toolEvents } from './tool.ts';
import { turnEvents } from './turn.ts';

/** Every event type, with the schema of its payload. docs/events.md describes them. */
export const PAYLOADS = {
  ...sessionEvents,
  ...turnEvents,
  ...questionEvents,
  ...runEvents,
  ...modelEvents,
  ...toolEvents,
};

export type EventType = keyof typeof PAYLOADS;
export type Data<T extends EventType> = z.infer<(typeof PAYLOADS)[T]>;

export const Actor = z.enum(['user', 'daemon', 'model', 'tool']);
export type Actor = z.infer<typeof Actor>;

/** An event that has no place in a log yet. */
export type Fact<T extends EventType = EventType> = { [K in T]: { type: K; actor: Actor; data: Data<K> } }[T];

export type Event<T extends EventType = EventType> = Fact<T> & { seq: number; time: string };

/** An event as clients see it. */
export type LoggedEvent<T extends EventType = EventType> = Event<T> & { hash: string };
