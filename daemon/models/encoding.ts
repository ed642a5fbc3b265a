import type { ModelRequest } from '../core/message.ts';
import type { Exchange } from './exchange.ts';

/** All that the encoding of an exchange may depend on. */
export type Audience = Pick<ModelRequest, 'context' | 'model' | 'quirks'>;

/** How one API spells a request. */
export type Encoding = {
  /** The body up to its first message. */
  envelope(request: ModelRequest): string;
  /** At least one message. `isLast`: the request ends with this exchange. */
  messages(exchange: Exchange, audience: Audience, isLast: boolean): object[];
};

/** Servers refuse a lone surrogate, and those are the only surrogates that `JSON.stringify` writes as escapes. */
export function wireJson(value: unknown): string {
  const json = JSON.stringify(value);
  if (!json.includes('\\ud')) return json;
  return json.replace(/\\\\|\\ud[89a-f][0-9a-f]{2}/g, (found) => (found === '\\\\' ? found : '\ufffd'));
}

/** `fields`, then the opening of `messages`. They come last so that a request's hash extends its parent's. */
export function openBody(fields: object): string {
  return `${wireJson(fields).slice(0, -1)},"messages":[`;
}
