import { describe, expect } from 'vitest';
import { MB } from '../../shared/limits.ts';
import type { Script } from '../support/model-server.ts';
import { APIS, ask } from './conversation.ts';
import { sending, test } from './fixture.ts';

const nested = (levels: number): string => `${'{"a":'.repeat(levels)}1${'}'.repeat(levels)}`;
const calls = (count: number, input: string | object = {}): Script => ({
  calls: Array.from({ length: count }, () => ({ name: 'Read', input })),
});

function endless(head: string, piece: string, status = 200): Script {
  const bytes = Buffer.alloc(piece.length * Math.ceil(65_536 / piece.length), piece);
  return {
    raw(response) {
      response.writeHead(status).write(head + bytes);
      response.on('drain', () => response.write(bytes));
    },
  };
}

// One reader decodes the responses of every API.
test.for<[string, () => Script, string]>([
  ['an endless line', () => endless('data: ', 'x'), 'an event past the limit of 16 MB'],
  ['an endless event', () => endless('', `data: ${'x'.repeat(99)}\n`), 'an event past the limit of 16 MB'],
  ['an endless body', () => endless('{"a":"', 'x'), 'limit of 16 MB'],
  ['endless blanks', () => endless('', ' '), 'limit of 16 MB'],
  ['endless pings', () => endless('', `event: ping\ndata: ${'x'.repeat(9999)}\n\n`), 'limit of 100 MB'],
  ['a deep event', () => sending(`data: ${nested(100_000)}\n\n`), '256 levels'],
])('%s fails for good', async ([, script, words], { server }) => {
  server.script(script());
  expect((await ask(server.env())).fault).toEqual({ cause: 'permanent', message: expect.stringContaining(words) });
});

describe.each(APIS)('on %s', (api) => {
  test.for<[string, () => Script, string]>([
    ['a long text', () => ({ text: Array(17).fill('x'.repeat(MB)) }), 'a reply past the limit of 16 MB'],
    ['an endless error', () => endless('', 'no ', 400), '400: (cut at the limit of 1 MB) no no'],
    ['too many calls', () => calls(5001), 'limit of 5000 tool calls'],
    ['a deep input', () => calls(1, nested(257)), '256 levels'],
    ['a deep error', () => sending(nested(100_000), 400), '256 levels'],
    ['a long text that breaks off', () => ({ text: 'x'.repeat(2 * MB), cut: true }), 'not tried again'],
  ])('%s fails for good', async ([, script, words], { server }) => {
    server.script(script());
    const { fault } = await ask(server.env(api));
    expect(fault).toEqual({ cause: 'permanent', message: expect.stringContaining(words) });
  });

  test('a reply at the limits of calls and nesting is accepted', async ({ server }) => {
    server.script(calls(5000), calls(1, nested(256)));
    expect((await ask(server.env(api))).reply?.calls).toHaveLength(5000);
    expect((await ask(server.env(api))).reply?.calls[0]?.input).toEqual(JSON.parse(nested(256)));
  });
});
