import { failure, refusal } from '../../../shared/errors.ts';
import { SessionId, Sha256 } from '../../../shared/events/values.ts';
import type { ParamsOf } from '../../../shared/protocol/methods.ts';
import type { Verification } from '../../../shared/protocol/views.ts';
import type { Caller } from '../../caller.ts';
import type { EventStore } from '../../store/event-store.ts';
import { findSession } from '../../store/lookup.ts';
import { openExport } from '../export/export-file.ts';
import { Progress } from '../sending.ts';
import { eventsIn, eventsInTree } from '../tree.ts';
import { checkExport } from './exported-log.ts';
import { SealCheck } from './seal-check.ts';
import { StoredLogCheck } from './stored-log.ts';
import type { Anchor, Sealed } from './ties.ts';

/** The sessions to check, and about how many events they have. */
type Listed = { ids: string[]; total: number };

function anchorOf({ head, allow_redacted = false }: ParamsOf<'verify'>): Anchor | null {
  if (head === undefined) return null;
  const hash = head.trim().toLowerCase();
  if (Sha256.safeParse(hash).success) return { hash, allowRedacted: allow_redacted };
  throw refusal('--head takes a whole hash of 64 hex digits, as "annal verify" prints it.');
}

/** Subagents come last, by when each has been checked with its root. */
async function everySession(store: EventStore): Promise<Listed> {
  const rows = await store.sessions();
  const subagents = new Set(rows.flatMap(({ id, owner }) => (owner === null ? [] : id)));
  const all = new Set([...rows.map(({ id }) => id), ...(await store.sessionIds())]);
  return { ids: [...[...all].filter((id) => !subagents.has(id)), ...subagents], total: eventsIn(rows) };
}

/** A whole id finds a session even if it has been struck off the list. */
async function oneSession(store: EventStore, text: string): Promise<Listed> {
  const unlisted = SessionId.safeParse(text).success && (await store.sessions({ id: text })).length === 0;
  if (unlisted && (await store.read(text, 0)).length > 0) return { ids: [text], total: 0 };
  const row = await findSession(store, text);
  return { ids: [row.id], total: await eventsInTree(store, row) };
}

async function verifyStored(
  store: EventStore,
  { ids, total }: Listed,
  anchor: Anchor | null,
  caller: Caller,
  sealed?: Sealed,
): Promise<Verification[]> {
  if (anchor && ids.length === 0) throw failure(`No chain holds ${anchor.hash}: there are no sessions.`);
  const log = new StoredLogCheck(store, new Progress(caller, total), caller.env);
  const results: Verification[] = [];
  const covered = new Set<string>();
  let anchored = false;
  for (const session of ids) {
    if (covered.has(session)) continue;
    const tree = await log.check(session, anchor, sealed);
    anchored ||= tree.root.holdsAnchor;
    const result = tree.finish();
    for (const { session_id } of result.subagents ?? []) covered.add(session_id);
    results.push(result);
  }
  return anchor && anchored ? results.map(withoutAnchorFault) : results;
}

/** A head that one session holds says nothing against the others. In a stored log, only that fault has no `seq`. */
function withoutAnchorFault(result: Verification): Verification {
  const faults = result.faults.filter(({ seq }) => seq !== null);
  return { ...result, ok: faults.length === 0, faults };
}

async function verifySealed(
  store: EventStore,
  seal: SealCheck,
  { session, allow_deleted = false }: ParamsOf<'verify'>,
  caller: Caller,
): Promise<Verification[]> {
  const absent = await seal.findGone(store, allow_deleted);
  const named = (text: string): Promise<Listed> =>
    oneSession(store, text).catch((error: unknown) => {
      const ids = [...absent].filter((id) => text !== '' && id.startsWith(text.toLowerCase()));
      if (ids.length !== 1) throw error;
      return { ids, total: 0 };
    });
  const { ids, total } = session === undefined ? await everySession(store) : await named(session);
  const present = { ids: ids.filter((id) => !absent.has(id)), total };
  const results = await verifyStored(store, present, null, caller, seal.anchors);
  const gone = [...seal.gone.values()].filter(({ session_id }) => session === undefined || ids.includes(session_id));
  return [...results.map((result) => seal.judge(result, session !== undefined)), ...gone];
}

export async function verify(store: EventStore, params: ParamsOf<'verify'>, caller: Caller): Promise<Verification[]> {
  const { session, file } = params;
  const anchor = anchorOf(params);
  const seal = params.seal && new SealCheck(params.seal, params.allow_redacted ?? false);
  if (seal && anchor) throw refusal('A seal gives each session its head. Leave out --head, or --seal.');
  if (file === undefined) {
    if (seal) return verifySealed(store, seal, params, caller);
    const listed = session === undefined ? await everySession(store) : await oneSession(store, session);
    return verifyStored(store, listed, anchor, caller);
  }
  if (session !== undefined) throw refusal('An export holds one session. Name the session or the file, not both.');
  if (params.files) throw refusal('An export holds no outputs. Leave out --files, or import it first.');
  const { verification } = await checkExport(await openExport(file, caller, 1), anchor, caller.env, seal?.anchors);
  return [seal ? seal.judge(verification, true) : verification];
}
