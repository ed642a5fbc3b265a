import { describe, expect } from 'vitest';
import { chooseModel } from '../../daemon/models/choose.ts';
import { chatChunk } from '../support/model-reply.ts';
import { MODEL_KEY, type Script } from '../support/model-server.ts';
import { APIS, ask, assistant, result, user } from './conversation.ts';
import { sending, test } from './fixture.ts';

const READ = { name: 'Read', input: { file_path: 'a' } };
const deltas = (...list: object[]): Script =>
  sending(list.map((delta) => chatChunk(delta)).join('') + chatChunk({}, 'stop'));
const events = (...list: object[]): Script =>
  sending(list.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''));

describe.each(APIS)('on %s', (api) => {
  test.for([false, true])('text, calls and usage are read (as one body: %s)', async (whole, { server }) => {
    server.script({ text: ['he', 'llo'], calls: [READ, READ], whole });
    const { reply, streamed, body } = await ask(server.env(api));
    expect(server.last.raw).toBe(body.toString());
    expect(streamed).toEqual(whole ? ['hello'] : ['he', 'llo']);
    expect(reply).toMatchObject({ text: 'hello', stop: 'end', calls: [READ, READ], usage: { output_tokens: 2 } });
    expect(reply?.usage.input_tokens).toBe(Math.ceil(body.length / 4));
  });

  test('a character split between deltas is whole, and a lone half is replaced', async ({ server }) => {
    server.script({ text: ['a\ud83d', '\ude42', '\ud83d'] });
    expect((await ask(server.env(api))).streamed).toEqual(['a', '🙂', '\ufffd']);
  });

  test('a reply cut off by max_tokens says so', async ({ server }) => {
    server.script({ calls: [READ], cutOff: true });
    expect((await ask(server.env(api))).reply).toMatchObject({ stop: 'cut_off' });
  });

  test('arguments that are no JSON object are kept apart from the input', async ({ server }) => {
    server.script({ calls: ['{"a": ', '[1]', ''].map((input) => ({ name: 'Read', input })) });
    const { reply } = await ask(server.env(api));
    expect(reply?.calls.map(({ input, malformed }) => [input, malformed])).toEqual([
      [{}, '{"a": '],
      [{}, '[1]'],
      [{}, undefined],
    ]);
  });

  test('an id that is taken, or that another API would refuse, is replaced', async ({ server }) => {
    server.script({ calls: ['fine', 'old', 'functions.Read:0', 'x'.repeat(41)].map((id) => ({ ...READ, id })) });
    const { reply } = await ask(server.env(api), {}, { isCallIdTaken: (id) => id === 'old' });
    expect(reply?.calls.map(({ id }) => id)).toEqual(['fine', 'call_7_1', 'call_7_2', 'call_7_3']);
  });

  test('requests share one connection', async ({ server }) => {
    for (let n = 0; n < 3; n++) {
      await ask(server.env(api));
      await new Promise(setImmediate);
    }
    expect([server.requests.length, server.connections]).toEqual([3, 1]);
  });

  test('the key is sent as a bearer token', async ({ server }) => {
    await ask(server.env(api));
    expect(server.last.headers.authorization).toBe(`Bearer ${MODEL_KEY}`);
  });

  test('a stream that is labelled as JSON, and JSON that is labelled as a stream, are both read', async ({
    server,
  }) => {
    const body = JSON.stringify({
      content: [{ type: 'text', text: 'ok' }],
      choices: [{ message: { content: 'ok' } }],
      output: [{ type: 'message', content: [{ text: 'ok' }] }],
    });
    const labelled = (type: string, text: string): Script => ({
      raw: (response) => response.writeHead(200, { 'content-type': type }).end(text),
    });
    const stream = `data: ${{ chat: '[DONE]', messages: '{"type":"message_stop"}', responses: '{"type":"response.completed"}' }[api]}\n\n`;
    server.script(labelled('text/event-stream', `\n${body}`), labelled('application/json', stream));
    expect((await ask(server.env(api))).reply?.text).toBe('ok');
    expect((await ask(server.env(api))).reply?.stop).toBe('end');
  });
});

test('echo says the messages since the last reply', async () => {
  const messages = [user('old'), assistant({ text: 'x' }), user('apple'), user('grape')];
  const { reply, streamed } = await ask({}, { model: chooseModel({ env: {} }, { model: 'echo' }, null), messages });
  expect([reply?.text, streamed]).toEqual(['apple\ngrape', ['apple\ngrape']]);
});

describe('Messages', () => {
  test('gateways get the headers and the path that they expect', async ({ server }) => {
    await ask({ ...server.env(), ANTHROPIC_BASE_URL: `${server.url}/v1/`, ANTHROPIC_CUSTOM_HEADERS: 'X-Team: a' });
    expect(server.last.headers).toMatchObject({
      'anthropic-version': '2023-06-01',
      'x-api-key': MODEL_KEY,
      'x-team': 'a',
    });
  });

  test('thinking goes back within its context, and no further', async ({ server }) => {
    server.script({ thinking: 'hmm', text: ' ', calls: [{ ...READ, id: 'a' }] });
    const { reply = {} } = await ask(server.env());
    const messages = [user('hi'), assistant(reply), result('a', 'A')];
    await ask(server.env(), { messages });
    expect(server.last.messages[1]?.blocks.map(({ type }) => type)).toEqual(['thinking', 'tool_use']);
    await ask(server.env(), { messages, context: 2, system: 'Changed.' });
    expect(server.last.raw).not.toContain('hmm');
  });

  test('blocks keep their order, and a call may start with no input', async ({ server }) => {
    const thought = { type: 'redacted_thinking', data: 'x' };
    const blocks = [thought, { type: 'text', text: 'One.' }, thought, { type: 'tool_use', id: 'a', name: 'Glob' }];
    const starts = blocks.map((content_block, index) => ({ type: 'content_block_start', index, content_block }));
    server.script(events(...starts, { type: 'message_stop' }));
    const { reply = {} } = await ask(server.env());
    await ask(server.env(), { messages: [user('hi'), assistant(reply), result('a')] });
    expect(server.last.messages[1]?.blocks).toMatchObject(blocks);
  });

  test('the reply ends at message_stop, whatever follows', async ({ server }) => {
    server.script({
      raw: (response) => response.write('data: {"type":"message_stop"}\n\nevent: data\ndata: [DONE]\n\n'),
    });
    expect((await ask(server.env())).reply?.stop).toBe('end');
  });
});

describe('Chat Completions', () => {
  const piece = (fields: object, name: string | undefined, json: string) => ({
    tool_calls: [{ ...fields, function: { name, arguments: json } }],
  });
  const [ONE, TWO] = ['{"n":1}', '{"n":2}'];

  test.for<[string, object[]]>([
    ['one index', [piece({ index: 0, id: 'a' }, 'Read', ONE), piece({ index: 0, id: 'b' }, 'Read', TWO)]],
    ['one index and no id', [piece({ index: 0 }, 'Read', ONE), piece({ index: 0 }, 'Read', TWO)]],
    ['one id', [piece({ index: 0, id: 'a' }, 'Read', ONE), piece({ index: 1, id: 'a' }, 'Read', TWO)]],
    ['no index', [piece({ id: 'a' }, 'Read', '{"n"'), piece({}, undefined, ':1}'), piece({ id: 'b' }, 'Read', TWO)]],
    [
      'interleaved fragments',
      [piece({ index: 0 }, 'Read', '{"n"'), piece({ index: 1 }, 'Read', TWO), piece({ index: 0 }, '', ':1}')],
    ],
    [
      'the name on every fragment',
      [piece({ index: 0 }, 'Read', '{"n"'), piece({ index: 0 }, 'Read', ':1}'), piece({ index: 1 }, 'Read', TWO)],
    ],
  ])('two calls with %s are told apart', async ([, list], { server }) => {
    server.script(deltas(...list));
    const calls = (await ask(server.env('chat'))).reply?.calls ?? [];
    expect(calls.map(({ input }) => input)).toEqual([{ n: 1 }, { n: 2 }]);
    expect(new Set(calls.map(({ id }) => id)).size).toBe(2);
  });

  test('what came beside a call goes back with it, to the same model only', async ({ server }) => {
    const detail = { type: 'reasoning.text', index: 0 };
    server.script(
      deltas(
        { reasoning_content: 'Let me ', reasoning_details: [{ ...detail, text: 'Let me ' }] },
        { reasoning_content: 'look.', reasoning_details: [{ ...detail, text: 'look.', signature: 's' }] },
        piece({ index: 0, id: 'a', extra_content: { google: 'g' } }, 'Read', ONE),
      ),
    );
    const { reply = {} } = await ask(server.env('chat'));
    await ask(server.env('chat'), { context: 2, messages: [user('hi'), assistant(reply), result('a')] });
    expect(server.last.body.messages[2]).toMatchObject({
      reasoning_content: 'Let me look.',
      reasoning_details: [{ ...detail, text: 'Let me look.', signature: 's' }],
      tool_calls: [{ extra_content: { google: 'g' } }],
    });
    await ask(server.env('chat'), { messages: [user('hi'), assistant(reply, 1, 'another'), result('a')] });
    expect(server.last.raw).not.toMatch(/reasoning|extra_content/);
  });

  test('the reply ends at [DONE], though the server stays open', async ({ server }) => {
    server.script({ raw: (response) => response.write(`${chatChunk({ content: 'ok' })}data: [DONE]\n\n`) });
    expect((await ask(server.env('chat'))).reply?.text).toBe('ok');
  });

  test('cached tokens are taken out of the input tokens', async ({ server }) => {
    const usage = { prompt_tokens: 100, completion_tokens: 5, prompt_tokens_details: { cached_tokens: 80 } };
    server.script(events({ choices: [{ delta: { content: null }, finish_reason: 'stop' }] }, { choices: [], usage }));
    expect((await ask(server.env('chat'))).reply?.usage).toMatchObject({
      input_tokens: 20,
      cache_read_input_tokens: 80,
    });
  });
});
