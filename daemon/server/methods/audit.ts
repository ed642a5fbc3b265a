import { refuseFromTool } from '../../caller.ts';
import { findRun, findSession, inItsHolder } from '../../store/lookup.ts';
import type { Runtime } from '../sessions/sessions.ts';
import type { Handlers } from '../socket/dispatch.ts';

type Queries = 'run' | 'run.log' | 'run.source' | 'request' | 'seal' | 'verify' | 'replay' | 'export';

/** All that reads a whole log is loaded at first use. */
export function auditMethods(runtime: Runtime): Pick<Handlers, Queries | 'import' | 'redact' | 'delete'> {
  const { store } = runtime;
  return {
    async run({ run }) {
      await runtime.sessions.recoverAll();
      return inItsHolder(await findRun(store, run));
    },
    async 'run.log'({ run }, caller) {
      const { sendRunLog } = await import('../../audit/run-log.ts');
      return sendRunLog(store, await findRun(store, run), caller);
    },
    async 'run.source'({ run, file }, caller) {
      const { runSource } = await import('../../audit/run-files.ts');
      return runSource(store, await findRun(store, run), file, (text) => caller.send({ kind: 'notice', text }));
    },
    async request({ session, ...which }, caller) {
      const { sendRequestBody } = await import('../../audit/request.ts');
      return sendRequestBody(store, (await findSession(store, session)).id, which, caller);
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
