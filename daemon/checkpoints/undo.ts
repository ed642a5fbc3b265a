// What `diff`, `undo` and `redo` are about, and the doing of it.
import { createReadStream } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { refusal } from '../../shared/errors.ts';
import type { Data } from '../../shared/events/index.ts';
import { CHECKPOINT_DAYS } from '../../shared/limits.ts';
import type { Results } from '../../shared/protocol/methods.ts';
import { temporaryPath } from '../files/home-folders.ts';
import type { EventStore, SessionRow } from '../store/event-store.ts';
import { findRun, refuseSubagent } from '../store/lookup.ts';
import { type Change, changesBetween, combined, described, reversed, Tree, writeDiff } from './changes.ts';
import { byTurn, type History, historyOf, type Span, spansAfter } from './history.ts';
import { Repository, toText } from './repository.ts';
import { restore } from './restore.ts';

type Host = { store: EventStore; home: string };
type Choice = { run?: string | undefined; to?: number | undefined };
type Stretch = Pick<Span, 'seq' | 'time' | 'root' | 'before' | 'after' | 'problem'>;

/** What some spans changed, together. `trees` are their checkpoints, oldest first. */
type Work = { root: string; spans: number[]; since: number; changes: Change[]; trees: Tree[] };

type Restored = Omit<Data<'files.restored'>, 'user' | 'host' | 'by_tool'>;

const imported = ({ id }: SessionRow): Error =>
  refusal(`session ${id} was imported, and an export brings no checkpoints. Its changes cannot be shown or undone.`);

/** Before anything that would load or write to the session. */
export async function refuseForeign(store: EventStore, session: SessionRow): Promise<void> {
  await refuseSubagent(store, session, 'have its changes shown or undone');
  if (session.imported) throw imported(session);
}

/** Null if they changed nothing. A log's word for a folder counts only if this machine took that checkpoint of it. */
async function workOf(home: string, { owners }: History, all: readonly Stretch[]): Promise<Work | null> {
  const spans = all.filter(({ before, after }) => before !== after || before === null);
  const [first] = spans;
  if (!first) return null;
  const { root } = first;
  const elsewhere = spans.find((span) => span.root !== root);
  if (elsewhere)
    throw refusal(`those changes were made in both ${root} and ${elsewhere.root}. Take one turn at a time.`);
  const repository = Repository.of(home, root);
  const kept = new Set(repository.refs([...owners]).map(({ tree }) => tree));
  const [changes, trees]: [Change[][], Tree[]] = [[], []];
  for (const { seq, before, after, problem } of spans) {
    if (!before || !after) throw refusal(`the changes after event ${seq} have no checkpoint: ${problem}`);
    if (!kept.has(before) || !kept.has(after))
      throw refusal(
        `the checkpoints of event ${seq} are not here. They were taken on another machine, or were dropped: by a redaction, after ${CHECKPOINT_DAYS} days, or to make room.`,
      );
    const pair = await Promise.all([Tree.read(repository, before), Tree.read(repository, after)]);
    trees.push(...pair);
    changes.push(await changesBetween(...pair));
  }
  const since = Date.parse(first.time);
  return { root, spans: all.map(({ seq }) => seq), since, changes: combined(changes.flat()), trees };
}

async function ownHistory(store: EventStore, session: SessionRow): Promise<History> {
  const history = await historyOf(store, session.id);
  if (history.wasImported && history.spans.length === 0) throw imported(session);
  return history;
}

/** What is undone already is passed over, except where a run is only to be shown. */
async function chosenWork({ store, home }: Host, session: SessionRow, { run, to }: Choice, toShow = false) {
  if (run !== undefined && to !== undefined) throw refusal('give either a run or an event, and not both.');
  const history = await ownHistory(store, session);
  const spans = history.spans.filter(({ isUndone }) => !isUndone);
  if (run !== undefined) {
    const { id } = (await findRun(store, run)).view;
    if ((await store.runs({ session: session.id, ids: [id] })).length === 0)
      throw refusal(`run ${id} is not session ${session.id}'s own. A subagent's changes go with its parent's turn.`);
    const own = (toShow ? history.spans : spans).filter(({ runs }) => runs.includes(id));
    return workOf(home, history, own);
  }
  if (to !== undefined) {
    if (to > session.lastSeq)
      throw refusal(`session ${session.id} has only ${session.lastSeq} events. "annal log" shows each one's seq.`);
    return workOf(home, history, await spansAfter(store, session.id, spans, to));
  }
  for (const turn of byTurn(spans)) {
    const work = await workOf(home, history, turn);
    if (work?.changes.length) return work;
  }
  return null;
}

async function withScratch<T>(home: string, work: (folder: string) => Promise<T>): Promise<T> {
  const folder = temporaryPath(home, 'checkpoint');
  await mkdir(folder, 0o700);
  return work(folder).finally(() => rm(folder, { recursive: true, force: true }));
}

const leftOutOf = ({ trees }: Work): string[] =>
  [...new Set(trees.flatMap(({ leftOut }) => [...leftOut]))].sort().map(toText);

/** `isHidden` is asked of each file's whole path. */
export async function diff(
  host: Host,
  session: SessionRow,
  choice: Choice,
  isHidden: (path: string) => boolean,
  send: (text: string) => Promise<void>,
): Promise<Results['diff']> {
  const work = await chosenWork(host, session, choice, true);
  if (!work) return { files: [], left_out: [] };
  const isShown = (path: string): boolean => !isHidden(join(work.root, path));
  const changes = work.changes.filter(({ path }) => isShown(toText(path)));
  const repository = Repository.of(host.home, work.root);
  await withScratch(host.home, async (scratch) => {
    // By way of a file, so that a slow reader holds up no turn's checkpoint.
    const file = await repository.alone(() => writeDiff(repository, changes, scratch));
    for await (const text of createReadStream(file, 'utf8')) await send(text);
  });
  return { files: changes.map(described), left_out: leftOutOf(work).filter(isShown) };
}

async function takeBack({ home }: Host, session: string, how: Restored['how'], work: Work, force: boolean) {
  const { root, spans } = work;
  const repository = Repository.of(home, root);
  const wanted = { ...work, changes: work.changes.map(reversed), force };
  const { changes, before, after } = await withScratch(home, (scratch) =>
    repository.alone(() => restore({ repository, home, root }, session, wanted, scratch)),
  );
  const restored: Restored = { how, root, spans, files: changes.map(described), before, after };
  return { restored, leftOut: leftOutOf(work) };
}

/** Null where nothing has changed since the event `to`. */
export async function undo(host: Host, session: SessionRow, choice: Choice, force: boolean) {
  const work = await chosenWork(host, session, choice);
  if (work?.changes.length) return takeBack(host, session.id, 'undo', work, force);
  if (choice.to !== undefined) return null;
  const who = choice.run === undefined ? `session ${session.id}` : `run ${choice.run}`;
  throw refusal(`${who} has no changes left to undo, in the files that checkpoints hold.`);
}

export async function redo(host: Host, session: SessionRow, force: boolean) {
  const history = await ownHistory(host.store, session);
  const { undos, spans } = history;
  const last = undos.at(-1);
  const first = spans.find(({ seq }) => last?.spans.includes(seq));
  if (!last || !first) throw refusal(`session ${session.id} has no undo to take back.`);
  const work = await workOf(host.home, history, [{ ...first, before: last.before, after: last.after }]);
  const none = { root: last.root, since: 0, changes: [], trees: [] };
  return takeBack(host, session.id, 'redo', { ...(work ?? none), spans: last.spans }, force);
}
