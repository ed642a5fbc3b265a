import { refusal } from '../../../shared/errors.ts';
import type { Fact } from '../../../shared/events/index.ts';
import { type FlowState, openRuns, stateHolder } from '../../core/flow/state.ts';
import type { Session } from '../../core/session.ts';
import { maskerFor } from '../../files/mask.ts';
import { findSession } from '../lookup.ts';
import type { Caller, Handlers } from '../method.ts';
import type { Runtime } from '../runtime.ts';

type Holder = FlowState['saved'][number];
type Address = { session: string; skill?: string | undefined };

function holderOf({ id, flow }: Session, skill: string | undefined): Holder {
  const holder = stateHolder(flow, skill);
  if (holder) return holder;
  throw refusal(
    `${skill === undefined ? 'no skill has' : `/${skill} has not`} run in session ${id}, so there is no state. State belongs to a skill's run.`,
  );
}

function saved({ run, skill }: Holder, values: Record<string, unknown> | null): Fact {
  return { type: 'state.saved', actor: 'tool', data: { run, skill, cleared: values === null, values: values ?? {} } };
}

/** `annal state`, for a skill's scripts. They run inside a turn, so none of this waits for one. */
export function stateMethods({
  store,
  sessions,
}: Runtime): Pick<Handlers, 'state.get' | 'state.set' | 'state.clear' | 'state.fail'> {
  async function change(
    params: Address & { command: string },
    caller: Caller,
    make: (holder: Holder, state: Session) => Fact,
  ): Promise<null> {
    const { id, imported } = await findSession(store, params.session);
    if (imported) throw refusal(`session ${id} was imported and has not been resumed. Send it a prompt first.`);
    if (await store.findCommand(params.command)) return null;
    const input = (state: Session): Fact => maskerFor(caller.env).json(make(holderOf(state, params.skill), state));
    await sessions.interject(id, params.command, input, async () => caller.signal.throwIfAborted());
    return null;
  }

  return {
    'state.get': async ({ session, skill }) =>
      holderOf(await sessions.state((await findSession(store, session)).id), skill).state,

    'state.set': (params, caller) =>
      change(params, caller, (holder) => {
        if (!params.key || params.key === '__proto__')
          throw refusal(`"${params.key}" cannot be a key. Choose another.`);
        return saved(holder, { [params.key]: params.value ?? null });
      }),

    'state.clear': (params, caller) => change(params, caller, (holder) => saved(holder, null)),

    'state.fail': (params, caller) =>
      change(params, caller, ({ run, skill }, state) => {
        if (!openRuns(state.flow).some(({ id }) => id === run))
          throw refusal(`the last run of /${skill} has ended already.`);
        return { type: 'failure.reported', actor: 'tool', data: { run, reason: params.reason } };
      }),
  };
}
