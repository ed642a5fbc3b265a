import { failure, refusal } from '../../shared/errors.ts';
import type { Results } from '../../shared/protocol/methods.ts';
import type { Caller } from '../caller.ts';
import { type Addition, type EventStore, type Held, readEvents } from '../store/event-store.ts';
import type { StoredEvent } from '../store/stored-event.ts';
import { type ExportFile, type ExportPass, openExport } from './export/export-file.ts';
import { type Host, holdAll } from './host.ts';
import { type CheckedExport, checkExport } from './verify/exported-log.ts';

const PAGE_EVENTS = 500;
const PAGE_LENGTH = 1024 * 1024;

const NOTHING = 'Nothing was imported.';

async function* eventsOf(store: EventStore, session: string): AsyncGenerator<StoredEvent, undefined> {
  for await (const page of readEvents(store, session)) yield* page;
}

function mismatch(held: StoredEvent, offered: StoredEvent): string | null {
  if (held.hash !== offered.hash) return `its event ${held.seq} is not the file's`;
  return held.salt === offered.salt ? null : `the file's event ${held.seq} has been redacted since`;
}

function conflict(session: string, problem: string): Error {
  const wayOut = 'Import into another ANNAL_HOME, or delete the session first.';
  return refusal(`Session ${session} already exists, and ${problem}. ${NOTHING}\n${wayOut}`);
}

/** Returns how many of a session's events in the file the store has, and refuses any that differ. */
async function countHeld(store: EventStore, session: string, pass: ExportPass): Promise<number> {
  const held = eventsOf(store, session);
  let count = 0;
  for await (const { event } of pass.events(session)) {
    const { value: own } = await held.next();
    const problem = own && mismatch(own, event);
    if (problem) throw conflict(session, problem);
    if (own) count++;
  }
  return count;
}

/** The `fingerprint` is given with the file's last session. */
async function* pagesAfter(
  pass: ExportPass,
  { id, expectedSeq }: Omit<Addition, 'pages'>,
  fingerprint: string | null,
): AsyncGenerator<StoredEvent[]> {
  let page: StoredEvent[] = [];
  let length = 0;
  for await (const { event } of pass.events(id)) {
    if (event.seq <= expectedSeq) continue;
    if (page.length >= PAGE_EVENTS || length >= PAGE_LENGTH) {
      yield page;
      [page, length] = [[], 0];
    }
    page.push(event);
    length += event.payload.length;
  }
  if (fingerprint && pass.fingerprint() !== fingerprint)
    throw failure(`The file changed while it was being read. ${NOTHING}`);
  yield page;
}

/** A session of the file, and how many events it has there. */
type Offered = Held & { count: number };

/** Returns the number of events added. */
async function add(store: EventStore, tree: Offered[], file: ExportFile, checked: CheckedExport): Promise<number> {
  for (const id of checked.absent)
    if ((await store.sessions({ id })).length > 0)
      throw conflict(id, 'the file names it as a subagent without holding it');
  const plan: Omit<Addition, 'pages'>[] = [];
  let added = 0;
  await file.read(async (pass) => {
    for (const { id, epoch, count } of tree) {
      const [row] = await store.sessions({ id });
      const held = await countHeld(store, id, pass);
      // A subagent may be here already, since forks share them.
      if (id !== file.session && row && !row.imported && held < count)
        throw conflict(id, 'the file has events of it that did not happen here');
      plan.push({ id, epoch, expectedSeq: row?.lastSeq ?? 0 });
      added += count - held;
    }
    if (added === 0) throw refusal(`Session ${file.session} already exists, with every event of the file. ${NOTHING}`);
    for (const blob of checked.blobs) {
      await store.claimBlobs(file.session, [blob]);
      await store.putBlob(blob, pass.blob(blob));
    }
  });
  await file.read(async (pass) => {
    const [root, ...subagents] = plan.map((one) => ({
      ...one,
      pages: pagesAfter(pass, one, one === plan.at(-1) ? checked.fingerprint : null),
    }));
    if (root) await store.import(root, subagents);
  });
  return added;
}

/** Reads the file three times: to verify it, to store its blobs, and to store its events. */
export async function importSession(host: Host, name: string, caller: Caller): Promise<Results['import']> {
  const file = await openExport(name, caller, 3);
  const checked = await checkExport(file, null, caller.env);
  const { faults, head, subagents = [] } = checked.verification;
  const [fault] = faults;
  if (fault || head === null) {
    const event = fault?.seq ? ` (event ${fault.seq} of session ${file.session})` : '';
    throw failure(`${name}: ${fault?.message}${event}.\n${NOTHING} Export the session again.`);
  }
  if (checked.unlisted) throw refusal(`${name} ${checked.unlisted}.\n${NOTHING}`);
  const tree = [checked.verification, ...subagents].map(({ session_id: id, count }) => ({ id, count }));
  try {
    const added = await holdAll(host, tree, (held) => add(host.store, held, file, checked));
    return { session_id: file.session, added, head };
  } catch (error) {
    await host.store.dropUnusedBlobs(checked.blobs);
    throw error;
  }
}
