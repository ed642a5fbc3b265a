import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { reachOf } from '../../daemon/tools/sandbox/proxy.ts';
import { boxed } from './box.ts';

async function site() {
  const got: string[] = [];
  const server = createServer(async (request, response) => {
    got.push(`${request.headers.host} ${request.url} ${await text(request)}`.trim());
    response.end('PAGE');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { server, got, host: `127.0.0.1:${server.address().port}` };
}

test('only the hosts that settings name are reached, plainly or by a tunnel, and the others are on record', async () => {
  const [open, closed] = [await site(), await site()];
  const { world, inside } = await boxed({ network: { allowedDomains: [open.host] } });
  const results = await inside([
    `curl -sf -d body -H 'Host: other.test' http://${open.host}/plain`,
    `curl -sf --proxytunnel http://${open.host}/tunnel`,
    `curl -sf http://${closed.host}/`,
    `curl -sf --proxytunnel http://${closed.host}/`,
    `curl -sf --noproxy '*' http://${open.host}/direct`,
  ]);
  expect(results.map(({ text, error }) => error || text)).toEqual(['PAGE', 'PAGE', true, true, true]);
  expect([open.got, closed.got]).toEqual([[`${open.host} /plain body`, `${open.host} /tunnel`], []]);
  expect(results[2].text).toContain(`refused ${closed.host}`);
  const finished = (await world.events()).filter(({ type }) => type === 'tool.finished');
  expect(finished.flatMap(({ data }) => data.refused_hosts ?? [])).toEqual([closed.host, closed.host]);
});

test("it goes through the machine's own proxy, whose login the command does not see", async () => {
  const [far, own] = [await site(), await site()];
  const logins: unknown[] = [];
  own.server.on('connect', ({ headers }, client) => {
    logins.push(headers['proxy-authorization']);
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    client.pipe(connect(Number(far.host.split(':')[1]), '127.0.0.1')).pipe(client);
  });
  const { world, inside } = await boxed({ network: { allowedDomains: [far.host] } });
  Object.assign(world.env, { HTTP_PROXY: `http://user:pass@${own.host}`, NO_PROXY: new URL(world.model.url).host });
  const results = await inside([
    `curl -sf http://${far.host}/a`,
    `curl -sf --proxytunnel http://${far.host}/b`,
    'env | grep -c user:',
  ]);
  expect(results.map(({ text }) => text.split('\n')[0])).toEqual(['PAGE', 'PAGE', '0']);
  expect([own.got, far.got, logins]).toEqual([
    [`${far.host} http://${far.host}/a`],
    [`${far.host} /b`],
    [`Basic ${btoa('user:pass')}`],
  ]);
});

test('a command reaches a server of its own where settings do not mean this machine', async () => {
  const { inside } = await boxed({ network: { allowedDomains: ['example.test'] } });
  const serve = `node -e 'http.createServer((_, r) => r.end("OWN")).listen(8000, "127.0.0.1", () => fs.writeFileSync("up", ""))' &`;
  expect(await inside([`${serve} until [ -e up ]; do sleep 0.05; done; curl -sf http://127.0.0.1:8000`])).toMatchObject(
    [{ text: 'OWN' }],
  );
});

// Nothing here is looked up or connected to.
test.each([
  ['https://a.example.test', ['*.example.test'], [], 'public'],
  ['https://example.test', ['*.example.test'], [], 'none'],
  ['https://EXAMPLE.test.', ['example.test'], [], 'any'],
  ['https://a.example.test', ['*.example.test'], ['a.example.test'], 'none'],
  ['http://10.0.0.1', ['*'], [], 'none'],
  ['http://0x7f.1', ['*'], [], 'none'],
  ['http://localhost:81', ['localhost:80'], [], 'none'],
])('%s, with %j allowed and %j denied, has the reach %s', (url, allowed_domains, denied_domains, reach) =>
  expect(reachOf(new URL(url), { allowed_domains, denied_domains })).toBe(reach),
);
