import type { Question } from '../../../shared/events/question.ts';
import type { JsonObject } from '../../../shared/events/values.ts';

export type Call = { name: string; input: JsonObject };
export type Tone = 'quiet' | 'plain' | 'phase' | 'warning' | 'error';

/** One piece of the conversation. Its text is as recorded, and is escaped when it is drawn. It never changes. */
export type Block =
  | { kind: 'prompt'; text: string; attached: string[] }
  | { kind: 'reply'; text: string }
  | { kind: 'call'; call: Call; outcome: 'done' | 'failed' | 'refused'; output: string; diff?: string | undefined }
  | { kind: 'question'; question: Question }
  | { kind: 'output'; path: string }
  | { kind: 'note'; tone: Tone; text: string }
  | { kind: 'table'; rows: string[][] };

export const note = (tone: Tone, text: string): Block => ({ kind: 'note', tone, text });
