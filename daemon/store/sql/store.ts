import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { rename, rm, writeFile } from 'node:fs/promises';
import { codeOf, messageOf, refusal } from '../../../shared/errors.ts';
import { Queues } from '../../queues.ts';
import type { EventStore, Held, Log, Projections } from '../event-store.ts';
import { listRuns, medianSeconds, pagesOfRuns, reportedPhases } from '../projections/runs.ts';
import { search } from '../projections/search.ts';
import { listEnds, listSessions, tally } from '../projections/sessions.ts';
import { blobsIn, removeUnfinishedBlobs } from './blobs.ts';
import type { Engine } from './engine.ts';
import { findCommand, heads, readPage, sessionIds } from './events.ts';
import { takeLock } from './locks.ts';
import { scratchIn } from './scratch.ts';
import { addStaged, discardAbandoned, discardStaged, type Writer, writerOf } from './staging.ts';
import { tombstonesSince } from './tombstones.ts';
import { append, deleteSession, fork, importing, scrub } from './writes.ts';

/** The file appears only once it is whole, and never in the place of another. */
async function backup(engine: Engine, file: string): Promise<void> {
  if (existsSync(file)) throw refusal(`${file} already exists. Name a new file for the backup.`);
  const partial = `${file}.${randomBytes(4).toString('hex')}.partial`;
  await writeFile(partial, '', { flag: 'wx', mode: 0o600 }).catch((error: unknown) => {
    throw refusal(
      `cannot create ${file} (${codeOf(error) ?? messageOf(error)}). Choose a folder that you can write to.`,
    );
  });
  try {
    await engine.copyTo(partial);
    await rename(partial, file);
  } finally {
    await rm(partial, { force: true });
  }
}

/** How long another daemon is given to finish writing a blob. */
const BLOB_GRACE_MS = 24 * 60 * 60 * 1000;

/** The store on any engine whose schema is up to date. */
export async function storeOn(engine: Engine): Promise<EventStore> {
  const { db, shared, acquire, holds, signal, onSignal, purge, check, isLost, takeNotices, close } = engine;
  await discardAbandoned(engine);
  await removeUnfinishedBlobs(db, shared ? Date.now() - BLOB_GRACE_MS : Number.MAX_SAFE_INTEGER);
  return {
    ...logIn(engine),
    ...projectionsIn(engine),
    ...blobsIn(engine),
    ...scratchIn(engine),
    ...{ shared, acquire, holds, signal, onSignal, purge, check, isLost, takeNotices, close },
    takeLock: (name, taker) => takeLock(db, name, taker),
    backup: (file) => backup(engine, file),
  };
}

function logIn(engine: Engine): Log {
  const { db } = engine;
  const queues = new Queues();

  /** A session's changes take turns, so whatever one finds staged was abandoned. */
  async function cleared({ id, epoch }: Held): Promise<Writer> {
    const writer = writerOf(engine, id, epoch);
    await discardStaged(writer);
    return writer;
  }

  const change = (id: string, epoch: number, work: (writer: Writer) => Promise<void>): Promise<void> =>
    queues.run(id, async () => work(await cleared({ id, epoch })));

  return {
    append: (session, seq, epoch, events) => change(session, epoch, (writer) => append(writer, seq, events)),
    fork: (parent, upTo, child, epoch, events) => change(child, epoch, (writer) => fork(writer, parent, upTo, events)),
    import: (root, subagents = []) =>
      change(root.id, root.epoch, async (writer) => {
        const others = await Promise.all(subagents.map(async (one) => importing(await cleared(one), one)));
        await addStaged(await importing(writer, root), others);
      }),
    scrub: (session, epoch, batch) => change(session, epoch, (writer) => scrub(writer, batch)),
    delete: (session, epoch, by, subagents = []) =>
      change(session, epoch, async (writer) => deleteSession(writer, by, await Promise.all(subagents.map(cleared)))),
    read: (session, after, types) => readPage(db, session, after, types),
    sessionIds: () => sessionIds(db),
    heads: () => heads(db),
    tombstones: (since) => tombstonesSince(db, since),
    findCommand: (command) => findCommand(db, command),
  };
}

function projectionsIn(engine: Engine): Projections {
  const { db } = engine;
  return {
    sessions: (filter) => listSessions(db, filter),
    runs: (filter) => listRuns(db, filter),
    runPages: (filter) => pagesOfRuns(db, filter),
    medianSeconds: (skill) => medianSeconds(db, skill),
    reportedPhases: () => reportedPhases(db),
    ends: (before) => listEnds(db, before),
    tally: () => tally(db),
    search: (text) => search(engine, text),
  };
}
