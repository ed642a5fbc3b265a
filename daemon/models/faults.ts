import * as z from 'zod/mini';
import { AnnalError, codeOf, messageOf } from '../../shared/errors.ts';
import type { ModelFault } from '../../shared/events/model.ts';
import { LONGEST_RETRY_WAIT_MS } from '../../shared/limits.ts';
import { StaleConnection } from './http/fetch.ts';
import { loose } from './loose.ts';
import { diagnose, type Sent } from './symptoms.ts';

/** An error that the server sent. It has no status where it came inside a 200 response. */
export class ServerError extends Error {
  readonly status: number | undefined;
  /** JSON, or text. */
  readonly body: unknown;
  readonly headers: Headers | undefined;

  constructor(status: number | undefined, body: unknown, headers?: Headers) {
    super('the server sent an error');
    this.status = status;
    this.body = body;
    this.headers = headers;
  }
}

/** A reply that stopped or went wrong part way. The message says what the server did. */
export class BrokenReply extends Error {}

/** A response that no working model gives, so that another attempt would only cost as much again. */
export class PastLimit extends Error {
  constructor(what: string, limit: string) {
    super(`sent ${what} past the limit of ${limit}. Check that the model and its server work, or ask for less`);
  }
}

const MESSAGE_CHARACTERS = 600;
/** How much of an error is searched for its cause. */
const SEARCHED_CHARACTERS = 32_000;

/** The statuses that Anthropic's error types stand for, where one arrives inside a stream. */
const STATUS_OF_TYPE = new Map([
  ['invalid_request_error', 400],
  ['authentication_error', 401],
  ['billing_error', 402],
  ['permission_error', 403],
  ['not_found_error', 404],
  ['request_too_large', 413],
]);

/** The same for OpenAI's codes. */
const STATUS_OF_CODE = new Map([
  ['data_residency_mismatch', 400],
  ['rate_limit_exceeded', 429],
  ['server_error', 500],
]);

const Detail = z.object({
  message: loose(z.string()),
  detail: loose(z.string()),
  type: loose(z.string()),
  code: loose(z.union([z.int().check(z.gte(400), z.lt(600)), z.string()])),
  /** OpenRouter's copy of the error from the provider behind it. */
  metadata: loose(z.object({ raw: loose(z.string()) })),
});
const Wrapped = z.object({ error: z.unknown() });

/** What went wrong in an attempt, and whether another could work. */
export function faultOf(error: unknown, sent: Sent): ModelFault {
  const { host } = sent.model;
  if (error instanceof ServerError) return serverFault(error, sent);
  if (error instanceof BrokenReply) return { cause: 'transient', message: `${host} ${error.message}.` };
  if (error instanceof PastLimit) return { cause: 'permanent', message: `${host} ${error.message}.` };
  if (error instanceof AnnalError) return { cause: 'permanent', message: error.message };
  // The SDK wraps the errors of a connection in its own.
  if (error instanceof Error && error.cause && !codeOf(error)) return faultOf(error.cause, sent);
  const reason = oneLine(messageOf(error)) || codeOf(error);
  const message = `The connection to ${host} failed: ${reason}.`;
  if (error instanceof StaleConnection) return { cause: 'transient', message, retry_after_ms: 0 };
  if (!/CERT|SIGNATURE|EPROTO/.test(codeOf(error) ?? '')) return { cause: 'transient', message };
  return { cause: 'permanent', message: `${message} Check the base URL, or name its CA in NODE_EXTRA_CA_CERTS.` };
}

function serverFault({ status: given, body, headers }: ServerError, sent: Sent): ModelFault {
  const inner = Wrapped.safeParse(Array.isArray(body) ? body[0] : body).data?.error ?? body;
  const detail = Detail.safeParse(inner).data;
  const coded = typeof detail?.code === 'string' ? STATUS_OF_CODE.get(detail.code) : detail?.code;
  const status = given ?? coded ?? STATUS_OF_TYPE.get(detail?.type ?? '');
  const whole = (typeof inner === 'string' ? inner : JSON.stringify(inner ?? '')).slice(0, SEARCHED_CHARACTERS);
  const words = [detail?.message ?? detail?.detail ?? whole, detail?.metadata?.raw ?? ''].join(' ');
  const message = `${sent.model.host} answered ${status ?? 'with an error'}: ${oneLine(words)}${adviceFor(words, sent, status)}`;
  const known = diagnose({ whole, words, status }, sent);
  if (known) return { ...known, message };
  const cause = causeOfStatus(status);
  if (cause !== 'transient') return { cause, message };
  const wait = headers && retryAfterMs(headers);
  const overloaded = status === undefined ? /overloaded/i.test(whole) : status === 429 || status >= 500;
  return { cause, message, ...(wait !== undefined && { retry_after_ms: wait }), ...(overloaded && { overloaded }) };
}

function causeOfStatus(status: number | undefined): ModelFault['cause'] {
  if (status === 413) return 'overflow';
  return status === undefined || status >= 500 || [408, 409, 429].includes(status) ? 'transient' : 'permanent';
}

function adviceFor(words: string, { model }: Sent, status = 0): string {
  if (model.provider === 'openai' && model.api === 'chat' && words.includes('v1/responses'))
    return '\nThis model needs the Responses API: set ANNAL_OPENAI_API=responses.';
  if (status === 401) return '\nCheck the API key in your environment.';
  if (status === 404) return "\nCheck the model's name and the base URL.";
  return status >= 300 && status < 400 ? '\nRedirects are not followed: set the base URL to the new address.' : '';
}

/** `retry-after` is a number of seconds or a date. */
function retryAfterMs(headers: Headers): number | undefined {
  const after = headers.get('retry-after') ?? '';
  const waits = [
    Number.parseFloat(headers.get('retry-after-ms') ?? ''),
    Number.parseFloat(after) * 1000,
    Date.parse(after) - Date.now(),
  ];
  const wait = waits.find((ms) => !Number.isNaN(ms));
  return wait === undefined ? undefined : Math.round(Math.min(Math.max(wait, 0), LONGEST_RETRY_WAIT_MS));
}

/** A long text is cut between words, since part of a key would slip past the mask. */
function oneLine(text: string): string {
  const line = text.slice(0, SEARCHED_CHARACTERS).replace(/\s+/g, ' ').trim().toWellFormed();
  if (line.length <= MESSAGE_CHARACTERS) return line;
  return `${line.slice(0, line.lastIndexOf(' ', MESSAGE_CHARACTERS) + 1)}…`;
}
