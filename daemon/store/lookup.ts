import { refusal } from '../../shared/errors.ts';
import type { EventStore, RunRow, SessionRow } from './event-store.ts';

export async function findSession(store: EventStore, text: string): Promise<SessionRow> {
  if (!text.trim())
    throw refusal('the session is empty. Give an id, the start of one, or a name; "annal sessions" lists them.');
  const id = text.toLowerCase();
  const [exact] = [...(await store.sessions({ id })), ...(await store.sessions({ name: text }))];
  if (exact) return exact;
  const [first, second] = await store.sessions({ idPrefix: id, limit: 2 });
  if (!first) throw refusal(`there is no session "${text}". "annal sessions" lists them.`);
  if (second)
    throw refusal(
      `"${text}" starts the ids of several sessions, such as ${first.id} and ${second.id}. Give more of it.`,
    );
  return first;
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
export async function rootOf(store: EventStore, { id, parent }: SessionRow): Promise<string> {
  return parent === null ? id : ((await store.read(id, 0))[0]?.origin ?? id);
}

/** Every session that began as the same one. Links to parents would not do, since one in between may be deleted. */
export async function familyOf(store: EventStore, session: SessionRow): Promise<SessionRow[]> {
  const root = await rootOf(store, session);
  const family: SessionRow[] = [];
  for (const row of await store.sessions()) if ((await rootOf(store, row)) === root) family.push(row);
  return family;
}
