import { type Event, isSideRequest } from '../../shared/events/index.ts';
import type { Setup } from '../../shared/events/session.ts';
import { evolveAgents, type Subagent } from './agents/state.ts';
import { type Checkpoints, evolveCheckpoints, NO_CHECKPOINTS } from './checkpoints.ts';
import { type Contexts, currentConversation, evolveContexts, NO_CONTEXTS } from './context/state.ts';
import { evolveFlow, type FlowState, NO_FLOW } from './flow/state.ts';
import { evolveHooks, type Hooks, NO_HOOKS } from './hooks/state.ts';
import { evolveJobs, type Job } from './jobs.ts';
import { evolveTurns, NO_TURNS, type Turns, withSideSpend } from './turn/state.ts';
import { modeOf, type Turn } from './turn/turn.ts';
import { EMPTY_WORKSPACE, evolveWorkspace, type Workspace } from './workspace.ts';

/** All that is known of a session. It comes only from folding events, and is plain JSON so that it can be cached. */
export type Session = {
  id: string;
  seq: number;
  workspace: Workspace;
  turns: Turns;
  flow: FlowState;
  contexts: Contexts;
  jobs: Job[];
  agents: Subagent[];
  hooks: Hooks;
  checkpoints: Checkpoints;
};

export function initialSession(id: string): Session {
  return {
    id,
    seq: 0,
    workspace: EMPTY_WORKSPACE,
    turns: NO_TURNS,
    flow: NO_FLOW,
    contexts: NO_CONTEXTS,
    jobs: [],
    agents: [],
    hooks: NO_HOOKS,
    checkpoints: NO_CHECKPOINTS,
  };
}

export function evolve(state: Session, event: Event): Session {
  const workspace = evolveWorkspace(state.workspace, event);
  if (isSideRequest(event)) return { ...state, seq: event.seq, workspace, turns: withSideSpend(state.turns, event) };
  const turns = evolveTurns(state.turns, event, workspace.setup);
  // `turn.ended` still belongs to the turn that it ends.
  const turn = event.type === 'turn.ended' ? state.turns.turn : turns.turn;
  const flow = evolveFlow(state.flow, event, turn);
  const { setup } = workspace;
  const mode = turn && setup ? modeOf(turn, setup) : 'default';
  return {
    id: event.type === 'session.forked' ? event.data.id : state.id,
    seq: event.seq,
    workspace,
    turns,
    flow,
    jobs: evolveJobs(state.jobs, event),
    checkpoints: evolveCheckpoints(state.checkpoints, event),
    hooks: evolveHooks(state.hooks, event, state.turns),
    agents: evolveAgents(state.agents, event, turn, currentConversation(state.contexts).run),
    contexts: evolveContexts(state.contexts, event, { turn: turn?.id ?? 0, setup, mode, runs: flow.runs }),
  };
}

export function turnOf(state: Session): Turn {
  if (!state.turns.turn) throw new Error(`session ${state.id} has no turn at event ${state.seq}`);
  return state.turns.turn;
}

export function setupOf(state: Session): Setup {
  if (!state.workspace.setup) throw new Error(`session ${state.id} has no set-up at event ${state.seq}`);
  return state.workspace.setup;
}
