// The sandbox's one way to the network: an HTTP proxy that lets through the hosts that settings name.
import { addAbortListener, once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { connect, type ListenOptions, type LookupFunction } from 'node:net';
import { addAbortSignal, type Duplex, pipeline } from 'node:stream';
import { messageOf } from '../../../shared/errors.ts';
import type { Sandbox } from '../../../shared/events/session.ts';
import { hostOf, isHost } from '../../../shared/hosts.ts';
import type { Environment } from '../../../shared/protocol/frames.ts';
import { matchesDomain } from '../../core/permissions/domain-pattern.ts';
import { percentDecoded } from '../../files/credentials.ts';
import { routeTo, unbracketed } from '../../models/http/route.ts';
import { isPrivate, PrivateAddress, publicLookup } from '../web/address.ts';

const MOST_RECORDED = 50;
const MOST_CONNECTIONS = 256;

/** Listens on the sandbox's own loopback, passes what comes to the proxy's socket, and runs the command. */
const BRIDGE = `const net = require('net'), [socket, port, program, ...args] = process.argv.slice(1);
net.createServer({ allowHalfOpen: true }, (a) => require('stream').pipeline(a, net.connect(socket), a, () => {}))
  .listen(port, '127.0.0.1', () => require('child_process').spawn(program, args, { stdio: 'inherit' }).on('exit', () => process.exit()));
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => {});`;

/** The shell stays as the sandbox's first process, since Node would not reap orphans. */
export const bridgeTo = (socket: string, port: number): string[] =>
  ['/bin/sh', '-c', '"$@"; exit', 'sh'].concat(process.execPath, '-e', BRIDGE, socket, String(port));

type Hosts = Pick<Sandbox, 'allowed_domains' | 'denied_domains'>;

/** `public`: only if its name does not lead to a private address. That takes a pattern with no star. */
export function reachOf(url: URL, { allowed_domains, denied_domains }: Hosts): 'none' | 'public' | 'any' {
  const fitting = (patterns: string[]): string[] =>
    patterns.filter((one) => matchesDomain(`domain:${one}`, { url: url.href }));
  const allowing = fitting(denied_domains).length > 0 ? [] : fitting(allowed_domains);
  if (allowing.some((one) => !one.includes('*'))) return 'any';
  return allowing.length > 0 && !isPrivate(hostOf(url)) ? 'public' : 'none';
}

class Refused extends Error {}

type Destination = { url: URL; host: string; port: number; lookup?: LookupFunction; proxy: string | undefined };

/** The same request, to the host itself or to this machine's own proxy. The host that was judged is the one that is asked for. */
function passOn(
  { method, headers: given }: IncomingMessage,
  { url, proxy, ...direct }: Destination,
): http.ClientRequest {
  const { 'proxy-authorization': _own, 'proxy-connection': _hop, ...kept } = given;
  const common = { method, agent: false, headers: { ...kept, host: url.host } };
  if (!proxy) return http.request({ ...common, ...direct, path: url.pathname + url.search });
  const { protocol, origin, username, password } = new URL(proxy);
  const login = Buffer.from(percentDecoded(`${username}:${password}`)).toString('base64');
  return (protocol === 'https:' ? https : http).request(origin, {
    ...common,
    path: method === 'CONNECT' ? `${url.hostname}:${direct.port}` : url.href,
    headers: { ...common.headers, ...(username && { 'proxy-authorization': `Basic ${login}` }) },
  });
}

function tunnelTo(incoming: IncomingMessage, to: Destination, signal: AbortSignal): Promise<Duplex> {
  return new Promise((resolve, reject) => {
    if (!to.proxy) {
      const socket = connect({ ...to, allowHalfOpen: true, signal }, () => resolve(socket)).on('error', reject);
      return;
    }
    const asking = passOn(incoming, to).on('error', reject).end();
    addAbortListener(signal, () => asking.destroy());
    asking.on('connect', ({ statusCode }, socket, head) => {
      addAbortSignal(signal, socket).on('error', reject).unshift(head);
      if (statusCode === 200) resolve(socket);
      else socket.destroy(new Error(`This machine's proxy answered ${statusCode}.`));
    });
  });
}

type Proxy = { port: number | undefined; refused: Set<string> };

/** `env` says how this machine itself reaches the network. The proxy and all its connections end with `over`. */
export async function startProxy(
  where: ListenOptions,
  hosts: Hosts,
  env: Environment,
  over: AbortSignal,
): Promise<Proxy> {
  const refused = new Set<string>();

  /** Runs `work` if the request may go on, and else gives the answer to it. */
  async function admit(
    incoming: IncomingMessage,
    work: (to: Destination, signal: AbortSignal) => Promise<void>,
  ): Promise<[number, string] | null> {
    const isTunnel = incoming.method === 'CONNECT';
    const url = URL.parse(`${isTunnel ? 'https://' : ''}${incoming.url}`);
    if (!url || !isHost(hostOf(url)) || (!isTunnel && url.protocol !== 'http:')) return [400, 'This is an HTTP proxy.'];
    const port = Number(url.port || (isTunnel ? 443 : 80));
    const closed = new AbortController();
    incoming.socket.once('close', () => closed.abort());
    try {
      const reach = reachOf(url, hosts);
      if (reach === 'none') throw new Refused();
      const lookup = reach === 'public' && { lookup: publicLookup };
      await work(
        { url, host: unbracketed(url.hostname), port, ...lookup, proxy: routeTo(url, env).proxy },
        closed.signal,
      );
      return null;
    } catch (error) {
      if (!(error instanceof Refused || error instanceof PrivateAddress)) return [502, messageOf(error)];
      if (refused.size < MOST_RECORDED) refused.add(`${hostOf(url)}:${port}`);
      return [403, `The sandbox does not allow ${hostOf(url)}:${port}.`];
    }
  }

  const server = http.createServer({ requestTimeout: 0 }, async (incoming, answer) => {
    const fault = await admit(incoming, async (to, signal) => {
      const outgoing = incoming.pipe(passOn(incoming, to));
      addAbortListener(signal, () => outgoing.destroy());
      const response = await new Promise<IncomingMessage>((resolve, reject) =>
        outgoing.on('response', resolve).on('error', reject),
      );
      pipeline(
        response,
        answer.writeHead(response.statusCode ?? 502, { ...response.headers, connection: 'close' }),
        () => {},
      );
    });
    if (fault) answer.writeHead(fault[0], { connection: 'close' }).end(`${fault[1]}\n`);
  });
  server.on('connect', async (incoming, client, head) => {
    client.on('error', () => {}).unshift(head);
    const fault = await admit(incoming, async (to, signal) => {
      const far = await tunnelTo(incoming, to, signal);
      client.write('HTTP/1.1 200 Connected\r\n\r\n');
      pipeline(client, far, client, () => {});
    });
    if (fault) client.end(`HTTP/1.1 ${fault[0]} ${http.STATUS_CODES[fault[0]]}\r\n\r\n`);
  });
  server.maxConnections = MOST_CONNECTIONS;
  const clients = new Set<Duplex>();
  server.on('connection', (client) => clients.add(client.on('close', () => clients.delete(client))));
  addAbortListener(over, () => {
    for (const client of clients) client.destroy();
  });
  await once(server.listen({ ...where, signal: over }), 'listening');
  const address = server.on('error', () => {}).address();
  return { port: typeof address === 'object' ? address?.port : undefined, refused };
}
