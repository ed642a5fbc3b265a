import { BaseAnthropic, type ClientOptions } from '@anthropic-ai/sdk/client';
import { APIError } from '@anthropic-ai/sdk/core/error';
import { Stream } from '@anthropic-ai/sdk/core/streaming';
import { ServerError } from '../faults.ts';
import { useLightHeaders } from '../http/light-headers.ts';
import type { Adapter } from '../receive.ts';
import { MessagesReader } from './reader.ts';

useLightHeaders();

class Client extends BaseAnthropic {
  declare _options: ClientOptions;

  constructor(options: ClientOptions) {
    super(options);
    // The SDK has added ANTHROPIC_CUSTOM_HEADERS from the daemon's own environment.
    this._options.defaultHeaders = options.defaultHeaders;
  }
}

export const messagesAdapter: Adapter = {
  async post({ url, key, headers }, body, fetch) {
    const client = new Client({
      baseURL: url.origin + url.pathname.replace(/(\/v1)?\/*$/, ''),
      apiKey: key,
      webhookKey: null,
      defaultHeaders: { ...headers, 'content-type': 'application/json' },
      maxRetries: 0,
      logLevel: 'off',
      openTelemetry: false,
      fetch,
    });
    try {
      return await client.post(`/v1/messages${url.search}`, { body, stream: true }).asResponse();
    } catch (error) {
      if (!(error instanceof APIError && error.status)) throw error;
      throw new ServerError(error.status, error.error ?? error.message.replace(/^\d+ /, ''), error.headers);
    }
  },
  events: (response) => Stream.rawEvents(response),
  reader: (draft) => new MessagesReader(draft),
};
