// Takes checkpoints off the disk: a deleted session's, those that hold a secret, and the oldest.
import { existsSync, rmdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { Readable } from 'node:stream';
import { CHECKPOINT_DAYS, CHECKPOINT_STORE_BYTES } from '../../shared/limits.ts';
import { checkpointsFolder } from '../files/home-folders.ts';
import { type EventStore, readEvents, type SessionRow } from '../store/event-store.ts';
import { familyOf } from '../store/lookup.ts';
import { historyOf } from './history.ts';
import { asRecords, namesIn, type Ref, Repository, records } from './repository.ts';
import { dropIndex, latestIn } from './take.ts';

const DAY_MS = 24 * 60 * 60_000;
const PRUNE_EVERY_MS = 10 * 60_000;
const PRUNE_AFTER_MS = 2000;

/** Removes the refs, and every object that no other needs. The index goes too, if it would hold on to any. */
function drop(repository: Repository, refs: readonly Ref[]): Promise<void> {
  return repository.alone(async () => {
    for (const { file } of refs) rmSync(file, { force: true });
    for (const folder of new Set(refs.map(({ file }) => dirname(file))))
      if (existsSync(folder) && namesIn(folder).length === 0) rmdirSync(folder);
    const kept = repository.refs().map(({ tree }) => tree);
    if (kept.length === 0) return rm(repository.folder, { recursive: true, force: true });
    if (!kept.includes(latestIn(repository)?.tree ?? '')) dropIndex(repository);
    await repository.git(['prune', '--expire=now']);
  });
}

async function treesNamedBy(store: EventStore, sessions: readonly SessionRow[]): Promise<Set<string>> {
  const trees = new Set<string>();
  for (const { id } of sessions) for (const tree of (await historyOf(store, id)).trees) trees.add(tree);
  return trees;
}

/** A ref stays under the one that made it while any fork names it. */
export async function forgetSession(
  { store, home }: { store: EventStore; home: string },
  session: SessionRow,
): Promise<void> {
  const owners = [session.id];
  for await (const page of readEvents(store, session.id, 0, ['session.created', 'session.forked']))
    owners.push(...page.map(({ origin }) => origin).filter((origin) => !owners.includes(origin)));
  // A first checkpoint that was cut short leaves objects, and no ref to say whose.
  for (const repository of Repository.all(home)) if (repository.refs().length === 0) await drop(repository, []);
  const repositories = Repository.all(home).filter((repository) => repository.refs(owners).length > 0);
  if (repositories.length === 0) return;
  const others = (await familyOf(store, session)).filter(({ id }) => id !== session.id);
  const needed = await treesNamedBy(store, others);
  const gone = [session.id];
  for (const id of owners) if ((await store.sessions({ id })).length === 0) gone.push(id);
  for (const repository of repositories) {
    const refs = repository.refs(gone).filter(({ tree }) => !needed.has(tree));
    if (refs.length > 0) await drop(repository, refs);
  }
}

/** The output of `cat-file --batch`. No object is much larger than the largest file that a checkpoint holds. */
async function* objectsIn(output: Readable): AsyncGenerator<{ id: string; content: Buffer }> {
  let [pieces, length, wanted]: [Buffer[], number, number] = [[], 0, 0];
  for await (const piece of output) {
    pieces.push(piece);
    length += piece.length;
    if (length < wanted) continue;
    let rest = Buffer.concat(pieces);
    for (;;) {
      const start = rest.indexOf('\n') + 1;
      const [id = '', , size] = rest.toString('latin1', 0, start).split(' ');
      wanted = start === 0 ? rest.length + 1 : start + Number(size) + 1;
      if (!(wanted <= rest.length)) break;
      yield { id, content: rest.subarray(start, wanted - 1) };
      rest = rest.subarray(wanted);
    }
    [pieces, length] = [[rest], rest.length];
  }
}

/**
 * Drops each checkpoint of these sessions in which a file, or a file's name, `holds` the secret. Gives those, and whether
 * another session's checkpoints have the same files.
 */
export async function forgetSecret(
  home: string,
  owners: readonly string[],
  holds: (content: Buffer) => Promise<boolean>,
): Promise<{ trees: Set<string>; isShared: boolean }> {
  const result = { trees: new Set<string>(), isShared: false };
  for (const repository of Repository.all(home)) {
    const refs = repository.refs(owners);
    if (refs.length === 0) continue;
    const objectsOf = (trees: string[]): Promise<string> =>
      repository.git(['rev-list', '--objects', '--no-object-names', '--stdin'], { input: asRecords(trees, '\n') });
    const trees = [...new Set(refs.map(({ tree }) => tree))];
    const found = new Set<string>();
    await repository.stream(
      ['cat-file', '--batch'],
      { input: await objectsOf(trees), seconds: 3600 },
      async (output) => {
        for await (const { id, content } of objectsIn(output)) if (await holds(content)) found.add(id);
      },
    );
    const isInAny = async (some: string[]): Promise<boolean> =>
      found.size > 0 && some.length > 0 && records(await objectsOf(some), '\n').some((id) => found.has(id));
    for (const tree of trees) if (await isInAny([tree])) result.trees.add(tree);
    // Even with none to drop: a checkpoint that was cut short may have left objects behind.
    await drop(
      repository,
      refs.filter(({ tree }) => result.trees.has(tree)),
    );
    result.isShared ||= await isInAny(repository.refs().map(({ tree }) => tree));
  }
  return result;
}

async function bytesIn(home: string): Promise<number> {
  let bytes = 0;
  for (const repository of Repository.all(home)) {
    const counts = await repository.git(['count-objects', '-v']).catch(() => '');
    bytes += Number(/^size: (\d+)/m.exec(counts)?.[1] ?? 0) * 1024;
  }
  return bytes;
}

const timeOf = (file: string): number => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;

/** Drops what is too old, and then the oldest quarter of what is left, until all fits. */
export async function prune(home: string, limit = CHECKPOINT_STORE_BYTES): Promise<void> {
  const dropUpTo = async (time: number): Promise<void> => {
    for (const repository of Repository.all(home)) {
      const refs = repository.refs();
      const old = refs.filter(({ file }) => timeOf(file) <= time);
      // One that is damaged must not keep the others from being pruned.
      if (old.length > 0 || refs.length === 0) await drop(repository, old).catch(() => {});
    }
  };
  await dropUpTo(Date.now() - CHECKPOINT_DAYS * DAY_MS);
  const times = Repository.all(home).flatMap((repository) => repository.refs().map(({ file }) => timeOf(file)));
  times.sort((a, b) => a - b);
  while (times.length > 0 && (await bytesIn(home)) > limit)
    await dropUpTo(times.splice(0, Math.ceil(times.length / 4)).at(-1) ?? 0);
}

/** For the end of a span. Nothing waits for it, and it keeps no daemon alive. */
export function pruneSoon(home: string): void {
  const stamp = `${checkpointsFolder(home)}.pruned`;
  const pruneIfDue = async (): Promise<void> => {
    if (Date.now() - timeOf(stamp) < PRUNE_EVERY_MS) return;
    writeFileSync(stamp, '');
    await prune(home);
  };
  setTimeout(() => pruneIfDue().catch(() => {}), PRUNE_AFTER_MS).unref();
}
