// What the adapters of OpenAI's two APIs have in common.
import * as z from 'zod/mini';
import { messageOf } from '../../shared/errors.ts';
import { Count, type Usage } from '../../shared/events/values.ts';
import { VERSION } from '../../shared/installation.ts';
import { parseJson } from '../../shared/json.ts';
import { ServerError } from './faults.ts';
import { loose } from './loose.ts';
import type { Adapter } from './receive.ts';

/**
 * OpenAI's SDK does not suit compatible servers. It drops an error's body unless that has an `error` field, which
 * Mistral's and vLLM's lack. Its stream hides `[DONE]`, and then waits for the server to close.
 */
export function postTo(path: string): Adapter['post'] {
  return async ({ url, key, headers, body, fetch, signal }) => {
    const response = await fetch(`${url.origin}${url.pathname.replace(/\/+$/, '')}${path}${url.search}`, {
      method: 'POST',
      headers: {
        accept: 'application/json',
        authorization: `Bearer ${key}`,
        'user-agent': `annal/${VERSION}`,
        ...headers,
        'content-type': 'application/json',
      },
      body,
      signal,
    });
    if (response.ok) return response;
    const text = await response.text().catch(messageOf);
    throw new ServerError(response.status, parseJson(text) ?? text, response.headers);
  };
}

export const Cached = loose(z.object({ cached_tokens: loose(Count), cache_write_tokens: loose(Count) }));

/** `input` includes the cached tokens. */
export function usageOf(input = 0, output = 0, cached?: z.infer<typeof Cached>): Usage {
  const { cached_tokens: read = 0, cache_write_tokens: written = 0 } = cached ?? {};
  return {
    input_tokens: Math.max(input - read - written, 0),
    output_tokens: output,
    cache_read_input_tokens: read,
    cache_creation_input_tokens: written,
  };
}
