// The HTTP server of `annal web`.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { dirname, join } from 'node:path';
import { WebSocketServer } from 'ws';
import { codeOf, isRefusal, messageOf, refusal } from '../../../shared/errors.ts';
import { programPath } from '../../../shared/installation.ts';
import { FRAME_BYTES } from '../../../shared/limits.ts';
import { PARTS_STYLE } from '../../../shared/page/style.ts';
import type { Client } from '../../connection/client.ts';
import { Access } from './access.ts';
import { bridge } from './bridge.ts';
import { saveUpload, sendOutput } from './files.ts';

/** So that a bookmark lasts. If it is taken, any other will do. */
const USUAL_PORT = 4127;

const HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; frame-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  'x-content-type-options': 'nosniff',
  'cross-origin-resource-policy': 'same-origin',
  'cross-origin-opener-policy': 'same-origin',
  'x-dns-prefetch-control': 'off',
  'referrer-policy': 'same-origin',
  'cache-control': 'no-store',
};

const PAGE = `<!doctype html><html lang="en"><head><meta charset="utf-8"><title>Annal</title>
<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="/icon.svg">
<link rel="stylesheet" href="/page.css"><script defer src="/page.js"></script></head>
<body><div id="page"></div><noscript>This page needs JavaScript.</noscript></body></html>`;

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32"><rect width="32" height="32" rx="8" fill="#2456a6"/>
<path d="M9 10h14M9 16h14M9 22h8" stroke="#fff" stroke-width="3" stroke-linecap="round"/></svg>`;

type Asset = [type: string, body: string];

/** They are read at once, as an upgrade may remove this build. */
function readAssets(): Map<string, Asset> {
  const built = (name: string): string => readFileSync(join(dirname(programPath('annal')), name), 'utf8');
  return new Map<string, Asset>([
    ['/page.js', ['text/javascript', built('page.js')]],
    ['/page.css', ['text/css', PARTS_STYLE + built('page.css')]],
    ['/icon.svg', ['image/svg+xml', ICON]],
  ]);
}

async function listen(server: Server, wanted: number | undefined): Promise<number> {
  try {
    await once(server.listen(wanted ?? USUAL_PORT, '127.0.0.1'), 'listening');
  } catch (error) {
    if (wanted === undefined) return listen(server, 0);
    const why = codeOf(error) === 'EADDRINUSE' ? 'it is in use' : messageOf(error);
    throw refusal(`cannot listen on port ${wanted}: ${why}. Give another --port, or 0 for any.`);
  }
  const address = server.address();
  return typeof address === 'object' && address ? address.port : 0;
}

const urlOf = ({ url = '/' }: IncomingMessage): URL =>
  new URL(URL.canParse(url, 'http://localhost') ? url : '/', 'http://localhost');

function reply(response: ServerResponse, status: number, [type, body]: Asset): void {
  response.writeHead(status, { 'content-type': `${type}; charset=utf-8` }).end(body);
}

/** Returns the address, with its token. */
export async function serve(
  client: Client,
  { port, readOnly }: { port?: number | undefined; readOnly: boolean },
): Promise<string> {
  const { place } = client;
  const assets = readAssets();
  const server = createServer();
  const bound = await listen(server, port);
  const access = new Access(bound);

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = urlOf(request);
    const refused = access.refusalOf(request, url);
    if (refused) return reply(response, refused.status, ['text/plain', refused.message]);
    if (access.isToken(url.searchParams.get('token'))) response.setHeader('set-cookie', access.cookie);
    if (request.method === 'POST' && url.pathname === '/uploads' && !readOnly) {
      const path = await saveUpload(request, place.env, url.searchParams.get('name') ?? '');
      return reply(response, 200, ['text/plain', path]);
    }
    if (request.method !== 'GET') return reply(response, 405, ['text/plain', 'That cannot be done here.']);
    const [, run, sha256] = /^\/outputs\/(\w+)\/(\w+)$/.exec(url.pathname) ?? [];
    if (run === undefined) return reply(response, 200, assets.get(url.pathname) ?? ['text/html', PAGE]);
    const { outputs } = await client.request('run', { run });
    const output = outputs.find(
      (one) => one.sha256 === sha256 && one.path.endsWith(url.searchParams.get('name') ?? ''),
    );
    if (!output) throw refusal(`run ${run} has no such output.`);
    return sendOutput(output, place.env, url.searchParams.has('view'), response);
  }

  server.on('request', (request, response) => {
    for (const [name, value] of Object.entries(HEADERS)) response.setHeader(name, value);
    answer(request, response).catch((error: unknown) => {
      const status = isRefusal(error) ? 400 : 500;
      if (response.headersSent) response.destroy();
      else reply(response, status, ['text/plain', messageOf(error)]);
    });
  });

  const sockets = new WebSocketServer({
    server,
    path: '/',
    maxPayload: FRAME_BYTES,
    verifyClient({ req }, admit) {
      const refused = access.refusalOf(req, urlOf(req));
      admit(!refused, refused?.status, refused?.message);
    },
  });
  sockets.on('connection', (page) => bridge(page, place, readOnly));
  return `http://127.0.0.1:${bound}/?token=${access.token}`;
}
