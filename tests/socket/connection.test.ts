import { once } from 'node:events';
import { expect, test } from 'vitest';
import { refusal } from '../../shared/errors.ts';
import { FRAME_BYTES } from '../../shared/limits.ts';
import { until } from '../support/program.ts';
import { HELLO, ownClient, plainClient, serve } from './served.ts';

const SESSIONS = { type: 'request', id: 1, method: 'sessions', params: {} };
const PIECE = { kind: 'text', text: 'x'.repeat(100_000) } as const;

test('a request with an Origin header is refused', async () => {
  await expect(plainClient(await serve({}), 'http://localhost')).rejects.toThrow('403');
});

test.each([
  ['text that is not JSON', [HELLO, '{no'], 1008],
  ['a binary frame', [Buffer.from(JSON.stringify(HELLO))], 1008],
  ['a request before the handshake', [SESSIONS], 1008],
  ['a second handshake', [HELLO, HELLO], 1008],
  ['a relative directory', [{ ...HELLO, cwd: 'here' }], 1008],
  ['an oversized frame', [HELLO, 'x'.repeat(FRAME_BYTES + 1)], 1009],
])('%s closes that connection only', async (_, frames, code) => {
  const path = await serve({ sessions: async () => [] });
  const [bad, good] = [await plainClient(path), await ownClient(path)];
  for (const frame of frames) bad.send(frame);
  expect(await bad.closed).toBe(code);
  expect(await good.request('sessions', {})).toEqual([]);
});

test.each([
  ['an unknown method', HELLO, { method: 'constructor' }, 'no method "constructor"'],
  ['an unknown parameter', HELLO, { params: { all: true } }, 'unknown key "all"'],
  ['a missing parameter', HELLO, { method: 'status' }, '"session" must be of type string'],
  ['another protocol', { ...HELLO, protocol: 99 }, {}, 'not 99'],
])('%s is refused by name', async (_, hello, request, message) => {
  const client = await plainClient(await serve({}));
  client.send(hello);
  client.send({ ...SESSIONS, ...request });
  const answer = await until('the answer', () => client.frames[1]);
  expect(answer).toEqual({ type: 'error', id: 1, code: 'refused', message: expect.stringContaining(message) });
});

test('requests on one connection run side by side, and each gets its own answer', async () => {
  const path = await serve({
    log: (_, caller) => once(caller.signal, 'abort').then(() => null),
    status: () => Promise.reject(refusal('no such session')),
  });
  const client = await ownClient(path);
  const following = client.request('log', { session: 'a', follow: true });
  await expect(client.request('status', { session: 'b' })).rejects.toMatchObject({ code: 'refused' });
  client.close();
  await expect(following).rejects.toMatchObject({ code: 'failed', dropped: false });
});

test('a request over the frame limit is refused before it is sent', async () => {
  const client = await ownClient(await serve({ sessions: async () => [] }));
  await expect(client.request('search', { text: 'x'.repeat(FRAME_BYTES) })).rejects.toThrow('8 MB');
  expect(await client.request('sessions', {})).toEqual([]);
});

test('a document is sent no faster than the client reads it', async () => {
  let [sent, read, mostAhead] = [0, 0, 0];
  const path = await serve({
    async export(_, caller) {
      for (; sent < 400; sent++) await caller.send(PIECE);
      return null;
    },
  });
  await (await ownClient(path)).request('export', { session: 'a', format: 'md' }, async () => {
    mostAhead = Math.max(mostAhead, sent - ++read);
    await new Promise((resolve) => setTimeout(resolve, 1));
  });
  expect(read).toBe(400);
  expect(mostAhead).toBeLessThan(50);
});

test('a client that falls far behind a live stream is told so, after all that was sent', async () => {
  let [sent, read] = [0, 0];
  const path = await serve({
    async log(_, caller) {
      for (; !caller.signal.aborted; sent++) void caller.send(PIECE);
      return null;
    },
  });
  const following = (await ownClient(path)).request('log', { session: 'a', follow: true }, () => void read++);
  await expect(following).rejects.toMatchObject({ dropped: true });
  expect(read).toBe(sent - 1);
});
