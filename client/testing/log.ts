// A session's log as cases need it, and the placeholders that stand for its folders.
import { dirname, join } from 'node:path';
import type { Event, EventType } from '../../shared/events/index.ts';
import type { Setup } from '../../shared/events/session.ts';
import { isObject } from '../../shared/json.ts';
import type { Client } from '../connection/client.ts';

/** Only what follows the `known` ones is asked for. */
export async function eventsOf(client: Client, session: string, known: readonly Event[] = []): Promise<Event[]> {
  const events = [...known];
  await client.request(
    'log',
    { session, after: known.length },
    (item) => item.kind === 'event' && events.push(item.event),
  );
  return events;
}

export const ofType = <T extends EventType>(events: readonly Event[], type: T): Extract<Event, { type: T }>[] =>
  events.filter((event): event is Extract<Event, { type: T }> => event.type === type);

/** The events of a session and of its subagents, by session. */
export type Tree = Map<string, Event[]>;

export async function treeOf(client: Client, session: string, known?: Tree): Promise<Tree> {
  const tree: Tree = new Map([[session, []]]);
  for (const id of tree.keys()) {
    const events = await eventsOf(client, id, known?.get(id));
    tree.set(id, events);
    for (const { data } of ofType(events, 'agent.prompted')) tree.set(data.agent, []);
  }
  return tree;
}

export const setupIn = (events: readonly Event[]): Partial<Setup> =>
  Object.assign({}, ...ofType(events, 'setup.changed').map(({ data }) => data));

/** Folders, by the variable that names each in a SKILL.md. */
export type Places = Record<string, string | undefined>;

export function placesIn(events: readonly Event[], skill: string): Places {
  const { cwd, folders } = setupIn(events);
  const runs = ofType(events, 'run.started').map(({ data }) => data);
  const [own, latest] = [runs.findLast((run) => run.skill === skill), runs.at(-1)];
  return {
    CLAUDE_PROJECT_DIR: cwd,
    CLAUDE_SKILL_DIR: own && dirname(own.path),
    ANNAL_WORK_DIR: folders?.work,
    ANNAL_OUTPUT_DIR: folders && latest && join(folders.outputs, latest.invocation),
  };
}

/** Changes every text in a value, and so keeps its shape. */
export function mapTexts<T>(value: T, change: (text: string) => string): T {
  const changed = (_: string, part: unknown): unknown => (typeof part === 'string' ? change(part) : part);
  return isObject(value) || typeof value === 'string' ? JSON.parse(JSON.stringify(value, changed)) : value;
}

export const filledIn = <T>(value: T, places: Places): T =>
  mapTexts(value, (text) => text.replace(/\$\{([A-Z_]+)\}/g, (whole, name: string) => places[name] ?? whole));
