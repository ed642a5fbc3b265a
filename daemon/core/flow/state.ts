import type { Event } from '../../../shared/events/index.ts';
import type { Given } from '../../../shared/events/run.ts';
import type { Skill } from '../../../shared/events/skill.ts';
import type { Attachment } from '../../../shared/events/turn.ts';
import type { JsonObject } from '../../../shared/events/values.ts';
import { hasSteps, isResting } from '../steps/state.ts';
import type { Turn } from '../turn/turn.ts';
import { evolveHistory, type History, NO_HISTORY } from './history.ts';
import { evolveRun, isGated, type Run, startedRun } from './run.ts';

export const RESUMABLE_RUNS = 10;

export type FlowState = {
  /** Open runs, those of the latest invocation, those that the current turn ended, and the last that could be resumed. */
  runs: Run[];
  /** Skills read from disk for the decision at hand. */
  loaded: Skill[];
  /** Each skill's saved state, and its latest run. The most recent skill is last. */
  saved: { skill: string; run: string; state: JsonObject }[];
  /** Attachments that wait for the open flow to execute. */
  held: Attachment[];
  /** The budget of the last turn that gave the open flow one. Answers with none of their own keep to it. */
  budget: number | null;
  history: History;
  /** The last turn to end; null where nothing before it may be started over. */
  lastTurn: number | null;
};

export const NO_FLOW: FlowState = {
  runs: [],
  loaded: [],
  saved: [],
  held: [],
  budget: null,
  history: NO_HISTORY,
  lastTurn: null,
};

export const openRuns = (flow: FlowState): Run[] => flow.runs.filter((run) => run.endedIn === null);
/** The open group: flows that are not confirmed yet, and the plain skills stacked with them. */
export const gatedRuns = (flow: FlowState): Run[] => flow.runs.filter(isGated);
export const waitingFlows = (flow: FlowState): Run[] => gatedRuns(flow).filter((run) => run.skill.flow);
export const restingRuns = (flow: FlowState): Run[] => flow.runs.filter(isResting);
export const latestRuns = ({ runs }: FlowState): Run[] =>
  runs.filter((run) => run.invocation === runs.at(-1)?.invocation);

export function runsOfTurn(flow: FlowState, turn: number): Run[] {
  return flow.runs.filter((run) => run.startedIn === turn || run.endedIn === turn || run.stage === 'executing');
}

/** What "start over" acts on: an open flow before any skill that it loaded, else the last turn's invocation. */
export function restartableRuns(flow: FlowState): Run[] {
  const live = flow.runs.filter((run) => run.endedIn === null || run.endedIn === flow.lastTurn);
  const open = live.filter((run) => run.endedIn === null);
  const among = open.length > 0 ? open : live;
  const chosen =
    among.findLast((run) => run.skill.flow) ?? among.findLast((run) => run.invokedBy === 'user') ?? among.at(-1);
  return flow.runs.filter((run) => run.invocation === chosen?.invocation);
}

export const loadedSkill = (flow: FlowState, name: string): Skill | undefined =>
  flow.loaded.findLast((skill) => skill.name === name);

/** The latest run, or the named skill's. */
export function stateHolder(flow: FlowState, skill?: string): FlowState['saved'][number] | undefined {
  return skill === undefined ? flow.saved.at(-1) : flow.saved.find((saved) => saved.skill === skill.replace(/^\//, ''));
}

export const savedState = (flow: FlowState, skill: string): JsonObject => stateHolder(flow, skill)?.state ?? {};

/** What the turn has given the run in words. Uploads are left out, since each resolution assigns them anew. */
export function statedInTurn(flow: FlowState, run: Run, turn: number): Given[] {
  return flow.history.values
    .filter((value) => value.run === run.id && value.turn === turn && value.given.via !== 'upload')
    .map(({ given }) => given);
}

function started(flow: FlowState, event: Event<'run.started'>, turn: Turn): FlowState {
  const { data } = event;
  const skill = loadedSkill(flow, data.skill) ?? flow.runs.findLast((run) => run.skill.name === data.skill)?.skill;
  if (!skill) return flow;
  const goesOn = turn.prompt.arguments === null && data.invoked_by === 'user';
  const others = flow.saved.filter((saved) => saved.skill !== data.skill);
  return {
    ...flow,
    runs: [...flow.runs, startedRun(event, skill, turn)],
    saved: [...others, { skill: data.skill, run: data.run, state: data.state }],
    held: goesOn ? flow.held : [],
    budget: turn.prompt.arguments === null ? flow.budget : null,
  };
}

function ended(flow: FlowState, turn: Turn): FlowState {
  const unsent = turn.attachmentsSent ? [] : turn.prompt.attachments;
  const failed = flow.runs.filter((run) => run.stage === 'failed' && hasSteps(run) && !run.inherited);
  const kept = [...latestRuns(flow), ...failed.slice(-RESUMABLE_RUNS)];
  const waiting = [...gatedRuns(flow), ...restingRuns(flow)];
  return {
    ...flow,
    runs: flow.runs.filter((run) => run.endedIn === null || run.endedIn === turn.id || kept.includes(run)),
    held: waiting.some((run) => !run.expanded) ? [...flow.held, ...unsent] : [],
    budget: waiting.length > 0 ? (turn.budget ?? flow.budget) : null,
    lastTurn: turn.id,
  };
}

/** It becomes the latest, as if it had just started. */
function resumed(flow: FlowState, id: string): FlowState {
  const skill = flow.runs.find((run) => run.id === id)?.skill.name ?? '';
  return {
    ...flow,
    runs: flow.runs.toSorted((a, b) => Number(a.id === id) - Number(b.id === id)),
    saved: [...flow.saved.filter((saved) => saved.skill !== skill), { skill, run: id, state: savedState(flow, skill) }],
  };
}

/** `turn` is the turn that the event happens in. */
export function evolveFlow(before: FlowState, event: Event, turn: Turn | null): FlowState {
  const runs = before.runs.map((run) => evolveRun(run, event, turn?.id ?? 0));
  const flow = { ...before, runs, history: evolveHistory(before.history, event, turn, runs) };
  switch (event.type) {
    case 'skill.loaded':
      return { ...flow, loaded: [...flow.loaded, event.data] };
    case 'model.requested':
    case 'question.asked':
      return { ...flow, loaded: [] };
    case 'run.started':
      return turn ? started(flow, event, turn) : flow;
    case 'run.resumed':
      return resumed(flow, event.data.run);
    case 'state.saved': {
      const { skill, cleared, values } = event.data;
      const saved = flow.saved.map((one) =>
        one.skill === skill ? { ...one, state: { ...(cleared ? {} : one.state), ...values } } : one,
      );
      return { ...flow, saved };
    }
    case 'run.restarted':
      return { ...flow, held: [] };
    case 'session.imported':
      return { ...flow, held: [], loaded: [], lastTurn: null };
    case 'turn.ended':
      return turn ? ended(flow, turn) : flow;
    default:
      return flow;
  }
}
