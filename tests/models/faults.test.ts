import { once } from 'node:events';
import { describe, expect } from 'vitest';
import { startModelServer } from '../support/model-server.ts';
import { APIS, ask } from './conversation.ts';
import { sending, test } from './fixture.ts';

describe.each(APIS)('on %s', (api) => {
  test.for<[number, string, object]>([
    [401, 'invalid x-api-key', { cause: 'permanent' }],
    [408, 'slow', { cause: 'transient' }],
    [529, 'Overloaded', { cause: 'transient' }],
    [400, 'prompt is too long: 210000 tokens > 200000 maximum', { cause: 'overflow', window: 200_000 }],
    [400, "This model's maximum context length is 8192 tokens", { cause: 'overflow', window: 8192 }],
    [
      400,
      'request (5000 tokens) exceeds the available context size (4096 tokens)',
      { cause: 'overflow', window: 4096 },
    ],
    [413, 'Request too large', { cause: 'overflow' }],
    [500, 'Conversation roles must alternate user/assistant', { cause: 'alternating_roles' }],
    [500, 'image input is not supported', { cause: 'no_images' }],
    [500, 'invalid string: surrogate U+D800', { cause: 'permanent' }],
  ])('%i "%s" is one attempt, with its cause', async ([status, error, expected], { server }) => {
    server.script({ status, error });
    const { fault } = await ask(server.env(api));
    expect(fault).toMatchObject({ ...expected, message: expect.stringContaining(`${status}: ${error}`) });
    expect(server.requests).toHaveLength(1);
  });

  test.for<[string, number]>([
    ['0', 0],
    ['1.5', 1500],
    ['86400', 60_000],
    ['Wed, 21 Oct 2015 07:28:00 GMT', 0],
  ])('retry-after: %s is a wait of %i ms', async ([header, wait], { server }) => {
    server.script({ status: 429, headers: { 'retry-after': header } });
    expect((await ask(server.env(api))).fault).toMatchObject({ cause: 'transient', retry_after_ms: wait });
  });

  test.for<[string, number, string, string]>([
    ['{"message":"no such model"}', 400, 'permanent', 'no such model'],
    ['Bad\ngateway', 502, 'transient', '502: Bad gateway'],
    ['', 307, 'permanent', 'Redirects'],
    ['<html>Sign in</html>', 200, 'permanent', 'base URL'],
    ['{"error":{"message":"no credit","code":402}}', 200, 'permanent', 'no credit'],
    ['event: error\ndata: {"error":{"type":"overloaded_error","message":"Busy"}}\n\n', 200, 'transient', 'Busy'],
    ['data: {"error":{"message":"Gone","code":502}}\n\n', 200, 'transient', 'Gone'],
    ['data: {"cho\n\n', 200, 'transient', 'not JSON'],
    ['', 200, 'transient', 'before the reply was whole'],
  ])('the body %j with status %i is %s', async ([body, status, cause, words], { server }) => {
    server.script(sending(body, status));
    expect((await ask(server.env(api))).fault).toMatchObject({ cause, message: expect.stringContaining(words) });
  });

  test('a dropped stream is transient, and its text was seen', async ({ server }) => {
    server.script({ text: 'half', cut: true });
    expect(await ask(server.env(api))).toMatchObject({ fault: { cause: 'transient' }, streamed: ['half'] });
  });

  test('a kept connection that the server has closed is tried again at once', async ({ server }) => {
    server.script('first', { raw: (response) => response.destroy() });
    await ask(server.env(api));
    await new Promise(setImmediate);
    expect((await ask(server.env(api))).fault).toMatchObject({ cause: 'transient', retry_after_ms: 0 });
  });

  test('a server that is down is named', async () => {
    const gone = await startModelServer();
    const env = gone.env(api);
    await gone.close();
    expect((await ask(env)).fault).toEqual({
      cause: 'transient',
      message: expect.stringContaining('ECONNREFUSED 127.0.0.1'),
    });
  });

  test('keep-alives do not hold off a stall', async ({ server }) => {
    const empty = api === 'chat' ? 'data: {"choices":[{"delta":{"content":""}}]}\n\n' : '';
    server.script({
      raw(response) {
        const timer = setInterval(() => response.write(`: wait\n\nevent: ping\ndata: {"type":"ping"}\n\n${empty}`), 5);
        response.on('close', () => clearInterval(timer));
      },
    });
    const { fault } = await ask({ ...server.env(api), ANNAL_STALL_SECONDS: '0.1' });
    expect(fault).toEqual({ cause: 'transient', message: expect.stringContaining('ANNAL_STALL_SECONDS') });
  });

  test('cancelling closes the request', async ({ server }) => {
    const controller = new AbortController();
    let closed: Promise<unknown> | undefined;
    server.script({
      raw(response) {
        closed = once(response, 'close');
        response.write(': wait\n\n', () => controller.abort());
      },
    });
    expect((await ask(server.env(api), {}, { signal: controller.signal })).fault?.cause).toBe('cancelled');
    await expect(closed).resolves.toBeDefined();
  });
});
