import type { Model } from '../../../shared/events/values.ts';
import type { Message } from '../message.ts';
import type { Conversation } from './conversation.ts';
import { type Contexts, lessonsOf } from './state.ts';

// On the safe side for English and code, and about right for Chinese and Russian.
export const BYTES_PER_TOKEN = 3;
const IMAGE_TOKENS = 1600;

export const guessTokens = (text: string): number => Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);

function messageTokens(message: Message): number {
  if (message.role === 'assistant') return guessTokens(message.text) + guessTokens(JSON.stringify(message.calls));
  return message.parts.reduce((sum, part) => sum + (part.type === 'text' ? guessTokens(part.text) : IMAGE_TOKENS), 0);
}

export const guessMessages = (messages: readonly Message[]): number =>
  messages.reduce((sum, message) => sum + messageTokens(message), 0);

function guessUpTo({ system, tools, messages }: Conversation, count: number): number {
  const sent = tools.map(({ traits: _traits, ...tool }) => tool);
  return guessTokens(system) + guessTokens(JSON.stringify(sent)) + guessMessages(messages.slice(0, count));
}

/** What the model last reported, and a guess for what has been added since. */
export function conversationTokens(conversation: Conversation): number {
  const { measured, messages } = conversation;
  return measured
    ? measured.tokens + guessMessages(messages.slice(measured.messages))
    : guessUpTo(conversation, messages.length);
}

/** How many tokens the model counted for each that we guessed, within the range that real tokenizers span. */
export function guessScale(conversation: Conversation): number {
  const { measured } = conversation;
  return measured ? Math.min(2, Math.max(0.7, measured.tokens / guessUpTo(conversation, measured.messages))) : 1;
}

export function windowOf(contexts: Contexts, model: Model): number {
  return Math.min(model.window, lessonsOf(contexts, model.name).window ?? Infinity);
}
