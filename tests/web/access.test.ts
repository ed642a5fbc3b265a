import { once } from 'node:events';
import { existsSync, renameSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { request } from 'node:http';
import { dirname } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { lastRun } from '../support/flows.ts';
import { until } from '../support/program.ts';
import { BYPASS, bash } from '../support/replies.ts';
import { testWorld } from '../support/test-world.ts';
import { serve } from './browser.ts';

async function ask(url, path, headers = {}, body?) {
  const sent = request(new URL(path, url), { headers, method: body === undefined ? 'GET' : 'POST', agent: false }).end(
    body,
  );
  const [response] = await Promise.race([once(sent, 'response'), once(sent, 'upgrade')]);
  return {
    status: response.statusCode,
    headers: response.headers,
    body: response.statusCode === 101 ? '' : await text(response),
  };
}

async function served(world, flags?) {
  const url = await serve(world, flags);
  const cookie = (await ask(url, url.href)).headers['set-cookie'][0].split(';')[0];
  const socket = new WebSocket(`ws://${url.host}/`, { headers: { cookie } });
  onTestFinished(() => socket.terminate());
  const frames = [];
  socket.on('message', (data) => frames.push(JSON.parse(data)));
  await once(socket, 'open');
  const call = (method, params, id = frames.length) => {
    socket.send(JSON.stringify({ type: 'request', id, method, params, abortable: false }));
    return until('an answer', () => frames.find((frame) => frame.id === id && frame.type !== 'item'));
  };
  return { url, cookie, call };
}

const UPGRADE = {
  connection: 'Upgrade',
  upgrade: 'websocket',
  'sec-websocket-version': '13',
  'sec-websocket-key': 'AAAAAAAAAAAAAAAAAAAAAA==',
};

test('every request needs the token, a loopback name and no other site', async () => {
  const world = await testWorld();
  const { url, cookie } = await served(world);
  const strangers = [
    {},
    { cookie: `${cookie}0` },
    { cookie, host: 'rebound.example' },
    { cookie, host: '127.0.0.1.example' },
    { cookie, origin: 'null' },
    { cookie, origin: 'http://127.0.0.1:1' },
    { cookie, 'sec-fetch-site': 'same-site', 'sec-fetch-dest': 'script' },
  ];
  for (const headers of strangers) {
    const tries = [ask(url, '/', { ...headers, ...UPGRADE }), ask(url, '/uploads', headers, 'x')];
    for (const path of ['/', '/page.js', '/runs', '/outputs/a/b']) tries.push(ask(url, path, headers));
    for (const { status } of await Promise.all(tries)) expect([401, 403], JSON.stringify(headers)).toContain(status);
  }
  expect((await ask(url, '/runs', { cookie })).headers['content-security-policy']).toContain("default-src 'none'");
  expect((await world.run(['web', '--no-open', '--port', url.port], { code: 2 })).err).toContain('in use');
});

test('a page has only the methods on the list, and an auditor only those that read', async () => {
  const world = await testWorld();
  await world.say('hello');
  const [own, auditor] = await Promise.all([served(world), served(world, ['--read-only'])]);
  const prompt = { text: 'hi', detach: true };
  expect((await own.call('prompt', prompt)).type).toBe('response');
  expect((await auditor.call('status', { session: world.session })).type).toBe('response');
  const refused = [
    await own.call('delete', { session: world.session }),
    await own.call('constructor', {}),
    await own.call('verify', { file: 'any.jsonl' }),
    await auditor.call('prompt', prompt),
    await auditor.call('undo', { session: world.session }),
  ];
  expect(refused.map(({ code }) => code)).toEqual(Array(5).fill('refused'));
  expect((await ask(auditor.url, '/uploads?name=a', { cookie: auditor.cookie }, 'x')).status).toBe(405);
  const { body: path } = await ask(own.url, '/uploads?name=../../a.txt', { cookie: own.cookie }, 'sent');
  expect([path.replace(/[\da-f-]{36}/, 'ID'), world.read(path)]).toEqual([
    `${world.annalHome}/uploads/ID/a.txt`,
    'sent',
  ]);
});

test('only a recorded output is served, as a download or sandboxed, and only as it was recorded', async () => {
  const world = await testWorld();
  world.skill('job', 'Do it.');
  world.model.script(bash('echo "<script>1</script>" > "$ANNAL_OUTPUT_DIR/é \\"x.html"'), 'done');
  await world.say('/job', { flags: BYPASS });
  const {
    id,
    outputs: [{ path, sha256 }],
  } = await lastRun(world);
  const { url, cookie } = await served(world);
  const get = (query) => ask(url, `/outputs/${id}/${sha256}${query}`, { cookie });
  expect((await get('')).headers).toMatchObject({
    'content-type': 'application/octet-stream',
    'content-disposition': "attachment; filename*=UTF-8''%C3%A9%20%22x.html",
  });
  const viewed = await get('?view');
  expect([viewed.body, viewed.headers['content-security-policy'].split(';')[0]]).toEqual([
    '<script>1</script>\n',
    'sandbox',
  ]);
  expect((await get('0')).status).toBe(400);
  const folder = dirname(path);
  renameSync(folder, `${world.cwd}/elsewhere`);
  symlinkSync(`${world.cwd}/elsewhere`, folder);
  expect((await get('')).status).toBe(400);
  rmSync(folder);
  renameSync(`${world.cwd}/elsewhere`, folder);
  rmSync(path);
  symlinkSync(world.write('secret', 'SECRET'), path);
  expect(await get('?view')).toMatchObject({ status: 400, body: expect.stringContaining('as it was recorded') });
});

test.skipIf(process.platform !== 'linux')(
  'a browser is opened through a private file, which Ctrl-C removes',
  async () => {
    const world = await testWorld();
    world.write('opened', '');
    world.write('bin/xdg-open', '#!/bin/sh\nprintf %s "$*" > opened\n', 0o755);
    const server = world.start(['web', '--json', '--port', '0'], {
      env: { PATH: `${world.cwd}/bin:${world.env.PATH}` },
    });
    const file = await until('the opener', () => server.out.includes('}') && world.read('opened'));
    expect(world.read(file)).toContain(JSON.parse(server.out).url);
    expect(statSync(dirname(file)).mode & 0o77).toBe(0);
    server.child.kill('SIGINT');
    await server.done;
    expect(existsSync(file)).toBe(false);
  },
);
