import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import http from 'node:http';
import net from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Duplex, pipeline } from 'node:stream';
import tls from 'node:tls';
import { expect, onTestFinished } from 'vitest';
import { fetchBy } from '../../daemon/models/http/fetch.ts';
import { routeTo } from '../../daemon/models/http/route.ts';
import { ask } from './conversation.ts';
import { test } from './fixture.ts';

async function listen(server: net.Server): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return (server.address() as net.AddressInfo).port;
}

function relay(socket: Duplex, port: number): void {
  pipeline(socket, net.connect(port, '127.0.0.1'), socket, () => {});
}

/** A proxy that notes what it is asked for. */
async function startProxy(): Promise<{ url: string; seen: string[] }> {
  const seen: string[] = [];
  const proxy = http.createServer((request, response) => {
    seen.push(`${request.method} ${request.url}`);
    const { method, headers } = request;
    request.pipe(http.request(request.url ?? '', { method, headers }, (answer) => answer.pipe(response)));
  });
  proxy.on('connect', (request, socket) => {
    seen.push(`CONNECT ${request.url}`);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    relay(socket, Number(request.url?.split(':')[1]));
  });
  return { url: `http://127.0.0.1:${await listen(proxy)}`, seen };
}

/** TLS in front of `url`, with a certificate that nobody trusts yet. */
async function startTls(url: string): Promise<{ host: string; certificate: string }> {
  const folder = mkdtempSync(join(tmpdir(), 'annal-tls-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const [key, certificate] = [join(folder, 'key.pem'), join(folder, 'cert.pem')];
  const options = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1'.split(' ');
  execFileSync('openssl', [...options, '-keyout', key, '-out', certificate], { stdio: 'ignore' });
  const pair = { key: readFileSync(key), cert: readFileSync(certificate) };
  const port = await listen(tls.createServer(pair, (socket) => relay(socket, Number(new URL(url).port))));
  return { host: `127.0.0.1:${port}`, certificate };
}

test("each request takes its own client's proxy", async ({ server }) => {
  const proxy = await startProxy();
  await ask({ ...server.env(), http_proxy: proxy.url, NO_PROXY: '127.0.0.1' });
  expect(proxy.seen).toEqual([]);
  for (const n of [1, 2]) {
    expect((await ask({ ...server.env(), http_proxy: proxy.url })).reply?.text).toBe('ok');
    expect(proxy.seen).toEqual(Array(n).fill(`POST ${server.url}/v1/messages`));
  }
});

test("a client's extra certificates count for that client alone, also through a proxy", async ({ server }) => {
  const [proxy, { host, certificate }] = await Promise.all([startProxy(), startTls(server.url)]);
  const env = { ...server.env(), ANTHROPIC_BASE_URL: `https://${host}` };
  const trusting = { ...env, NODE_EXTRA_CA_CERTS: certificate };
  expect((await ask(trusting)).reply?.text).toBe('ok');
  expect((await ask(env)).fault).toEqual({
    cause: 'permanent',
    message: expect.stringContaining('NODE_EXTRA_CA_CERTS'),
  });
  expect(await ask({ ...trusting, HTTPS_PROXY: proxy.url })).toMatchObject({ reply: { text: 'ok' } });
  expect(proxy.seen).toEqual([`CONNECT ${host}`]);
});

test('an abort between the arrival of a response and its reading leaves the next request whole', async () => {
  const url = `http://127.0.0.1:${await listen(http.createServer((_, response) => response.end('whole')))}`;
  const fetch = fetchBy(routeTo(new URL(url), {}));
  const controller = new AbortController();
  await fetch(url, { signal: controller.signal });
  controller.abort();
  expect(await (await fetch(url)).text()).toBe('whole');
});

test.for<[string, string, boolean]>([
  ['*', 'https://a.example', true],
  ['other, .EXAMPLE', 'https://a.example', true],
  ['example', 'https://anexample', false],
  ['a.example:443', 'https://a.example', true],
  ['a.example:8443', 'https://a.example', false],
  ['10.0.0.0/8', 'http://10.1.2.3', true],
  ['10.0.0.0/99', 'http://10.1.2.3', false],
  ['::1', 'http://[::1]:8080', true],
  ['[::1]:8080', 'http://[::1]:8080', true],
])('no_proxy=%s exempts %s: %s', ([no_proxy, url, exempt]) => {
  expect(routeTo(new URL(url), { HTTP_PROXY: 'proxy:3128', no_proxy }).proxy).toBe(
    exempt ? undefined : 'http://proxy:3128/',
  );
});
