import { type ClientOptions, OpenAI } from 'openai/client';
import { _iterSSEMessages } from 'openai/core/streaming';
import { ServerError } from '../faults.ts';
import { useLightHeaders } from '../http/light-headers.ts';
import type { Adapter } from '../receive.ts';
import { ChatReader } from './reader.ts';

useLightHeaders();

class Client extends OpenAI {
  constructor(options: ClientOptions) {
    super(options);
    // The SDK has added OPENAI_CUSTOM_HEADERS from the daemon's own environment.
    this._options.defaultHeaders = options.defaultHeaders;
  }

  /** The SDK's own error keeps only a body's `error` field, which Mistral and vLLM do not have. */
  protected override makeStatusError(status: number, body: object, text: string | undefined, headers: Headers): never {
    throw new ServerError(status, body ?? text, headers);
  }
}

export const chatAdapter: Adapter = {
  post({ url, key, headers }, body, fetch) {
    const client = new Client({
      baseURL: url.origin + url.pathname.replace(/\/+$/, ''),
      apiKey: key,
      adminAPIKey: null,
      organization: null,
      project: null,
      webhookSecret: null,
      defaultHeaders: { ...headers, 'content-type': 'application/json' },
      maxRetries: 0,
      logLevel: 'off',
      fetch,
    });
    return client.post(`/chat/completions${url.search}`, { body, stream: true }).asResponse();
  },
  // The SDK's `Stream` hides `[DONE]`, and then waits for the server to close.
  events: (response) => _iterSSEMessages(response, new AbortController()),
  reader: (draft) => new ChatReader(draft),
};
