import type { Api } from '../../shared/events/values.ts';
import { chatEncoding } from './chat/encode.ts';
import type { Encoding } from './encoding.ts';
import { messagesEncoding } from './messages/encode.ts';
import type { Adapter } from './receive.ts';
import { responsesEncoding } from './responses/encode.ts';

export const ENCODINGS: Record<Api, Encoding> = {
  messages: messagesEncoding,
  chat: chatEncoding,
  responses: responsesEncoding,
  echo: chatEncoding,
};

/** None is loaded until a request needs it. */
export const ADAPTERS: Record<Exclude<Api, 'echo'>, () => Promise<Adapter>> = {
  messages: async () => (await import('./messages/adapter.ts')).messagesAdapter,
  responses: async () => (await import('./responses/adapter.ts')).responsesAdapter,
  chat: async () => (await import('./chat/adapter.ts')).chatAdapter,
};
