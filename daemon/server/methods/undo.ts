import { refusal } from '../../../shared/errors.ts';
import type { ParamsOf, Results } from '../../../shared/protocol/methods.ts';
import { type Caller, personOf, refuseFromTool } from '../../caller.ts';
import { liveAgents } from '../../core/agents/next.ts';
import { policyOf } from '../../core/calls/policy.ts';
import { isReadDenied } from '../../core/permissions/judge.ts';
import type { Session } from '../../core/session.ts';
import { isBusy } from '../../core/turn/state.ts';
import { projectRoot } from '../../project/root.ts';
import { findSession, subagentsOf } from '../../store/lookup.ts';
import { maskerIn } from '../secrets.ts';
import type { Driver } from '../sessions/driver.ts';
import type { Runtime } from '../sessions/sessions.ts';
import type { Handlers } from '../socket/dispatch.ts';

const loaded = () => import('../../checkpoints/undo.ts');

function refuseAtWork(state: Session): void {
  const { id, turns } = state;
  if (isBusy(turns) || liveAgents(state).some(({ standing }) => standing.status === 'running'))
    throw refusal(`session ${id} is running a turn. Wait for it, or stop it with "annal cancel ${id}".`);
  if (state.checkpoints.open)
    throw refusal(`a subagent of session ${id} is in the middle of its changes. Answer its question, or cancel it.`);
}

/** Between turns, only the rules of the settings are left. */
function deniesReading(state: Session): (path: string) => boolean {
  const { setup } = state.workspace;
  if (!setup) return () => false;
  const { cwd, folders, settings } = setup;
  const policy = state.turns.turn ? policyOf(state) : { cwd, home: folders.home, deny: settings.deny, everyRoad: true };
  return (path) => isReadDenied(path, policy);
}

export function undoMethods(runtime: Runtime): Pick<Handlers, 'diff' | 'undo' | 'redo'> {
  const { store, sessions, commands } = runtime;

  /** A tool does not say which subagent it belongs to, so it is held to the rules of all that are at work. */
  async function hiddenFrom({ env }: Caller, shown: Session): Promise<(path: string) => boolean> {
    if (!env.ANNAL_SESSION) return () => false;
    const own = await store.sessions({ id: env.ANNAL_SESSION });
    const rows = [...own, ...(await subagentsOf(store, own)).filter(({ state }) => state === 'running')];
    const tests = [shown, ...(await Promise.all(rows.map(({ id }) => sessions.state(id))))].map(deniesReading);
    return (path) => tests.some((denies) => denies(path));
  }

  async function restore(how: 'undo' | 'redo', params: ParamsOf<'undo'>, caller: Caller): Promise<Results['undo']> {
    refuseFromTool(caller, how);
    const { command, force = false } = params;
    const session = await findSession(store, params.session);
    const { id } = session;
    const { undo, redo, refuseForeign } = await loaded();
    await refuseForeign(store, session);
    const refuseIfBusy = async (): Promise<void> => {
      caller.signal.throwIfAborted();
      refuseAtWork(await sessions.state(id));
    };
    // Under the lease, so that no turn begins meanwhile.
    const work = async (driver: Driver) => {
      refuseAtWork(driver.journal.state);
      const done = await (how === 'undo' ? undo(runtime, session, params, force) : redo(runtime, session, force));
      if (!done) return null;
      driver.record(
        { type: 'files.restored', actor: 'user', data: { ...personOf(caller), ...done.restored } },
        command,
      );
      await driver.journal.commit();
      return done;
    };
    const first = async (): Promise<Results['undo']> => {
      await refuseIfBusy();
      const { restored, leftOut = [] } = (await sessions.write(id, work, refuseIfBusy)) ?? {};
      if (restored && restored.root !== projectRoot(caller.cwd))
        await caller.send({ kind: 'notice', text: `These files are in ${restored.root}.` });
      return { files: restored?.files ?? [], left_out: leftOut };
    };
    return commands.once(command, {
      first,
      isSame: ({ session, event }) => session === id && event.type === 'files.restored' && event.data.how === how,
      again: ({ event }) => ({ files: event.type === 'files.restored' ? event.data.files : [], left_out: [] }),
    });
  }

  return {
    async diff(params, caller) {
      const session = await findSession(store, params.session);
      const { diff, refuseForeign } = await loaded();
      await refuseForeign(store, session);
      const state = await sessions.state(session.id);
      const masker = maskerIn(state, caller.env);
      const masking = masker.stream();
      const send = async (text: string): Promise<void> => {
        caller.signal.throwIfAborted();
        if (text) await caller.send({ kind: 'text', text });
      };
      const result = await diff(runtime, session, params, await hiddenFrom(caller, state), (text) =>
        send(masking.push(text)),
      );
      await send(masking.end());
      return masker.json(result);
    },
    undo: (params, caller) => restore('undo', params, caller),
    redo: (params, caller) => restore('redo', params, caller),
  };
}
