import type { Data, Event } from '../../../shared/events/index.ts';
import type { ToolCall } from '../../../shared/events/model.ts';
import type { Setup, ToolSpec } from '../../../shared/events/session.ts';
import type { Skill } from '../../../shared/events/skill.ts';
import type { Model, Part, PermissionMode } from '../../../shared/events/values.ts';
import { totalTokens } from '../../../shared/usage.ts';
import { toolsLeft } from '../agents/persona.ts';
import type { Run } from '../flow/run.ts';
import { type Message, type RequestMark, textWithoutImages } from '../message.ts';
import { type Situation, situationOf, situationText } from './situation.ts';

export type Scope = { turn: number; setup: Setup | null; mode: PermissionMode; runs: readonly Run[] };

/** Within one context, `system` and `tools` are fixed and `messages` only grow. */
export type Conversation = {
  /** The context that it is in now; 0 before the first. */
  id: number;
  /** The forked run that it belongs to; null for the session's own. */
  run: string | null;
  model: Model | null;
  system: string;
  tools: ToolSpec[];
  /** The system prompt and directory that the context was opened with, and what the model now knows of the rest. */
  basis: Pick<Setup, 'system' | 'cwd' | 'listed'> & { situation: Situation | null };
  /** Why it needs a new context before its next request. */
  stale: Data<'context.opened'>['reason'] | null;

  messages: Message[];
  /** Calls of the last reply that have no result yet. */
  open: ToolCall[];
  /** Messages that must wait until those calls have their results. */
  deferred: Message[];
  /** The run whose body the next tool result is. */
  bodyFollows: { run: string; skill: string } | null;

  mark: RequestMark | null;
  requestedModel: string;
  summarising: boolean;
  /** The tokens that the model reported for the first `messages` of them. */
  measured: { tokens: number; messages: number } | null;
};

export const EMPTY_CONVERSATION: Conversation = {
  id: 0,
  run: null,
  model: null,
  system: '',
  tools: [],
  basis: { system: '', cwd: '', listed: [], situation: null },
  stale: 'first',
  messages: [],
  open: [],
  deferred: [],
  bodyFollows: null,
  mark: null,
  requestedModel: '',
  summarising: false,
  measured: null,
};

const text = (value: string): Part[] => [{ type: 'text', text: value }];

export function rewritten(
  conversation: Conversation,
  messages: Message[],
  stale: 'compaction' | 'start_over' | 'pruning',
): Conversation {
  return { ...conversation, messages, stale, measured: null };
}

function append(conversation: Conversation, message: Message): Conversation {
  if (conversation.open.length > 0) return { ...conversation, deferred: [...conversation.deferred, message] };
  return { ...conversation, messages: [...conversation.messages, message] };
}

/** The agent of the forked skill whose conversation it is. */
export const personaOf = ({ run }: Conversation, runs: readonly Run[]): Skill['persona'] =>
  runs.find(({ id }) => id === run)?.skill.persona;

function opened(
  conversation: Conversation,
  { context, model }: Data<'context.opened'>,
  setup: Setup,
  { mode, runs }: Scope,
): Conversation {
  const { system, listing, listed, cwd } = setup;
  const persona = personaOf(conversation, runs);
  const tools = toolsLeft(setup.tools, persona);
  const role = persona?.system && `# Your role in this conversation\n${persona.system}`;
  const whole = [system, listing, role, situationText(setup, mode)].filter(Boolean).join('\n\n');
  return {
    ...conversation,
    id: context,
    model,
    system: whole,
    tools,
    basis: { system, cwd, listed, situation: situationOf(setup, mode) },
    stale: null,
  };
}

function requested(conversation: Conversation, request: Data<'model.requested'>, seq: number): Conversation {
  const asked = { ...conversation, requestedModel: request.model, summarising: request.purpose === 'summary' };
  if (asked.summarising) return asked;
  const mark = {
    seq,
    count: request.keep + request.messages.length,
    envelope: request.envelope ?? conversation.mark?.envelope ?? '',
    last: request.messages.at(-1) ?? conversation.mark?.last ?? '',
    sha256: request.sha256,
  };
  return { ...asked, mark };
}

function replied(
  conversation: Conversation,
  reply: { text: string; calls: ToolCall[]; native?: unknown },
  turn: number,
): Conversation {
  const { text, calls, native } = reply;
  if (!text.trim() && calls.length === 0) return conversation;
  const { id: context, requestedModel: model } = conversation;
  const message = {
    role: 'assistant',
    text,
    calls,
    context,
    model,
    turn,
    ...(native !== undefined && { native }),
  } as const;
  return { ...append(conversation, message), open: calls };
}

/** Calls that run together finish in any order. */
function inCallOrder(messages: Message[]): Message[] {
  const at = messages.findLastIndex(({ role }) => role === 'assistant');
  const reply = messages[at];
  if (reply?.role !== 'assistant' || reply.calls.length < 2) return messages;
  const places = new Map(reply.calls.map(({ id }, index) => [id, index]));
  const placeOf = (message: Message): number => (message.role === 'tool' && places.get(message.call)) || 0;
  return messages.slice(0, at + 1).concat(messages.slice(at + 1).sort((a, b) => placeOf(a) - placeOf(b)));
}

function answered(
  conversation: Conversation,
  result: { call: string; parts: Part[]; error: boolean },
  turn: number,
): Conversation {
  const at = conversation.open.findIndex(({ id }) => id === result.call);
  if (at === -1) return conversation;
  const open = conversation.open.toSpliced(at, 1);
  const { call, parts, error } = result;
  const message: Message = { role: 'tool', call, parts, error, turn, run: null, ...conversation.bodyFollows };
  const next = { ...conversation, open, bodyFollows: null, messages: conversation.messages.concat(message) };
  return open.length > 0 ? next : { ...next, deferred: [], messages: inCallOrder(next.messages).concat(next.deferred) };
}

function compacted(
  conversation: Conversation,
  { replaced, kept, summary, standing }: Data<'context.compacted'>,
): Conversation {
  const { messages } = conversation;
  const turn = messages[replaced - 1]?.turn ?? 0;
  const verbatim = kept.flatMap((index): Message[] => {
    const message = messages[index];
    if (message?.role !== 'tool') return message ? [message] : [];
    // Its call is summarised away, and a result cannot stand without one.
    const { call: _call, error: _error, ...body } = message;
    return [{ ...body, role: 'user', kind: 'body' }];
  });
  const head: Message = { role: 'user', kind: 'summary', parts: text(summary), run: null, turn, standing };
  return rewritten(conversation, [head, ...verbatim, ...messages.slice(replaced)], 'compaction');
}

function pruned(conversation: Conversation, { images, turn }: Data<'context.pruned'>): Conversation {
  const isRefused = (part: Part): boolean => part.type === 'image' && images.includes(part.blob);
  const messages = conversation.messages.flatMap((message): Message[] => {
    if (message.turn === turn && !(message.role === 'user' && message.kind === 'summary')) return [];
    if (message.role === 'assistant' || !message.parts.some(isRefused)) return [message];
    return [
      {
        ...message,
        parts: message.parts.flatMap((part) =>
          isRefused(part) ? text('(An image was left out here: the server refused it.)') : part,
        ),
      },
    ];
  });
  return rewritten(conversation, messages, 'pruning');
}

function added(
  conversation: Conversation,
  { kind, parts, run, source }: Data<'message.added'>,
  { turn, setup, mode }: Scope,
): Conversation {
  if (kind === 'fork_reply') return replied(conversation, { text: textWithoutImages(parts), calls: [] }, turn);
  const basis = {
    ...conversation.basis,
    ...(kind === 'listing' && { listed: setup?.listed ?? [] }),
    ...(kind === 'situation' && setup && { situation: situationOf(setup, mode) }),
  };
  return append({ ...conversation, basis }, { role: 'user', kind, parts, run, turn, ...(source && { source }) });
}

export function evolveConversation(conversation: Conversation, event: Event, scope: Scope): Conversation {
  const { turn, setup } = scope;
  switch (event.type) {
    case 'context.opened':
      return setup ? opened(conversation, event.data, setup, scope) : conversation;
    case 'context.compacted':
      return compacted(conversation, event.data);
    case 'context.pruned':
      return pruned(conversation, event.data);
    case 'message.added':
      return added(conversation, event.data, scope);
    case 'skill.expanded': {
      const { run, skill, context } = event.data;
      if (context === null) return { ...conversation, bodyFollows: { run, skill } };
      return append(conversation, { role: 'user', kind: 'body', parts: text(event.data.text), run, skill, turn });
    }
    case 'model.requested':
      return requested(conversation, event.data, event.seq);
    case 'model.responded': {
      if (event.data.purpose === 'summary') return conversation;
      const next = replied(conversation, event.data, turn);
      const tokens = totalTokens(event.data.usage);
      return { ...next, measured: tokens > 0 ? { tokens, messages: next.messages.length } : null };
    }
    case 'model.failed': {
      // The user saw this text, and no other attempt replaces it.
      const shown = !conversation.summarising && (event.data.cause === 'cancelled' || event.data.cause === 'crash');
      return shown ? replied(conversation, { text: event.data.text, calls: [] }, turn) : conversation;
    }
    case 'tool.finished':
      return answered(conversation, event.data, turn);
    case 'tool.refused':
      return answered(conversation, { call: event.data.call, parts: text(event.data.reason), error: true }, turn);
    default:
      return conversation;
  }
}
