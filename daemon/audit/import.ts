import { failure, refusal } from '../../shared/errors.ts';
import type { Results } from '../../shared/protocol/methods.ts';
import type { Caller } from '../caller.ts';
import { type EventStore, readEvents } from '../store/event-store.ts';
import type { StoredEvent } from '../store/stored-event.ts';
import type { ExportPass } from './export/export-file.ts';
import { type ExportFile, openExport } from './export/export-file.ts';
import type { Host } from './host.ts';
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

/** Returns how many of the file's events the store has, and refuses a file that does more than add to them. */
async function countHeld(store: EventStore, session: string, pass: ExportPass): Promise<number> {
  const held = eventsOf(store, session);
  let count = 0;
  let extended = false;
  for await (const { event } of pass.events()) {
    const own = extended ? undefined : (await held.next()).value;
    const problem = own && mismatch(own, event);
    if (problem) {
      const wayOut = 'Import into another ANNAL_HOME, or delete the session first.';
      throw refusal(`Session ${session} already exists, and ${problem}. ${NOTHING}\n${wayOut}`);
    }
    if (own) count++;
    else extended = true;
  }
  if (!extended) throw refusal(`Session ${session} already exists, with every event of the file. ${NOTHING}`);
  return count;
}

async function* pagesAfter(pass: ExportPass, held: number, fingerprint: string): AsyncGenerator<StoredEvent[]> {
  let page: StoredEvent[] = [];
  let length = 0;
  for await (const { event } of pass.events()) {
    if (event.seq <= held) continue;
    if (page.length >= PAGE_EVENTS || length >= PAGE_LENGTH) {
      yield page;
      [page, length] = [[], 0];
    }
    page.push(event);
    length += event.payload.length;
  }
  if (pass.fingerprint() !== fingerprint) throw failure(`The file changed while it was being read. ${NOTHING}`);
  yield page;
}

/** Returns the number of events added. */
async function add(store: EventStore, epoch: number, file: ExportFile, checked: CheckedExport): Promise<number> {
  const held = await file.read(async (pass) => {
    const count = await countHeld(store, file.session, pass);
    for (const blob of checked.blobs) {
      await store.claimBlob(file.session, blob);
      await store.putBlob(blob, pass.blob(blob));
    }
    return count;
  });
  await file.read((pass) => store.import(file.session, held, epoch, pagesAfter(pass, held, checked.fingerprint)));
  return checked.verification.count - held;
}

/** Reads the file three times: to verify it, to store its blobs, and to store its events. */
export async function importSession(host: Host, name: string, caller: Caller): Promise<Results['import']> {
  const file = await openExport(name, caller, 3);
  const checked = await checkExport(file, null, caller.env);
  const { faults, head } = checked.verification;
  const [fault] = faults;
  if (fault || head === null) {
    const event = fault?.seq ? ` (event ${fault.seq} of session ${file.session})` : '';
    throw failure(`${name}: ${fault?.message}${event}.\n${NOTHING} Export the session again.`);
  }
  try {
    const added = await host.sessions.exclusive(file.session, (epoch) => add(host.store, epoch, file, checked));
    return { session_id: file.session, added, head };
  } catch (error) {
    await host.store.dropUnusedBlobs(checked.blobs);
    throw error;
  }
}
