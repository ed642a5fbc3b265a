// The hooks about a session, its prompts and its replies.

import type { Question } from '../../../shared/events/question.ts';
import type { Outcome } from '../../../shared/events/turn.ts';
import { DEFAULT_AGENT } from '../agents/persona.ts';
import { currentConversation } from '../context/state.ts';
import type { Draft } from '../draft.ts';
import { type Session, setupOf, turnOf } from '../session.ts';
import type { Act } from '../step.ts';
import { compactionFocus, controlOf, isCompaction } from '../turn/control.ts';
import type { Prompt } from '../turn/turn.ts';
import { hooksOf, hooksStep, ownHooks } from './start.ts';
import { findOccasion, holdsUp, leavesSession, promptOccasion, type Ruling, rulingOf } from './state.ts';

/** A subagent has no user, and is no session that anyone begins or leaves. */
const isRoot = ({ workspace: { setup } }: Session): boolean => setup !== null && !setup.descent;

const sessionStart = (state: Session, occasion: string, source: string): Act | null =>
  hooksStep(state, { event: 'SessionStart', occasion, subject: source, facts: () => ({ source }) });

/** Before a prompt begins, answers or joins a turn. Nothing holds up a cancel. */
export function beforePrompt(state: Session, prompt: Prompt): Act | null {
  const control = controlOf(state, prompt);
  if (!isRoot(state) || control === 'cancel' || control === 'leave') return null;
  const [{ session }, occasion] = [state.hooks, promptOccasion(prompt.seq)];
  const starting = session !== 'open' && sessionStart(state, occasion, session === 'new' ? 'startup' : 'resume');
  if (starting || control || prompt.resume) return starting || null;
  return hooksStep(state, { event: 'UserPromptSubmit', occasion, facts: () => ({ prompt: prompt.text }) });
}

/** The queued prompt whose hooks are running. */
export const hookedPrompt = ({ turns, hooks }: Session): Prompt | undefined =>
  turns.queue.find(({ seq }) => hooks.occasions.some((one) => one.occasion === promptOccasion(seq) && holdsUp(one)));

export function giveContext(draft: Draft, event: string, context: readonly string[]): void {
  if (context.length > 0) draft.say('hook', `From a ${event} hook:\n${context.join('\n\n')}`);
}

/** `before` is the session as it was before it took the prompt up. */
export function givePromptContext(draft: Draft, before: Session, prompt: Prompt): void {
  for (const event of ['SessionStart', 'UserPromptSubmit'] as const)
    giveContext(draft, event, rulingOf(findOccasion(before.hooks, event, promptOccasion(prompt.seq))).context);
}

/** Once the model has no more to say: in the session, in a subagent, or in a forked skill. */
export function beforeStop(state: Session): Act | null {
  const { steps, reply, sentBack } = turnOf(state);
  if (steps === 0) return null;
  const fork = state.flow.runs.find(({ id }) => id === currentConversation(state.contexts).run);
  const facts = { stop_hook_active: sentBack > 0, last_assistant_message: reply };
  const occasion = `reply-${steps}`;
  if (!fork && isRoot(state)) return hooksStep(state, { event: 'Stop', occasion, facts: () => facts });

  const persona = fork ? fork.skill.persona : setupOf(state).persona;
  const own = fork ? [...hooksOf(fork.skill), ...(persona?.hooks ?? [])] : ownHooks(state);
  const agent = { agent_id: fork?.id ?? state.id, agent_type: persona?.name ?? DEFAULT_AGENT };
  return hooksStep(state, {
    event: 'SubagentStop',
    occasion,
    subject: agent.agent_type,
    also: own.filter(({ event }) => event === 'Stop'),
    facts: () => ({ ...facts, ...agent }),
  });
}

/** A compaction may take several summaries, and its hooks run once. */
const COMPACTION = 'compaction';

export function beforeCompaction(state: Session): Act | null {
  const { prompt } = turnOf(state);
  const trigger = isCompaction(prompt) ? 'manual' : 'auto';
  const facts = { trigger, custom_instructions: compactionFocus(prompt) ?? '' };
  return hooksStep(state, { event: 'PreCompact', occasion: COMPACTION, subject: trigger, facts: () => facts });
}

export const rulingOnCompaction = ({ hooks }: Session): Ruling =>
  rulingOf(findOccasion(hooks, 'PreCompact', COMPACTION));

export function afterCompaction(draft: Draft): void {
  const { state } = draft;
  if (isRoot(state) && state.contexts.forks.length === 0) sessionStart(state, COMPACTION, 'compact')?.(draft);
}

export function beforeLeaving(state: Session, outcome: Outcome): Act | null {
  const { id, latest, attended } = turnOf(state);
  if (!isRoot(state) || !attended || !leavesSession(state.turns, outcome)) return null;
  const reason = latest.options.leaves ? latest.text : 'other';
  return hooksStep(state, { event: 'SessionEnd', occasion: `turn-${id}`, subject: reason, facts: () => ({ reason }) });
}

/** Whether a client that stays should say when it leaves. */
export const awaitsLeaving = ({ hooks, workspace }: Session): boolean =>
  hooks.session === 'open' &&
  (workspace.setup?.hooks ?? []).some(({ event }) => event === 'SessionStart' || event === 'SessionEnd');

export function announce(draft: Draft, { id, kind, text }: Question): void {
  const type = kind === 'permission' ? 'permission_prompt' : 'idle_prompt';
  if (!isRoot(draft.state)) return;
  const facts = { message: text, notification_type: type };
  hooksStep(draft.state, { event: 'Notification', occasion: id, subject: type, facts: () => facts })?.(draft);
}
