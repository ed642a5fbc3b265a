import { expect, test } from 'vitest';
import { chatChunk } from '../support/model-reply.ts';
import { until } from '../support/program.ts';
import { startSite } from '../support/site.ts';
import { testWorld } from '../support/test-world.ts';

const calls = (name: string, ...inputs: object[]) => ({ calls: inputs.map((input) => ({ name, input })) });
const allowing = (rules: string) => ({ flags: ['--allowedTools', rules] });
const stream = (text: string) => ({ raw: (response) => response.end(text) });
const events = (...all: { type: string }[]) =>
  stream(all.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(''));

test('a private host is asked about despite a bare rule, and is not reached before the yes', async () => {
  const world = await testWorld();
  const site = await startSite((_, response) => response.setHeader('content-type', 'text/html').end('<h2>Hello</h2>'));
  world.model.script(calls('WebFetch', { url: `http://localhost:${site.port}/` }));
  const { question } = await world.say('go', { ...allowing('WebFetch'), code: 3 });
  expect([question?.rules, site.seen]).toEqual([['WebFetch(domain:localhost)'], []]);
  await world.say('yes');
  expect(world.model.last.results).toMatchObject([{ text: '## Hello', error: false }]);
  await world.run(['replay', world.session]);
});

test("the fetches of one reply run together, and an agent's tools confine them", async () => {
  const world = await testWorld();
  const waiting = [];
  const site = await startSite((_, response) => {
    if (waiting.push(response) === 2) for (const one of waiting) one.end('page');
  });
  const agents = { reader: { description: 'Reads.', prompt: 'Read.', tools: ['WebFetch(domain:127.0.0.1)'] } };
  world.model.script(calls('WebFetch', { url: site.url }, { url: site.url }, { url: `http://localhost:${site.port}` }));
  const flags = ['--agents', JSON.stringify(agents), '--agent', 'reader', '--permission-mode', 'bypassPermissions'];
  await world.say('go', { flags });
  expect(world.model.last.results.map(({ text }) => text)).toEqual(['page', 'page', expect.stringContaining('only')]);
});

const block = (index: number, content_block: object, ...deltas: object[]) => [
  { type: 'content_block_start', index, content_block },
  ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
  { type: 'content_block_stop', index },
];
const PAGE = { url: 'https://a.test/page', title: 'A page' };
const searched = (content: object, web_search_requests: number) =>
  events(
    { type: 'message_start', message: { usage: { input_tokens: 1000 } } },
    ...block(0, { type: 'server_tool_use', id: 's', name: 'web_search' }, { partial_json: '{"query":"q"}' }),
    ...block(1, { type: 'web_search_tool_result', tool_use_id: 's', content }),
    ...block(2, { type: 'text', text: '' }, { type: 'citations_delta', citation: PAGE }, { text: 'Found.' }),
    { type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage: { server_tool_use: { web_search_requests } } },
    { type: 'message_stop' },
  );
const output = [
  { type: 'web_search_call', id: 'a', action: { type: 'search', sources: [{ type: 'url', url: PAGE.url }] } },
  { type: 'web_search_call', id: 'b', action: { type: 'open_page' } },
  { type: 'message', id: 'c', content: [{ text: 'Found.', annotations: [{ type: 'url_citation', ...PAGE }] }] },
];
const SEARCHES = {
  messages: {
    tool: { type: 'web_search_20250305', name: 'web_search', max_uses: 8, blocked_domains: ['b.test'] },
    reply: searched([{ type: 'web_search_result', ...PAGE }], 1),
  },
  responses: {
    tool: { type: 'web_search', filters: { blocked_domains: ['b.test'] } },
    reply: events(...output.map((item, output_index) => ({ type: 'response.output_item.done', output_index, item })), {
      type: 'response.completed',
      response: { output, usage: { input_tokens: 1000 } },
    }),
  },
  chat: {
    tool: { type: 'openrouter:web_search', parameters: { max_uses: 8, excluded_domains: ['b.test'] } },
    reply: stream(
      `${chatChunk({ content: 'Found.', annotations: [{ type: 'url_citation', url_citation: PAGE }] }, 'stop')}data: {"usage":{"cost":0.011}}\n\n`,
    ),
  },
};

test.each(Object.keys(SEARCHES))('a search over %s gives its sources, and its cost counts', async (api) => {
  const world = await testWorld({ api, env: { ANNAL_MODEL: 'priced' } });
  const models = { priced: { price: { input: 1, output: 0 } } };
  world.write(`${world.annalHome}/settings.json`, JSON.stringify({ models }));
  const usage = { input: 1000, output: 0 };
  const input = { query: 'the query', allowed_domains: [], blocked_domains: ['https://b.test/'] };
  world.model.script({ ...calls('WebSearch', input), usage }, SEARCHES[api].reply, { text: 'done', usage });
  const { question } = await world.say('go', { code: 3 });
  expect([question?.rules, world.model.requests.length]).toEqual([['WebSearch'], 1]);
  const { result } = await world.say('yes');
  const [, aside, last] = world.model.requests;
  expect([aside.body.tools, aside.said]).toEqual([[SEARCHES[api].tool], ['Search the web for: the query']]);
  expect([result, last.results[0].text]).toEqual(['done', 'Found.\n\nSources:\n- A page: https://a.test/page']);
  const ended = (await world.events()).find(({ type }) => type === 'turn.ended');
  expect(ended.data.cost_usd).toBeCloseTo(0.013, 6);
});

test('searches that run together, or fail, are on record, and the log verifies and replays', async () => {
  const world = await testWorld();
  const queries = Array.from({ length: 10 }, (_, n) => ({ query: `query ${n}` }));
  const failing = searched({ type: 'web_search_tool_result_error', error_code: 'too_many_requests' }, 0);
  const replies = { 0: failing, 1: { status: 400, error: 'web search is not enabled' } };
  world.model.script(calls('WebSearch', ...queries, { query: 'q', allowed_domains: ['a'], blocked_domains: ['b'] }));
  world.model.otherwise = ({ said: [text] }) => (text ? (replies[text.at(-1)] ?? 'From memory.') : 'done');
  const { out } = await world.run(['-p', 'go', '--allowedTools', 'WebSearch']);
  const { results } = world.model.last;
  expect(out).toBe('done\n');
  expect([0, 1, 2, 10].map((n) => results[n])).toMatchObject([
    { error: true, text: 'The search failed: too_many_requests.' },
    { error: true, text: expect.stringContaining('web search is not enabled') },
    { error: false, text: expect.stringContaining('named no source') },
    { error: true, text: expect.stringContaining('not both') },
  ]);
  const sent = world.model.requests.map(({ raw }) => raw);
  const [{ id }] = await world.json(['sessions']);
  await world.run(['verify', id]);
  await world.run(['replay', id]);
  const request = async (...number: string[]) => (await world.run(['request', id, ...number])).out.trimEnd();
  expect(await request()).toBe(sent.at(-1));
  expect(sent.slice(1, -1)).toContain(await request('2'));
});

test.each(['a cancel', 'a crash'])('after %s in a search, the session goes on, verifies and replays', async (end) => {
  const world = await testWorld();
  await world.say('hello');
  world.model.script(calls('WebSearch', { query: 'q' }), { hold: new Promise(() => {}) });
  const run = world.start(['-p', 'go', '-r', world.session, '--allowedTools', 'WebSearch']);
  await until('the search', () => world.model.requests.length === 3);
  run.child.kill(end === 'a cancel' ? 'SIGINT' : 'SIGSTOP');
  if (end === 'a cancel') await run.done;
  else await world.killDaemon();
  expect((await world.say('again')).result).toBe('ok');
  expect(world.model.last.messages.flatMap(({ results }) => results)).toMatchObject([{ error: true }]);
  for (const check of ['verify', 'replay']) await world.run([check, world.session]);
});

test('a plain chat server is offered no search, and a call to it is told why', async () => {
  const world = await testWorld({ api: 'responses', env: { ANNAL_OPENAI_API: 'chat' } });
  world.model.script(calls('WebSearch', { query: 'q' }));
  await world.say('go', allowing('WebSearch'));
  const { tools, results } = world.model.last;
  expect(tools.filter((name) => name.startsWith('Web'))).toEqual(['WebFetch']);
  expect(results[0].text).toContain('has no web search');
});

test('the step up to https does not get round a rule about its port', async () => {
  const world = await testWorld();
  const proxy = await startSite((_, response) => response.writeHead(301, { location: 'https://127.0.0.1/' }).end());
  const env = { http_proxy: proxy.url, no_proxy: new URL(world.model.url).host };
  world.model.script({ calls: [{ name: 'WebFetch', input: { url: 'http://127.0.0.1/' } }] });
  const rules = ['--allowedTools', 'WebFetch(domain:127.0.0.1)', '--disallowedTools', 'WebFetch(domain:127.0.0.1:443)'];
  await world.say('go', { flags: rules, env });
  expect(world.model.last.raw).toContain('redirects to https://127.0.0.1/');
});
