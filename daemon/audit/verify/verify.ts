import { failure, refusal } from '../../../shared/errors.ts';
import { SessionId, Sha256 } from '../../../shared/events/values.ts';
import type { ParamsOf } from '../../../shared/protocol/methods.ts';
import type { Verification } from '../../../shared/protocol/views.ts';
import type { Caller } from '../../caller.ts';
import type { EventStore } from '../../store/event-store.ts';
import { findSession } from '../../store/lookup.ts';
import { openExport } from '../export/export-file.ts';
import { Progress } from '../sending.ts';
import type { Anchor } from './chain-check.ts';
import { checkExport } from './exported-log.ts';
import { StoredLogCheck } from './stored-log.ts';

/** Sessions, each with the last `seq` that the list of sessions gives it. */
type Listed = Map<string, number>;

function anchorOf({ head, allow_redacted = false }: ParamsOf<'verify'>): Anchor | null {
  if (head === undefined) return null;
  const hash = head.trim().toLowerCase();
  if (Sha256.safeParse(hash).success) return { hash, allowRedacted: allow_redacted };
  throw refusal('--head takes a whole hash of 64 hex digits, as "annal verify" prints it.');
}

async function everySession(store: EventStore): Promise<Listed> {
  const listed: Listed = new Map((await store.sessions()).map((row) => [row.id, row.lastSeq]));
  for (const id of await store.sessionIds()) if (!listed.has(id)) listed.set(id, 0);
  return listed;
}

/** A whole id finds a session even if it has been struck off the list. */
async function oneSession(store: EventStore, text: string): Promise<Listed> {
  const unlisted = SessionId.safeParse(text).success && (await store.sessions({ id: text })).length === 0;
  if (unlisted && (await store.read(text, 0)).length > 0) return new Map([[text, 0]]);
  const { id, lastSeq } = await findSession(store, text);
  return new Map([[id, lastSeq]]);
}

async function verifyStored(
  store: EventStore,
  listed: Listed,
  anchor: Anchor | null,
  caller: Caller,
): Promise<Verification[]> {
  if (anchor && listed.size === 0) throw failure(`No chain holds ${anchor.hash}: there are no sessions.`);
  const total = [...listed.values()].reduce((sum, count) => sum + count, 0);
  const log = new StoredLogCheck(store, new Progress(caller, total), caller.env);
  const results: Verification[] = [];
  let anchored = false;
  for (const [session, lastSeq] of listed) {
    const check = await log.check(session, lastSeq, anchor);
    anchored ||= check.holdsAnchor;
    results.push(check.finish());
  }
  return anchored ? results.map(withoutAnchorFault) : results;
}

/** A head that one session holds says nothing against the others. In a stored log, only that fault has no `seq`. */
function withoutAnchorFault(result: Verification): Verification {
  const faults = result.faults.filter(({ seq }) => seq !== null);
  return { ...result, ok: faults.length === 0, faults };
}

export async function verify(store: EventStore, params: ParamsOf<'verify'>, caller: Caller): Promise<Verification[]> {
  const { session, file } = params;
  const anchor = anchorOf(params);
  if (file === undefined) {
    const listed = session === undefined ? await everySession(store) : await oneSession(store, session);
    return verifyStored(store, listed, anchor, caller);
  }
  if (session !== undefined) throw refusal('An export holds one session. Name the session or the file, not both.');
  return [(await checkExport(await openExport(file, caller, 1), anchor, caller.env)).verification];
}
