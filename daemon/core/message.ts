import type { MessageKind, Quirk, ToolCall } from '../../shared/events/model.ts';
import type { ToolSpec } from '../../shared/events/session.ts';
import type { Model, Part } from '../../shared/events/values.ts';

/**
 * One message of a conversation, in no API's shape. Never changed once made, so its encoding can be cached.
 * `standing` is the end of a summary, which the next one leaves out.
 */
export type Message = {
  turn: number;
  /** Set where it is that skill's body. */
  skill?: string;
  /** Set where it is the instruction file at that real path. */
  source?: string;
} & (
  | { role: 'user'; parts: Part[]; kind: MessageKind | 'body' | 'summary'; run: string | null; standing?: string }
  /** `native` is bound to the `model` that wrote it, and thinking blocks to the `context` as well. */
  | { role: 'assistant'; text: string; calls: ToolCall[]; native?: unknown; context: number; model: string }
  /** `run` is set where the result is that run's body. */
  | { role: 'tool'; call: string; parts: Part[]; error: boolean; run: string | null }
);

export const textWithoutImages = (parts: readonly Part[]): string =>
  parts.map((part) => (part.type === 'text' ? part.text : '')).join('');

/** Enough of a conversation's last request to prove, by its hash, that a new one extends it. */
export type RequestMark = { seq: number; count: number; envelope: string; last: string; sha256: string | null };

/** The domains that a search keeps to, or keeps out. */
export type SearchScope = { allowed_domains?: string[] | undefined; blocked_domains?: string[] | undefined };

export type ModelRequest = {
  context: number;
  model: Model;
  system: string;
  tools: readonly ToolSpec[];
  /** Set where the provider's own web search is to be used. */
  search?: SearchScope | undefined;
  messages: readonly Message[];
  quirks: readonly Quirk[];
  previous: RequestMark | null;
};
