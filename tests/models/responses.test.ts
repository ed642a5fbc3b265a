import { expect } from 'vitest';
import { chooseModel } from '../../daemon/models/choose.ts';
import { encryptedFor } from '../support/responses-request.ts';
import { ask, assistant, calling, IMAGE, result, user } from './conversation.ts';
import { sending, test } from './fixture.ts';

const frame = (event) => `data: ${JSON.stringify(event)}\n\n`;
const events = (...list) => sending(list.map(frame).join(''));
const added = (item, fields) => ({ type: 'response.output_item.added', item, ...fields });
const done = (item, fields) => ({ type: 'response.output_item.done', item, ...fields });
const delta = (kind, delta, fields) => ({ type: `response.${kind}.delta`, delta, ...fields });
const ended = (status, fields) => ({ type: `response.${status}`, response: { status, ...fields } });

const summary = (...texts) => texts.map((text) => ({ type: 'summary_text', text }));
const thought = (id, ...texts) => ({
  type: 'reasoning',
  id,
  summary: summary(...texts),
  encrypted_content: encryptedFor('test'),
});
const message = (text, fields) => ({
  type: 'message',
  role: 'assistant',
  content: [{ type: 'output_text', text }],
  ...fields,
});
const call = (call_id, json = '{}') => ({ type: 'function_call', call_id, name: 'Read', arguments: json });

const on = (server, fields) => ask(server.env('responses'), fields);

test.for([
  [{}, 'responses'],
  [{ OPENAI_BASE_URL: 'https://API.openai.com/v1/' }, 'responses'],
  [{ ANNAL_OPENAI_API: 'chat' }, 'chat'],
  [{ OPENAI_BASE_URL: 'http://127.0.0.1:1/v1' }, 'chat'],
  [{ OPENAI_BASE_URL: 'http://127.0.0.1:1/v1', ANNAL_OPENAI_API: 'responses' }, 'responses'],
  [{ OPENROUTER_API_KEY: 'k', ANNAL_OPENAI_API: 'responses' }, 'chat'],
])('%j chooses %s', ([env, api]) => {
  expect(chooseModel({ env: { OPENAI_API_KEY: 'k', ...env } }, { model: 'gpt-5.6' }, null).api).toBe(api);
});

test('another name for the API is refused', () => {
  const env = { OPENAI_API_KEY: 'k', ANNAL_OPENAI_API: 'rest' };
  expect(() => chooseModel({ env }, { model: 'o3' }, null)).toThrow(/ANNAL_OPENAI_API.*responses, chat/);
});

test("a released session at OpenAI's host moves to Responses", () => {
  const released = { provider: 'openai', api: 'chat', name: 'gpt-5', host: 'api.openai.com', window: 128_000 };
  expect(chooseModel({ env: { OPENAI_API_KEY: 'k' } }, {}, released)).toMatchObject({
    api: 'responses',
    name: 'gpt-5',
  });
});

test.for([
  ['gpt-5.6-sol', undefined, { summary: 'auto' }],
  ['gpt-5.6-sol', 'max', { effort: 'max', summary: 'auto' }],
  ['openai/gpt-5.4', 'max', { effort: 'xhigh', summary: 'auto' }],
  ['gpt-5-mini', 'xhigh', { effort: 'high', summary: 'auto' }],
  ['gpt-5-pro', 'low', { effort: 'high', summary: 'auto' }],
  ['o3', 'low', { effort: 'low', summary: 'auto' }],
  ['gpt-4.1', 'high', undefined],
  ['ft:gpt-4o:team::1', 'high', undefined],
  ['gpt-5-chat-latest', 'high', undefined],
  ['unknown', undefined, undefined],
  ['unknown', 'max', { effort: 'max', summary: 'auto' }],
])('%s at effort %s is sent %j', async ([name, effort, reasoning], { server }) => {
  await on(server, { model: chooseModel({ env: server.env('responses') }, { model: name, effort }, null) });
  const { body } = server.last;
  expect([body.store, body.reasoning, body.include]).toEqual([
    false,
    reasoning,
    reasoning && ['reasoning.encrypted_content'],
  ]);
  const env = { ...server.env('responses'), ANNAL_OPENAI_API: 'chat' };
  const chat = await ask(env, { model: chooseModel({ env }, { model: name, effort }, null) });
  expect(JSON.parse(chat.body.toString()).reasoning_effort).toBe(reasoning?.effort);
});

const OUTPUT = [
  thought('r1', 'One.', 'Two.'),
  message('Looking.', { phase: 'commentary' }),
  call('a'),
  thought('r2', 'Three.'),
  call('b'),
];

test.for([
  ['one body', sending(JSON.stringify({ status: 'completed', error: null, output: OUTPUT }))],
  [
    'whole items',
    events(...OUTPUT.map((item, output_index) => done(item, { output_index })), ended('completed', { output: OUTPUT })),
  ],
  ['the last event alone', events(ended('completed', { output: OUTPUT }))],
])('items that came as %s go back in their order', async ([, script], { server }) => {
  server.script(script);
  const { reply } = await on(server);
  expect(reply).toMatchObject({ text: 'Looking.', thinking: 'One.\n\nTwo.\n\nThree.' });
  await on(server, { messages: [user('hi'), assistant(reply), result('a'), result('b')] });
  expect(server.last.body.input.slice(1, -2)).toEqual(OUTPUT);
});

test('reasoning goes to no other model, context or API', async ({ server }) => {
  server.script(events(ended('completed', { output: OUTPUT })));
  const { reply } = await on(server);
  const after = (...from) => [user('hi'), assistant(reply, ...from), result('a'), result('b')];
  await on(server, { messages: after(1, 'another') });
  expect(server.last.raw).not.toMatch(/reasoning|phase/);
  await on(server, { messages: after(), context: 2 });
  expect(server.last.body.input.slice(1, -2)).toEqual(OUTPUT.filter(({ type }) => type !== 'reasoning'));
  for (const api of ['chat', 'messages']) {
    await ask(server.env(api), { messages: after() });
    expect(server.last.raw).not.toContain(encryptedFor('test'));
  }
});

test('reasoning that is not encrypted, or that led to nothing, stays behind', async ({ server }) => {
  const output = [{ ...thought('r1'), encrypted_content: null }, message('So'), thought('r2')];
  server.script(events(ended('incomplete', { output })));
  const { reply } = await on(server);
  await on(server, { messages: [user('hi'), assistant(reply), user('go on')] });
  expect(server.last.body.input.slice(1, -1)).toEqual([message('So')]);
});

test('parts of a summary, and messages, are paragraphs, though every event has a new id', async ({ server }) => {
  const at = (output_index, item_id) => ({ output_index, item_id });
  server.script(
    events(
      added({ type: 'reasoning', id: '1' }, at(0)),
      ...['One.', 'Two.'].flatMap((text) => [
        { type: 'response.reasoning_summary_part.added' },
        delta('reasoning_summary_text', text, at(0, text)),
      ]),
      done(thought('2', 'One.', 'Two.'), at(0)),
      added({ type: 'message', id: '3' }, at(1)),
      delta('output_text', 'Wait.', at(1, '4')),
      done(message('Wait.', { id: '5' }), at(1)),
      delta('output_text', 'Done.', at(2, '6')),
      ended('completed', {
        output: [thought('7', 'One.', 'Two.'), message('Wait.', { id: '8' }), message('Done.', { id: '9' })],
      }),
    ),
  );
  expect((await on(server)).reply).toMatchObject({ thinking: 'One.\n\nTwo.', text: 'Wait.\n\nDone.' });
});

test("llama.cpp's stream is read, with no indexes and every item ended last", async ({ server }) => {
  const plain = { type: 'reasoning', id: 'rs', summary: [], content: [{ type: 'reasoning_text', text: 'Hm.' }] };
  const output = [{ ...plain, encrypted_content: '' }, call('a', '{"n":1}'), call('b', '{"n":2}')];
  server.script(
    events(
      added({ ...plain, content: [] }),
      delta('reasoning_text', 'Hm.', { item_id: 'rs' }),
      ...output
        .slice(1)
        .flatMap(({ call_id, arguments: json }) => [
          added(call(call_id, '')),
          delta('function_call_arguments', json, { item_id: call_id }),
        ]),
      ...output.map((item) => done(item)),
      ended('completed', { output }),
    ),
  );
  const { reply } = await on(server);
  expect(reply).toMatchObject({ thinking: 'Hm.', calls: [{ input: { n: 1 } }, { input: { n: 2 } }] });
  await on(server, { messages: [user('hi'), assistant(reply), result('a'), result('b')] });
  expect(server.last.body.input.slice(1, -2)).toEqual([plain, ...output.slice(1)]);
});

test("a result's image follows it as the user's", async ({ server }) => {
  await on(server, { messages: [user('hi'), calling('a'), result('a', 'A', IMAGE)] });
  expect(server.last.body.input.slice(2)).toMatchObject([
    { type: 'function_call_output', call_id: 'a', output: 'A' },
    { role: 'user', content: [{ type: 'input_text' }, { image_url: `data:image/png;base64,${btoa('pixels')}` }] },
  ]);
});

const failed = (code) => ended('failed', { error: { code, message: 'It went wrong.' } });
const REFUSAL = { type: 'message', content: [{ type: 'refusal', refusal: 'No.' }] };

test.for([
  [
    'a streamed refusal',
    [delta('refusal', 'No.'), done(REFUSAL), ended('completed')],
    { reply: { stop: 'refusal', text: 'No.' } },
  ],
  [
    'a whole refusal',
    [ended('completed', { output: [REFUSAL, call('a')] })],
    { reply: { stop: 'refusal', text: 'No.', calls: [] } },
  ],
  [
    'a filtered reply',
    [ended('incomplete', { incomplete_details: { reason: 'content_filter' } })],
    { reply: { stop: 'refusal' } },
  ],
  [
    'a reply as long as the cap',
    [ended('completed', { usage: { output_tokens: 32_000 } })],
    { reply: { stop: 'cut_off' } },
  ],
  ['a failure with no error', [ended('failed')], { fault: { cause: 'transient' } }],
  [
    'a fault of the server',
    [failed('server_error')],
    { fault: { cause: 'transient', message: expect.stringContaining('It went wrong.') } },
  ],
  ['a rate limit', [failed('rate_limit_exceeded')], { fault: { cause: 'transient', overloaded: true } }],
  ['a long prompt', [failed('context_length_exceeded')], { fault: { cause: 'overflow' } }],
  ['a refused prompt', [failed('bio_policy')], { fault: { cause: 'refused' } }],
  ['a refused image', [failed('image_too_small')], { fault: { cause: 'bad_image' } }],
  ['the wrong region', [failed('data_residency_mismatch')], { fault: { cause: 'permanent' } }],
  [
    'an error event',
    [{ type: 'error', code: 'insufficient_quota', message: 'Pay.' }],
    { fault: { cause: 'permanent' } },
  ],
  ['a stream with no end', [done(message('Half'))], { fault: { cause: 'transient' } }],
])('%s is known for what it is', async ([, list, outcome], { server }) => {
  server.script(events(...list));
  expect(await on(server)).toMatchObject(outcome);
});

test('cached tokens are taken out of the input, and a gateway says the cost', async ({ server }) => {
  const usage = {
    input_tokens: 100,
    output_tokens: 5,
    input_tokens_details: { cached_tokens: 70, cache_write_tokens: 20 },
    cost: 0.5,
  };
  server.script(events(ended('completed', { usage })));
  expect(await on(server)).toMatchObject({
    cost: 0.5,
    reply: {
      usage: { input_tokens: 10, output_tokens: 5, cache_read_input_tokens: 70, cache_creation_input_tokens: 20 },
    },
  });
});
