import { buffer } from 'node:stream/consumers';
import { failure, refusal } from '../../../shared/errors.ts';
import type { RunView, SearchHit } from '../../../shared/protocol/views.ts';
import { refuseFromTool } from '../../caller.ts';
import { sha256 } from '../../files/hash.ts';
import type { EventStore, RunRow } from '../../store/event-store.ts';
import { findRun, findSession, rootOf, subagentsOf } from '../../store/lookup.ts';
import type { Runtime } from '../sessions/sessions.ts';
import type { Handlers } from '../socket/dispatch.ts';

type Queries = 'runs' | 'run' | 'run.source' | 'request' | 'search' | 'seal' | 'verify' | 'replay' | 'export';

/** Where the session that began a run is deleted or on another machine, the run is found in a fork. */
const inItsHolder = ({ view, session }: RunRow): RunView => ({ ...view, session_id: session });

/** A fork that is not kept has the text that it copied in the index, and is left out. */
async function withRoots(store: EventStore, hits: SearchHit[]): Promise<SearchHit[]> {
  const [roots, hidden] = [new Map<string, string>(), new Set<string>()];
  for (const id of new Set(hits.map(({ session_id }) => session_id)))
    for (const row of await store.sessions({ id })) {
      if (row.ephemeral) hidden.add(id);
      if (row.owner !== null) roots.set(id, (await rootOf(store, row)).id);
    }
  return hits
    .filter(({ session_id }) => !hidden.has(session_id))
    .map((hit) => (roots.has(hit.session_id) ? { ...hit, root: roots.get(hit.session_id) } : hit));
}

/** The listings answer from projections. All that reads a whole log is loaded at first use. */
export function auditMethods(runtime: Runtime): Pick<Handlers, Queries | 'import' | 'redact' | 'delete'> {
  const { store } = runtime;
  return {
    async runs({ skill, session, since, stream }, caller) {
      const time = since === undefined ? undefined : new Date(since);
      if (time && Number.isNaN(time.getTime())) throw refusal(`"${since}" is not an ISO 8601 time.`);
      const named = session === undefined ? [] : [await findSession(store, session)];
      await runtime.sessions.recoverAll();
      const [id, ...subagents] = [...named, ...(await subagentsOf(store, named))].map((row) => row.id);
      const all: RunView[] = [];
      for await (const rows of store.runPages({ skill, session: id, subagents, since: time?.toISOString() })) {
        caller.signal.throwIfAborted();
        const runs = rows.map((row) => (id === undefined ? inItsHolder(row) : row.view));
        if (stream) await caller.send({ kind: 'runs', runs });
        else all.push(...runs);
      }
      return all;
    },
    async run({ run }) {
      await runtime.sessions.recoverAll();
      return inItsHolder(await findRun(store, run));
    },
    async 'run.source'({ run }) {
      const { blob, view } = await findRun(store, run);
      const bytes = await buffer(store.readBlob(blob));
      if (sha256(bytes) !== blob) throw failure('The log no longer gives the skill that ran. Run "annal verify".');
      return { base64: bytes.toString('base64'), redacted: blob !== view.skill_sha256 };
    },
    async search({ text }) {
      if (text === '') throw refusal('There is no text to search for.');
      return withRoots(store, await store.search(text));
    },
    async request({ session, number }, caller) {
      const { sendRequestBody } = await import('../../audit/request.ts');
      return sendRequestBody(store, (await findSession(store, session)).id, number, caller);
    },
    async seal() {
      return (await import('../../audit/seal.ts')).currentSeal(store);
    },
    async verify(params, caller) {
      const { verify } = await import('../../audit/verify/verify.ts');
      const results = await verify(store, params, caller);
      if (!params.files) return results;
      return (await import('../../audit/verify/outputs.ts')).withOutputs(runtime, results, caller);
    },
    async replay({ session, current_skills = false }, caller) {
      const { replay } = await import('../../audit/replay/replay.ts');
      return replay(runtime, await findSession(store, session), current_skills, caller);
    },
    async export({ session, format }, caller) {
      const { exportSession } = await import('../../audit/export/export.ts');
      return exportSession(store, await findSession(store, session), format, caller);
    },
    async import({ file }, caller) {
      const { importSession } = await import('../../audit/import.ts');
      return importSession(runtime, file, caller);
    },
    async redact({ session, text }, caller) {
      refuseFromTool(caller, 'redact');
      const { redact } = await import('../../audit/redact/redact.ts');
      return redact(runtime, await findSession(store, session), text, caller);
    },
    async delete({ session }, caller) {
      refuseFromTool(caller, 'delete');
      const { deleteSession } = await import('../../audit/delete.ts');
      const { leaveWorktree } = await import('../worktrees.ts');
      const row = await findSession(store, session);
      const deleted = await deleteSession(runtime, row, caller);
      await leaveWorktree(runtime, row, caller);
      return deleted;
    },
  };
}
