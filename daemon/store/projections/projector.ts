import { blobsOf, type Event } from '../../../shared/events/index.ts';
import type { Person } from '../../../shared/events/values.ts';
import { runsChangedBy } from '../../../shared/runs.ts';
import type { Sql } from '../sql/engine.ts';
import { EVENT_COLUMNS, type EventRow, eventOf } from '../sql/events.ts';
import { insertRows } from '../sql/statements.ts';
import { tryDecode } from '../stored-event.ts';
import type { Projected } from './entry.ts';
import { beginRun, foldRun, loadRun, openRunIds, type RunRecord, saveRuns } from './runs.ts';
import { foldSession, type SessionRecord } from './session-fold.ts';
import { isNameTaken, loadSession, saveSession } from './sessions.ts';

const senderOf = ({ data: { user, host, by_tool } }: Event<'prompt.received'>): Person => ({ user, host, by_tool });

/** Folds a session's next events in memory, so that its rows can then change in one transaction. */
export class Projector {
  session: SessionRecord;
  readonly #runs = new Map<string, RunRecord>();
  readonly #blobs = new Set<string>();
  /** Each with its owner. */
  readonly #subagents = new Map<string, string>();
  /** Of the prompts folded here, which may not be stored yet, or not as they are to be. */
  readonly #senders = new Map<number, Person>();

  constructor(session: SessionRecord) {
    this.session = session;
  }

  async fold(sql: Sql, entries: readonly Projected[]): Promise<void> {
    this.useBlobsOf(entries);
    for (const entry of entries) {
      this.session = foldSession(this.session, entry);
      const { event, stored } = entry;
      if (event === null) continue;
      if (event.type === 'session.created' && event.data.owner)
        this.session.ephemeral = (await loadSession(sql, event.data.owner))?.ephemeral ?? 0;
      if (event.type === 'prompt.received') this.#senders.set(event.seq, senderOf(event));
      if (event.type === 'agent.started') this.#subagents.set(event.data.agent, stored.origin);
      if (event.type === 'run.started')
        this.#runs.set(event.data.run, beginRun(event, this.session.id, stored.origin, await this.#senderOfTurn(sql)));
      else await this.#foldRuns(sql, event);
    }
  }

  useBlobsOf(entries: readonly Projected[]): void {
    for (const { event } of entries) for (const blob of event ? blobsOf(event) : []) this.#blobs.add(blob);
  }

  /** For a session that cannot be refused, as an imported one: it goes without a name that another has. */
  async yieldName(sql: Sql): Promise<void> {
    if (await isNameTaken(sql, this.session)) this.session = { ...this.session, name: null };
  }

  async save(sql: Sql): Promise<void> {
    const uses = [...this.#blobs].map((sha256) => ({ session: this.session.id, sha256 }));
    const named = [...this.#subagents].map(([agent, owner]) => ({ session: this.session.id, agent, owner }));
    await saveSession(sql, this.session);
    await insertRows(sql, 'subagents', named, ['session', 'agent']);
    await saveRuns(sql, [...this.#runs.values()]);
    await insertRows(sql, 'blob_uses', uses, ['session', 'sha256']);
  }

  async #senderOfTurn(sql: Sql): Promise<Person | null> {
    const { id, prompt_seq: seq } = this.session;
    const known = this.#senders.get(seq);
    if (known) return known;
    const rows = await sql.all<EventRow>(`SELECT ${EVENT_COLUMNS} FROM events WHERE session = ? AND seq = ?`, id, seq);
    const [prompt] = rows.map(eventOf).map(tryDecode);
    return prompt?.type === 'prompt.received' ? senderOf(prompt) : null;
  }

  async #foldRuns(sql: Sql, event: Event): Promise<void> {
    const open = async (): Promise<Set<string>> =>
      new Set([...this.#runs.keys(), ...(await openRunIds(sql, this.session.id))]);
    for (const id of await runsChangedBy(event, open)) {
      const run = this.#runs.get(id) ?? (await loadRun(sql, this.session.id, id));
      if (run) this.#runs.set(id, foldRun(run, event, this.session.provider));
    }
  }
}

/** Removes all that is derived from a session's events, but for its texts, which go with the events. */
export async function forgetSession(sql: Sql, session: string): Promise<void> {
  // First, so that a snapshot being saved now waits for this row's lock and is then ignored.
  await sql.run('DELETE FROM sessions WHERE id = ?', session);
  for (const table of ['subagents', 'runs', 'blob_uses', 'snapshots', 'scratch']) {
    await sql.run(`DELETE FROM ${table} WHERE session = ?`, session);
  }
}
