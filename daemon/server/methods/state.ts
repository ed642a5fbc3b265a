import { isDeepStrictEqual } from 'node:util';
import { refusal } from '../../../shared/errors.ts';
import type { Fact } from '../../../shared/events/index.ts';
import type { Caller } from '../../caller.ts';
import { type FlowState, openRuns, stateHolder } from '../../core/flow/state.ts';
import type { Session } from '../../core/session.ts';
import { findSession } from '../../store/lookup.ts';
import { maskerIn } from '../secrets.ts';
import type { Runtime } from '../sessions/sessions.ts';
import type { Handlers } from '../socket/dispatch.ts';

type Holder = FlowState['saved'][number];
type Address = { command: string; session: string; skill?: string | undefined };
/** What a script asks for, whichever run it turns out to be about. */
type Change = { cleared: boolean; values: Record<string, unknown> } | { reason: string };

function holderOf({ id, flow }: Session, skill: string | undefined): Holder {
  const holder = stateHolder(flow, skill);
  if (holder) return holder;
  throw refusal(
    `${skill === undefined ? 'no skill has' : `/${skill} has not`} run in session ${id}, so there is no state. State belongs to a skill's run.`,
  );
}

function inputFor(change: Change, state: Session, named: string | undefined): Fact {
  const { run, skill } = holderOf(state, named);
  if ('values' in change) return { type: 'state.saved', actor: 'tool', data: { run, skill, ...change } };
  if (!openRuns(state.flow).some(({ id }) => id === run)) throw refusal(`the last run of /${skill} has ended already.`);
  return { type: 'failure.reported', actor: 'tool', data: { run, ...change } };
}

/** `annal state`, for a skill's scripts. They run inside a turn, so none of this waits for one. */
export function stateMethods({
  store,
  sessions,
  commands,
  mcp,
}: Runtime): Pick<Handlers, 'state.get' | 'state.set' | 'state.clear' | 'state.fail'> {
  async function record({ command, session, skill }: Address, caller: Caller, asked: Change): Promise<null> {
    const { id, imported } = await findSession(store, session);
    if (imported) throw refusal(`session ${id} was imported and has not been resumed. Send it a prompt first.`);
    const masker = maskerIn(await sessions.state(id), caller.env);
    masker.learn(mcp.held(id)?.credentials ?? []);
    const change = masker.json(asked);
    const onWait = async (): Promise<void> => caller.signal.throwIfAborted();
    await commands.once(command, {
      first: () => sessions.interject(id, command, (state) => inputFor(change, state, skill), onWait),
      async isSame({ session: holder, event: { data } }) {
        if (holder !== id || !('run' in data) || !data.run) return false;
        const [row] = await store.runs({ session: id, ids: [data.run] });
        const expected = { run: data.run, ...('values' in change && { skill: row?.view.skill }), ...change };
        return isDeepStrictEqual(data, expected) && [undefined, row?.view.skill].includes(skill?.replace(/^\//, ''));
      },
      again: () => true,
    });
    return null;
  }

  return {
    'state.get': async ({ session, skill }) =>
      holderOf(await sessions.state((await findSession(store, session)).id), skill).state,

    async 'state.set'({ key, value = null, ...address }, caller) {
      if (!key || key === '__proto__') throw refusal(`"${key}" cannot be a key. Choose another.`);
      return record(address, caller, { cleared: false, values: { [key]: value } });
    },
    'state.clear': (address, caller) => record(address, caller, { cleared: true, values: {} }),
    'state.fail': ({ reason, ...address }, caller) => record(address, caller, { reason }),
  };
}
