import { setImmediate } from 'node:timers/promises';
import { failure } from '../../../shared/errors.ts';
import type { ParamsOf } from '../../../shared/protocol/methods.ts';
import type { Caller } from '../../caller.ts';
import type { EventStore, SessionRow } from '../../store/event-store.ts';
import { NO_PREVIOUS, type StoredEvent } from '../../store/stored-event.ts';
import { markdownOf } from '../report/markdown.ts';
import { pageOf } from '../report/page.ts';
import { reportOn } from '../report/report.ts';
import { Progress, sendText } from '../sending.ts';
import { eventsInTree, subagentsAt } from '../tree.ts';
import { collectBlobs } from '../verify/stored-log.ts';
import { FORMAT, FORMAT_VERSION, type Header, type Line, OMITTED } from './format.ts';

const lineOf = (value: Header | Line): string => `${JSON.stringify(value)}\n`;

/** Names each field, so that the bytes do not depend on the order in which an engine returns its columns. */
function eventLine(event: StoredEvent, subagent: string | null): string {
  const { seq, origin, type, version, time, actor, command, salt, payload, digest, hash } = event;
  const fields = { seq, origin, type, version, time, actor, command, salt, payload, digest, hash };
  return lineOf(subagent ? { kind: 'subagent', session: subagent, ...fields } : { kind: 'event', ...fields });
}

async function* blobLines(store: EventStore, sha256: string): AsyncGenerator<string> {
  if (!(await store.hasBlob(sha256))) throw failure(`Blob ${sha256} is missing from the log. Run "annal verify".`);
  let base64: string | null = null;
  for await (const piece of store.readBlob(sha256)) {
    if (base64 !== null) yield lineOf({ kind: 'blob', sha256, base64, last: false });
    base64 = piece.toString('base64');
  }
  yield lineOf({ kind: 'blob', sha256, base64: base64 ?? '', last: true });
}

async function exportJsonLines(store: EventStore, session: SessionRow, caller: Caller): Promise<void> {
  await caller.send({ kind: 'notice', text: `The export holds the log and its blobs. It leaves out ${OMITTED}.` });
  await sendText(caller, lineOf({ format: FORMAT, version: FORMAT_VERSION, session: session.id, omits: OMITTED }));
  const blobs = new Map<string, number>();
  const progress = new Progress(caller, await eventsInTree(store, session));
  // It grows by what has been written, so that a subagent that starts meanwhile is never in the file unnamed.
  const tree = new Set([session.id]);
  let [count, head, subagent_events] = [0, NO_PREVIOUS, 0];
  for (const id of tree) {
    const subagent = id === session.id ? null : id;
    for await (const page of progress.read(store, id)) {
      for (const event of page) collectBlobs(blobs, event);
      for (const { id } of (await subagentsAt(store, page)).values()) tree.add(id);
      if (subagent) subagent_events += page.length;
      else [count, head] = [count + page.length, page.at(-1)?.hash ?? head];
      await sendText(caller, page.map((event) => eventLine(event, subagent)).join(''));
    }
  }
  for (const blob of blobs.keys()) for await (const line of blobLines(store, blob)) await sendText(caller, line);
  await sendText(caller, lineOf({ kind: 'end', count, head, ...(subagent_events > 0 && { subagent_events }) }));
}

const DOCUMENTS = { md: markdownOf, html: pageOf };

export async function exportSession(
  store: EventStore,
  session: SessionRow,
  format: ParamsOf<'export'>['format'],
  caller: Caller,
): Promise<null> {
  if (format === 'jsonl') {
    await exportJsonLines(store, session, caller);
    return null;
  }
  const report = await reportOn(store, session, caller);
  if (!report.verification.ok) await caller.send({ kind: 'notice', text: `${report.verdict}. The document says so.` });
  for await (const text of DOCUMENTS[format](report)) {
    await sendText(caller, text);
    await setImmediate();
  }
  return null;
}
