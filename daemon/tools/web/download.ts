import type { IncomingMessage } from 'node:http';
import { pipeline, type Readable, type Transform } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import { codeOf, messageOf } from '../../../shared/errors.ts';
import { hostOf } from '../../../shared/hosts.ts';
import { VERSION } from '../../../shared/installation.ts';
import { MB, PAGE_BYTES, PDF_BYTES, URL_CHARACTERS } from '../../../shared/limits.ts';
import { isPdf } from '../../files/show-file.ts';
import { sendAlone } from '../../models/http/fetch.ts';
import { routeTo } from '../../models/http/route.ts';
import type { ToolContext } from '../tool.ts';
import { isPrivate, PrivateAddress, publicLookup } from './address.ts';

const LONGEST_SECONDS = 30;
const MOST_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];
/** Where only a proxy reaches the world, a name server may never answer. */
const LOOKUP_MS = 2000;

const HEADERS = {
  accept: 'text/markdown, text/html;q=0.9, */*;q=0.8',
  'accept-encoding': 'gzip, br',
  'user-agent': `annal/${VERSION}`,
};
const DECOMPRESSORS = new Map<string, () => Transform>([
  ['gzip', createUnzip],
  ['x-gzip', createUnzip],
  ['deflate', createUnzip],
  ['br', createBrotliDecompress],
]);

/** `url` is the one that answered, after any redirects. `type` is its Content-Type. */
export type Page = { url: string; status: number; type: string; bytes: Buffer };
type Download = Page | { url: string; movedTo: string };
type Surroundings = Pick<ToolContext, 'env' | 'signal' | 'mayReachPrivate' | 'isHostGuarded'>;

export async function download(url: URL, context: Surroundings, seconds = LONGEST_SECONDS): Promise<Download> {
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), seconds * 1000);
  const { env, mayReachPrivate, isHostGuarded } = context;
  try {
    const signal = AbortSignal.any([context.signal, deadline.signal]);
    return await follow(url, { env, mayReachPrivate, isHostGuarded, signal });
  } catch (error) {
    context.signal.throwIfAborted();
    const cause = deadline.signal.aborted ? `it took over ${seconds} seconds.` : explain(error);
    throw new Error(`${url.href} could not be fetched: ${cause}`);
  } finally {
    clearTimeout(timer);
  }
}

function explain(error: unknown): string {
  const code = codeOf(error) ?? '';
  if (code === 'ENOTFOUND' || code === 'EAI_AGAIN') return `the name could not be looked up (${messageOf(error)}).`;
  if (code === 'ECONNRESET') return 'the connection was closed before the answer was whole.';
  if (/^Z_|^ERR__ERROR/.test(code)) return `its compressed data is damaged (${messageOf(error)}).`;
  if (/SELF_SIGNED|UNABLE_TO_/.test(code)) return `${messageOf(error)}. NODE_EXTRA_CA_CERTS can name one to trust.`;
  // One error for several addresses has no message.
  return messageOf(error) || code;
}

async function follow(first: URL, context: Surroundings): Promise<Download> {
  let url = first;
  for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
    const response = await get(url, context);
    try {
      const { statusCode: status = 0, headers } = response;
      if (!REDIRECTS.includes(status) || !headers.location)
        return { url: url.href, status, type: headers['content-type'] ?? '', bytes: await bodyOf(response) };
      // Node reads a header as Latin-1, and servers write this one in UTF-8.
      const location = Buffer.from(headers.location, 'latin1').toString();
      if (!URL.canParse(location, url.href)) throw new Error('it redirects to something that is no address.');
      const next = Object.assign(new URL(location, url), { username: '', password: '' });
      if (next.href.length > URL_CHARACTERS) throw new Error(`it redirects to over ${URL_CHARACTERS} characters.`);
      if (!isSameServer(url, next) || (context.isHostGuarded(next) && !context.isHostGuarded(url)))
        return { url: url.href, movedTo: next.href };
      url = next;
    } finally {
      response.destroy();
    }
  }
  throw new Error(`it redirects over ${MOST_REDIRECTS} times.`);
}

/** A yes to one port is none to another, but the step up from http to https is taken, unless a rule guards it. */
const isSameServer = (from: URL, to: URL): boolean =>
  hostOf(from) === hostOf(to) && from.port === to.port && [from.protocol, 'https:'].includes(to.protocol);

async function get(url: URL, { env, signal, mayReachPrivate }: Surroundings): Promise<IncomingMessage> {
  const route = routeTo(url, env);
  // A host that is private by its name was permitted as such.
  const isGuarded = !isPrivate(hostOf(url)) && !mayReachPrivate(url);
  if (isGuarded && route.proxy) await requirePublic(url.hostname);
  return sendAlone(url, { headers: HEADERS, signal }, route, isGuarded && !route.proxy ? publicLookup : undefined);
}

/** A proxy looks the name up for itself, so all that can be checked is where it leads from here. */
function requirePublic(host: string): Promise<void> {
  return new Promise((resolve, reject) => {
    setTimeout(resolve, LOOKUP_MS).unref();
    publicLookup(host, { all: true }, (error) => (error instanceof PrivateAddress ? reject(error) : resolve()));
  });
}

function decompressed(response: IncomingMessage): Readable {
  const { 'content-encoding': stated = '', 'content-length': length } = response.headers;
  const decompress = length !== '0' && DECOMPRESSORS.get(stated.toLowerCase());
  return decompress ? pipeline(response, decompress(), () => {}) : response;
}

async function bodyOf(response: IncomingMessage): Promise<Buffer> {
  const stated = Number(response.headers['content-length']) || 0;
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of decompressed(response)) {
    chunks.push(chunk);
    size += chunk.length;
    const limit = isPdf({ head: chunks[0] ?? chunk }) ? PDF_BYTES : PAGE_BYTES;
    if (Math.max(size, stated) > limit) throw new Error(`it is over ${limit / MB} MB. Download it with Bash.`);
  }
  return Buffer.concat(chunks);
}
