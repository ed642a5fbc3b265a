import type { Data } from '../../../shared/events/index.ts';
import type { Model } from '../../../shared/events/values.ts';
import { toolsLeft } from '../agents/persona.ts';
import type { Draft } from '../draft.ts';
import type { Run } from '../flow/run.ts';
import { jobNews } from '../jobs.ts';
import type { ModelRequest } from '../message.ts';
import { type Session, setupOf, turnOf } from '../session.ts';
import type { Act } from '../step.ts';
import { modeOf } from '../turn/turn.ts';
import { personaOf } from './conversation.ts';
import { situationNews } from './situation.ts';
import { currentConversation, lessonsOf } from './state.ts';

const same = (a: unknown, b: unknown): boolean => a === b || JSON.stringify(a) === JSON.stringify(b);

function modelFor(state: Session, runs: readonly Run[]): Model {
  const [setup, turn] = [setupOf(state), turnOf(state)];
  const { options } = turn.prompt;
  const model = (modeOf(turn, setup) === 'plan' && setup.planner) || setup.model;
  const named =
    options.model === undefined ? (runs.find((run) => run.skill.model)?.skill.model ?? setup.persona?.model) : null;
  // The skill may have been read under another provider, which must not get the history now.
  const wanted = named?.provider === model.provider && named.host === model.host ? named : model;
  const chosen = (turn.fellBack && setup.fallback) || wanted;
  const effort = options.effort ?? runs.find((run) => run.skill.effort)?.skill.effort ?? setup.persona?.effort;
  return effort && effort !== chosen.effort ? { ...chosen, effort } : chosen;
}

/** The session's model, unless a skill that is executing in this conversation names its own. */
export function modelOf(state: Session): Model {
  const forked = currentConversation(state.contexts).run;
  const turn = turnOf(state).id;
  const here = (run: Run): boolean => (forked ? run.id === forked : run.executedIn === turn && !run.skill.fork);
  return modelFor(state, state.flow.runs.filter(here));
}

/** The model with the output cap and the quirks that its server has taught us. */
export function modelToAsk(state: Session): Pick<ModelRequest, 'model' | 'quirks'> {
  const model = modelOf(state);
  const { quirks, maxTokens } = lessonsOf(state.contexts, model.name);
  const cap = Math.min(maxTokens ?? Infinity, turnOf(state).affordable ?? Infinity);
  return { model: cap < (model.max_tokens ?? Infinity) ? { ...model, max_tokens: cap } : model, quirks };
}

export function staleReason(state: Session): Data<'context.opened'>['reason'] | null {
  const conversation = currentConversation(state.contexts);
  const { stale, basis, tools, model } = conversation;
  const setup = setupOf(state);
  if (stale) return stale;
  const offered = toolsLeft(setup.tools, personaOf(conversation, state.flow.runs));
  if (basis.system !== setup.system || basis.cwd !== setup.cwd || !same(tools, offered)) return 'setup';
  return same(model, modelOf(state)) ? null : 'model';
}

/** Carries the conversation over into a new context, if anything that a context fixes has changed. */
export function refreshContext(draft: Draft): void {
  const { state } = draft;
  const reason = staleReason(state);
  const { run } = currentConversation(state.contexts);
  if (reason) draft.emit('context.opened', { context: state.contexts.lastId + 1, reason, model: modelOf(state), run });
}

export function openFork(draft: Draft, run: Run): void {
  const context = draft.state.contexts.lastId + 1;
  draft.emit('context.opened', { context, reason: 'fork', model: modelFor(draft.state, [run]), run: run.id });
}

/** The system prompt is fixed, so a change to the list of skills goes in a message. */
export function tellOfListing(draft: Draft): void {
  const known = currentConversation(draft.state.contexts).basis.listed;
  const { listed } = setupOf(draft.state);
  if (known === listed) return;
  const [lines, labels] = [new Set(known.map(({ line }) => line)), new Set(listed.map(({ label }) => label))];
  const changed = listed.map(({ line }) => line).filter((line) => !lines.has(line));
  const gone = known.map(({ label }) => label).filter((label) => !labels.has(label));
  const news = [
    changed.length > 0 && `These skills are new or changed:\n${changed.join('\n')}`,
    gone.length > 0 && `These skills are no longer listed: ${gone.join(', ')}`,
  ].filter(Boolean);
  if (news.length > 0) draft.say('listing', news.join('\n\n'));
}

/** So do a change of the day or the mode, which echo would only repeat, an undo, and the end of a job. */
export function newsStep(state: Session): Act | null {
  const setup = setupOf(state);
  const { basis, run } = currentConversation(state.contexts);
  const situation = situationNews(basis.situation, setup, modeOf(turnOf(state), setup));
  if (situation && setup.model.provider !== 'echo') return (draft) => draft.say('situation', situation);
  const { news } = state.checkpoints;
  if (run === null && news.length > 0) return (draft) => draft.say('restored', news.join('\n'));
  const jobs = run === null && jobNews(state.jobs);
  return jobs ? (draft) => draft.say('jobs', jobs) : null;
}
