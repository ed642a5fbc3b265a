import type { Draft } from '../draft.ts';
import { openRuns } from '../flow/state.ts';
import { afterCompaction, beforeCompaction, rulingOnCompaction } from '../hooks/turn.ts';
import type { Message } from '../message.ts';
import { type Session, turnOf } from '../session.ts';
import type { Step } from '../step.ts';
import { steppingRun } from '../steps/current.ts';
import { compactionFocus, isCompaction } from '../turn/control.ts';
import { retryDelayMs } from '../turn/retries.ts';
import { modelOf, modelToAsk } from './opening.ts';
import { conversationTokens, guessMessages, guessScale, guessTokens, windowOf } from './size.ts';
import { currentConversation } from './state.ts';
import { clip, SUMMARY_SYSTEM, summaryMessage, summaryPrompt, transcriptEntry } from './summary.ts';

/** Shares of the window: when to compact, the least that is worth a request, and the most that one summarises. */
const NEARLY_FULL = 0.8;
const WORTH_SUMMARISING = 0.05;
const SUMMARY_INPUT = 0.7;
const SMALLEST_WINDOW = 4096;

type Plan = { replaced: number; kept: number[]; transcript: string; budget: number };

/** Messages that stay word for word: those of unfinished runs, and the prompt that is being answered. */
function pinning(state: Session): (message: Message) => boolean {
  const unfinished = new Set(openRuns(state.flow).map((run) => run.id));
  const turn = turnOf(state).id;
  const prompts = currentConversation(state.contexts).messages.filter(
    (one) => one.role === 'user' && one.kind === 'step',
  );
  // The current step's prompt, and what its check has said since.
  const attempt: Message[] = prompts.slice(prompts.length - (steppingRun(state)?.procedure.tries ?? 0));
  return (message) => {
    if (message.role === 'assistant') return false;
    const ofRun = message.run !== null && unfinished.has(message.run);
    if (message.role === 'tool' || message.kind === 'body' || message.kind === 'values') return ofRun;
    if (message.kind === 'step') return ofRun && attempt.includes(message);
    return message.turn === turn && (message.kind === 'prompt' || ofRun);
  };
}

/** Where a summary may end, best first: finished turns, then all but the last step, then everything. */
function possibleEnds(state: Session, messages: readonly Message[]): number[] {
  const turn = turnOf(state);
  const unfinished = state.turns.parked?.id ?? turn.id;
  const finishedTurns = messages.findLastIndex((message) => message.turn < unfinished) + 1;
  if (isCompaction(turn.prompt)) return state.contexts.forks.length > 0 ? [] : [finishedTurns];
  const lastReply = messages.findLastIndex(({ role }) => role === 'assistant');
  const last = messages.findLast(({ source }) => source === undefined);
  const everything = turn.overflowed && last?.role === 'tool' ? [messages.length] : [];
  return [finishedTurns, Math.max(lastReply, 0), ...everything];
}

/** In guessed tokens. Each time that the summarising request itself overflows, the next is half the size. */
function budgetOf(state: Session, window: number): number {
  const turn = turnOf(state);
  const conversation = currentConversation(state.contexts);
  // An overflow shows that the real window is no larger than the conversation, whatever was believed.
  const room = turn.overflowed ? Math.min(window, Math.max(conversationTokens(conversation), SMALLEST_WINDOW)) : window;
  const overflows = turn.faults.filter(({ cause, purpose }) => cause === 'overflow' && purpose === 'summary').length;
  return Math.floor((SUMMARY_INPUT * room) / guessScale(conversation) / 2 ** overflows);
}

function planOf(state: Session): Plan | null {
  const turn = turnOf(state);
  const conversation = currentConversation(state.contexts);
  const window = windowOf(state.contexts, modelOf(state));
  const forced = turn.overflowed || isCompaction(turn.prompt);
  if (!forced && conversationTokens(conversation) < NEARLY_FULL * window) return null;

  const { messages } = conversation;
  const isPinned = pinning(state);
  const canGo = (message: Message): boolean =>
    !isPinned(message) && !(message.role === 'user' && message.kind === 'summary');
  const least = forced ? 0 : WORTH_SUMMARISING * window;
  const end = possibleEnds(state, messages).find((at) => guessMessages(messages.slice(0, at).filter(canGo)) > least);
  return end === undefined
    ? null
    : oldestThatFit(state, messages.slice(0, end), budgetOf(state, window), isPinned, canGo);
}

type Test = (message: Message) => boolean;

function oldestThatFit(
  state: Session,
  messages: readonly Message[],
  budget: number,
  isPinned: Test,
  canGo: Test,
): Plan {
  const entries: string[] = [];
  let [tokens, replaced, gains] = [0, 0, false];
  for (const [index, message] of messages.entries()) {
    const entry = clip(transcriptEntry(state, message), budget / 2);
    tokens += guessTokens(entry);
    if (tokens > budget && replaced > 0) break;
    entries.push(entry);
    gains ||= canGo(message);
    // A call and its results go together.
    if (gains && messages[index + 1]?.role !== 'tool') replaced = index + 1;
  }
  const kept = messages.slice(0, replaced).flatMap((message, index) => (isPinned(message) ? [index] : []));
  return { replaced, kept, budget, transcript: clip(entries.slice(0, replaced).filter(Boolean).join('\n\n'), budget) };
}

/** The request for a summary, where one is due. */
export function compactionStep(state: Session): Step | null {
  const plan = planOf(state);
  const { decision, context: wishes } = rulingOnCompaction(state);
  if (!plan || decision === 'block') return null;
  const hooks = beforeCompaction(state);
  if (hooks) return hooks;
  const turn = turnOf(state);
  const text = summaryPrompt(plan.transcript, [compactionFocus(turn.prompt), ...wishes].filter(Boolean).join('\n'));
  const messages: Message[] = [
    { role: 'user', kind: 'prompt', parts: [{ type: 'text', text }], run: null, turn: turn.id },
  ];
  const context = currentConversation(state.contexts).id;
  const request = {
    context,
    ...modelToAsk(state),
    system: SUMMARY_SYSTEM,
    tools: [],
    messages,
    previous: null,
  };
  return [
    { key: `summary:${turn.id}`, kind: 'write_request', purpose: 'summary', request, delayMs: retryDelayMs(turn) },
  ];
}

/** `asked` is the session as it was while the summary was being written. */
export function applySummary(draft: Draft, text: string, asked: Session): void {
  const plan = planOf(asked);
  if (!plan || !text.trim()) return;
  const { id: context, messages } = currentConversation(asked.contexts);
  const { replaced, kept, budget } = plan;
  const gone = messages.slice(0, replaced).filter((_, index) => !kept.includes(index));
  // A summary that is as long as its subject would make no room.
  const summary = summaryMessage(asked, clip(text.trim(), budget / 3), gone);
  draft.emit('context.compacted', { context, replaced, kept, ...summary });
  afterCompaction(draft);
}
