import { refusal } from '../../shared/errors.ts';
import type { RunView } from '../../shared/protocol/views.ts';
import type { EventStore, RunRow, SessionRow } from './event-store.ts';

export async function findSession(store: EventStore, text: string): Promise<SessionRow> {
  if (!text.trim())
    throw refusal('the session is empty. Give an id, the start of one, or a name; "annal sessions" lists them.');
  const id = text.toLowerCase();
  const [exact] = [...(await store.sessions({ id })), ...(await store.sessions({ name: text }))];
  if (exact) return exact;
  const listed = await store.sessions({ idPrefix: id, listed: true, limit: 2 });
  const [first, second] = listed.length > 0 ? listed : await store.sessions({ idPrefix: id, limit: 2 });
  if (!first) throw refusal(`there is no session "${text}". "annal sessions" lists them.`);
  if (second)
    throw refusal(
      `"${text}" starts the ids of several sessions, such as ${first.id} and ${second.id}. Give more of it.`,
    );
  return first;
}

/** The session at the top of its tree. Where a subagent's owner has been deleted, a fork of that stands in. */
export async function rootOf(store: EventStore, session: SessionRow): Promise<SessionRow> {
  const passed = new Set<string>();
  let row = session;
  while (row.owner !== null && !passed.has(row.id)) {
    passed.add(row.id);
    const above = await store.sessions({ naming: row.id });
    row = above.find(({ id }) => id === row.owner) ?? above[0] ?? row;
  }
  return row;
}

/** Every subagent below these sessions, once, and after those above it. */
export async function subagentsOf(store: EventStore, sessions: readonly SessionRow[]): Promise<SessionRow[]> {
  const tree = new Map(sessions.map((row) => [row.id, row]));
  for (const namedBy of tree.keys()) for (const row of await store.sessions({ namedBy })) tree.set(row.id, row);
  return [...tree.values()].slice(sessions.length);
}

/** `action` is what cannot be done to a subagent, as in "be forked". */
export async function refuseSubagent(store: EventStore, session: SessionRow, action: string): Promise<void> {
  const { id } = await rootOf(store, session);
  if (id === session.id) return;
  throw refusal(`session ${session.id} is a subagent, and cannot ${action} by itself. Name its root, ${id}.`);
}

export async function findRun(store: EventStore, text: string): Promise<RunRow> {
  const [first, second] = text.trim() ? await store.runs({ idPrefix: text.toLowerCase() }) : [];
  if (!first) throw refusal(`there is no run "${text}". "annal runs" lists them.`);
  if (second)
    throw refusal(
      `"${text}" starts the ids of several runs, such as ${first.view.id} and ${second.view.id}. Give more of it.`,
    );
  return first;
}

/** Where the session that began a run is deleted or on another machine, the run is found in a fork. */
export const inItsHolder = ({ view, session }: RunRow): RunView => ({ ...view, session_id: session });

export const closedQuestion = (text: string): Error =>
  refusal(
    `no question "${text}" is open: it may have been answered already, or have expired. "annal inbox" lists the open ones.`,
  );

export async function findAsker(store: EventStore, question: string): Promise<SessionRow> {
  const [first, second] = question.trim()
    ? await store.sessions({ questionPrefix: question.toLowerCase(), limit: 2 })
    : [];
  if (!first) throw closedQuestion(question);
  if (second) throw refusal(`"${question}" starts the ids of several open questions. Give more of it.`);
  return first;
}

/** The session that recorded the first event: this one, or the one that it descends from. */
export async function originOf(store: EventStore, { id, parent }: SessionRow): Promise<string> {
  return parent === null ? id : ((await store.read(id, 0))[0]?.origin ?? id);
}

/** Every session that began as the same one. Links to parents would not do, since one in between may be deleted. */
export async function familyOf(store: EventStore, session: SessionRow): Promise<SessionRow[]> {
  const origin = await originOf(store, session);
  const family: SessionRow[] = [];
  for (const row of await store.sessions()) if ((await originOf(store, row)) === origin) family.push(row);
  return family;
}
