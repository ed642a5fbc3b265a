import { existsSync } from 'node:fs';
import { cp, lstat } from 'node:fs/promises';
import { refusal } from '../../../shared/errors.ts';
import type { Fact } from '../../../shared/events/index.ts';
import type { Model } from '../../../shared/events/values.ts';
import { envFolder, workFolder } from '../../files/home-folders.ts';
import { type EventStore, readEvents, type SessionRow } from '../../store/event-store.ts';
import { decodeEvent } from '../../store/stored-event.ts';
import { type Folded, foldLog, nothingFolded } from '../sessions/folding.ts';
import type { Runtime } from '../sessions/sessions.ts';

/** What a copy starts from: its parent's events up to the cut, and then its own `opening`. */
export type Fork = { parent: string; past: Folded; model: Model | null; opening: Fact[]; cwd: string };

type Copy = { id: string; name: string | null; at: number | undefined; moveTo: string | null; clientCwd: string };

const TURN_MARKS = ['prompt.received', 'turn.started', 'turn.ended'];

/** A prompt can be stored while an earlier turn is still open, and yet belongs to the turn that it starts. */
async function withinOwnTurn(store: EventStore, session: string, seq: number): Promise<number> {
  for await (const page of readEvents(store, session, seq, ['turn.started'])) {
    const start = page.map(decodeEvent).find((event) => event.type === 'turn.started' && event.data.prompt === seq);
    if (start) return start.seq;
  }
  return seq;
}

/** The last `seq` before the turn that holds `seq`. A pause and its answer are part of their turn. */
async function beforeTurnHolding(store: EventStore, session: string, seq: number): Promise<number> {
  let [cut, openTurns, betweenTurns] = [0, 0, true];
  for await (const page of readEvents(store, session, 0, TURN_MARKS)) {
    for (const { type, seq: at } of page) {
      if (at > seq) return Math.max(cut, 1);
      if (betweenTurns && type === 'prompt.received') [cut, betweenTurns] = [at - 1, false];
      if (type === 'turn.started') [openTurns, betweenTurns] = [openTurns + 1, false];
      if (type === 'turn.ended' && --openTurns === 0 && at < seq) [cut, betweenTurns] = [at, true];
    }
  }
  return Math.max(cut, 1);
}

/** What happened to the parent's log after the cut, and still bears on the events before it. */
async function carriedOver(
  store: EventStore,
  parent: string,
  cut: number,
): Promise<{ vouchers: Fact[]; imported: boolean }> {
  const vouchers: Fact[] = [];
  let imported = false;
  for await (const page of readEvents(store, parent, cut, ['content.redacted', 'session.imported'])) {
    for (const event of page.map(decodeEvent)) {
      imported ||= event.type === 'session.imported';
      if (event.type !== 'content.redacted') continue;
      const events = event.data.events.filter(({ seq }) => seq <= cut);
      if (events.length > 0 || event.data.agents)
        vouchers.push({ type: event.type, actor: event.actor, data: { ...event.data, events } });
    }
  }
  return { vouchers, imported };
}

/** A copy of `parent` as it stood before the turn that holds `copy.at`, or else before any turn that is running. */
export async function forkOf({ store, sessions }: Runtime, parent: SessionRow, copy: Copy): Promise<Fork> {
  const { id, name } = copy;
  const whole = await sessions.folded(parent.id);
  const { seq, turns, workspace } = whole.state;
  if (copy.at !== undefined && copy.at > seq)
    throw refusal(`session ${parent.id} has only ${seq} events. "annal log" shows each one's seq.`);
  const running = turns.turn && !turns.turn.paused ? seq : undefined;
  const at = copy.at === undefined ? running : await withinOwnTurn(store, parent.id, copy.at);
  const cut = at === undefined ? seq : await beforeTurnHolding(store, parent.id, at);
  const past = cut === seq ? whole : await foldLog(store, parent.id, nothingFolded(parent.id), cut);

  const { vouchers, imported } = await carriedOver(store, parent.id, cut);
  const cwd = copy.moveTo ?? (parent.imported ? copy.clientCwd : workspace.cwd);
  const opening: Fact[] = [
    { type: 'session.forked', actor: 'user', data: { id, parent: parent.id, at: cut, name } },
    ...vouchers,
  ];
  if (imported || parent.imported) opening.push({ type: 'session.imported', actor: 'user', data: { cwd } });
  return { parent: parent.id, past, model: workspace.setup?.model ?? null, opening, cwd };
}

/** A pipe or a socket cannot be copied, and a running tool may remove a file at any moment. */
async function isCopyable(path: string): Promise<boolean> {
  const stats = await lstat(path).catch(() => null);
  return stats !== null && (stats.isFile() || stats.isDirectory() || stats.isSymbolicLink());
}

export async function copyWorkFolder(home: string, parent: string, fork: string): Promise<void> {
  for (const folder of [workFolder, envFolder]) {
    const from = folder(home, parent);
    if (existsSync(from))
      await cp(from, folder(home, fork), { recursive: true, verbatimSymlinks: true, filter: isCopyable });
  }
}
