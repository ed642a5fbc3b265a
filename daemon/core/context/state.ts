import type { Data, Event } from '../../../shared/events/index.ts';
import { Quirk } from '../../../shared/events/model.ts';
import type { Message } from '../message.ts';
import { type Conversation, EMPTY_CONVERSATION, evolveConversation, rewritten, type Scope } from './conversation.ts';

/** What a model's errors have taught us about it. */
type Lessons = { model: string; quirks: Quirk[]; window: number | null; maxTokens: number | null };

/** Where starting a run over would go back to, and the messages before that if a summary has since replaced them. */
type Rewind = { run: string; turn: number; messages: Message[] | null };

export type Contexts = {
  main: Conversation;
  /** The conversations of forked runs, innermost last. */
  forks: Conversation[];
  lastId: number;
  rewinds: Rewind[];
  lessons: Lessons[];
};

export const NO_CONTEXTS: Contexts = { main: EMPTY_CONVERSATION, forks: [], lastId: 0, rewinds: [], lessons: [] };

export const currentConversation = ({ main, forks }: Contexts): Conversation => forks.at(-1) ?? main;

export function lessonsOf({ lessons }: Contexts, model: string): Lessons {
  return lessons.find((lesson) => lesson.model === model) ?? { model, quirks: [], window: null, maxTokens: null };
}

function withCurrent(contexts: Contexts, conversation: Conversation): Contexts {
  if (conversation === currentConversation(contexts)) return contexts;
  if (contexts.forks.length === 0) return { ...contexts, main: conversation };
  return { ...contexts, forks: contexts.forks.with(-1, conversation) };
}

function learn(contexts: Contexts, { cause, window, max_tokens, unaffordable }: Data<'model.failed'>): Contexts {
  const known = lessonsOf(contexts, currentConversation(contexts).requestedModel);
  const quirks = Quirk.options.filter((quirk) => quirk === cause);
  const maxTokens = unaffordable ? undefined : max_tokens;
  if (quirks.length === 0 && !window && !maxTokens) return contexts;
  const learnt = {
    model: known.model,
    quirks: [...new Set([...known.quirks, ...quirks])],
    window: window ?? known.window,
    maxTokens: maxTokens ?? known.maxTokens,
  };
  return { ...contexts, lessons: [...contexts.lessons.filter((lesson) => lesson !== known), learnt] };
}

const messagesBefore = ({ main }: Contexts, { turn, messages }: Rewind): Message[] =>
  messages ?? main.messages.filter((message) => message.turn < turn);

function markStale(contexts: Contexts, stale: 'redaction' | 'import'): Contexts {
  const mark = (conversation: Conversation): Conversation => ({ ...conversation, stale, mark: null });
  return { ...contexts, main: mark(contexts.main), forks: contexts.forks.map(mark) };
}

/** The changes that reach beyond the current conversation. */
function rearrange(contexts: Contexts, event: Event, { turn, runs }: Scope): Contexts {
  const { rewinds } = contexts;
  switch (event.type) {
    case 'context.opened': {
      const forks =
        event.data.reason === 'fork'
          ? [...contexts.forks, { ...EMPTY_CONVERSATION, run: event.data.run }]
          : contexts.forks;
      return { ...contexts, forks, lastId: event.data.context };
    }
    case 'context.closed':
      return { ...contexts, forks: contexts.forks.slice(0, -1) };
    case 'context.compacted':
      if (contexts.forks.length > 0) return contexts;
      return { ...contexts, rewinds: rewinds.map((one) => ({ ...one, messages: messagesBefore(contexts, one) })) };
    case 'run.started':
      return { ...contexts, rewinds: [...rewinds, { run: event.data.run, turn, messages: null }] };
    case 'turn.ended':
      return {
        ...contexts,
        rewinds: rewinds.filter(({ run }) => runs.some(({ id, endedIn }) => id === run && (endedIn ?? turn) === turn)),
      };
    case 'run.restarted': {
      const isRestarted = ({ run }: Rewind): boolean => event.data.runs.includes(run);
      const rewind = rewinds.find(isRestarted);
      if (!rewind || !event.data.forget) return contexts;
      const main = rewritten(contexts.main, messagesBefore(contexts, rewind), 'start_over');
      return {
        ...contexts,
        main,
        rewinds: rewinds.map((one) => (isRestarted(one) ? { ...one, turn, messages: null } : one)),
      };
    }
    case 'model.failed':
      return learn(contexts, event.data);
    case 'content.redacted':
      return markStale(contexts, 'redaction');
    case 'session.imported':
      return markStale(contexts, 'import');
    default:
      return contexts;
  }
}

export function evolveContexts(before: Contexts, event: Event, scope: Scope): Contexts {
  const contexts = rearrange(before, event, scope);
  return withCurrent(contexts, evolveConversation(currentConversation(contexts), event, scope));
}
