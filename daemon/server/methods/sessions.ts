import { refusal } from '../../../shared/errors.ts';
import type { ParamsOf } from '../../../shared/protocol/methods.ts';
import type { SessionState, StatusView } from '../../../shared/protocol/views.ts';
import type { Caller } from '../../caller.ts';
import { hasEnded } from '../../core/agents/state.ts';
import { conversationTokens, windowOf } from '../../core/context/size.ts';
import { latestRuns, openRuns } from '../../core/flow/state.ts';
import { awaitsLeaving } from '../../core/hooks/turn.ts';
import { hasModel } from '../../core/no-model.ts';
import type { Session } from '../../core/session.ts';
import { hasSteps } from '../../core/steps/state.ts';
import { isBusy, openQuestion } from '../../core/turn/state.ts';
import { modeOf } from '../../core/turn/turn.ts';
import { readEvents } from '../../store/event-store.ts';
import { findSession, refuseSubagent, rootOf } from '../../store/lookup.ts';
import { decodeEvent } from '../../store/stored-event.ts';
import { followSessions, listSessions } from '../finding/session-list.ts';
import { runViews } from '../prompts/turn-end.ts';
import { cancel } from '../sessions/cancel.ts';
import { Follower } from '../sessions/follower.ts';
import type { Runtime } from '../sessions/sessions.ts';
import type { Handlers } from '../socket/dispatch.ts';

function stateOf({ turns }: Session): SessionState {
  if (isBusy(turns)) return 'running';
  return openQuestion(turns) ? 'waiting' : 'idle';
}

async function status({ store, sessions }: Runtime, session: string): Promise<StatusView> {
  const row = await findSession(store, session);
  const { id, name, imported } = row;
  const state = await sessions.state(id);
  const { cwd, setup, spend } = state.workspace;
  return {
    id,
    name,
    ...(row.owner !== null && { root: (await rootOf(store, row)).id }),
    cwd,
    state: imported ? 'idle' : stateOf(state),
    last_seq: state.seq,
    question: imported ? null : (openQuestion(state.turns)?.asked ?? null),
    runs: await runViews(
      store,
      id,
      [...latestRuns(state.flow), ...openRuns(state.flow).filter(hasSteps)].map((run) => run.id),
    ),
    model: setup && hasModel(setup.model) ? setup.model.name : null,
    mode: setup && state.turns.turn ? modeOf(state.turns.turn, setup) : (setup?.settings.mode ?? 'default'),
    sandbox: Boolean(setup?.sandbox),
    awaits_leaving: !imported && awaitsLeaving(state),
    todos: state.workspace.todos,
    agents: state.agents
      .filter((one) => !hasEnded(one))
      .map(({ agent: id, type, description, standing }) => {
        return { id, type, description, state: 'question' in standing ? 'waiting' : 'running' };
      }),
    context:
      setup && hasModel(setup.model)
        ? {
            tokens: conversationTokens(state.contexts.main),
            window: windowOf(state.contexts, setup.model),
          }
        : null,
    usage: spend.usage,
    total_cost_usd: spend.cost_usd,
  };
}

async function log(runtime: Runtime, params: ParamsOf<'log'>, caller: Caller): Promise<null> {
  const { session, after = 0, until = Number.POSITIVE_INFINITY, follow } = params;
  if (follow && params.until !== undefined)
    throw refusal('a log that is followed has no end. Give "until" or "follow".');
  const { id, state } = await findSession(runtime.store, session);
  // Reading the state recovers a session whose daemon has died. A damaged one still shows the events that can be read.
  const turn = state === 'running' ? (await runtime.sessions.state(id).catch(() => null))?.turns.turn : null;
  if (!follow) {
    for await (const page of readEvents(runtime.store, id, after)) {
      const wanted = page.filter(({ seq }) => seq <= until);
      for (const stored of wanted) await caller.send({ kind: 'event', event: decodeEvent(stored) });
      if (caller.signal.aborted || wanted.length < page.length) break;
    }
    return null;
  }
  const streaming =
    turn?.request?.purpose === 'reply' && turn.request.request <= after ? turn.request.request : undefined;
  const follower = new Follower(runtime, id, { after, request: streaming });
  let live = false;
  try {
    for await (const item of follower.items(caller.signal)) {
      if (item.kind === 'caught_up') {
        live = true;
        if ((await runtime.store.sessions({ id })).length === 0) throw refusal(`session ${id} has been deleted.`);
      }
      if (item.kind === 'event' || (item.kind !== 'failed' && item.kind !== 'caught_up' && live))
        await caller.send(item);
    }
    return null;
  } finally {
    follower.close();
  }
}

export function sessionMethods(runtime: Runtime): Pick<Handlers, 'sessions' | 'status' | 'log' | 'cancel'> {
  return {
    async sessions({ follow }, caller) {
      await runtime.sessions.recoverAll();
      if (!follow) return listSessions(runtime.store);
      await followSessions(runtime, caller);
      return [];
    },
    status: ({ session }) => status(runtime, session),
    log: (params, caller) => log(runtime, params, caller),
    async cancel(params, caller) {
      const row = await findSession(runtime.store, params.session);
      await refuseSubagent(runtime.store, row, 'be cancelled');
      const { id, imported } = row;
      const cancelled = await runtime.commands.once(params.command, {
        first: async () => !imported && cancel(runtime, id, params, caller),
        isSame: ({ session, event }) =>
          session === id && event.type === 'cancel.requested' && [undefined, event.data.prompt].includes(params.prompt),
        again: () => true,
      });
      return { cancelled };
    },
  };
}
