import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { chooseModel, modelForSkill } from '../../daemon/models/choose.ts';
import { findClaude, NEWEST } from '../../daemon/models/claude.ts';
import { costOf } from '../../daemon/models/prices.ts';
import { NO_USAGE } from '../../shared/usage.ts';

const ANTHROPIC = { ANTHROPIC_API_KEY: 'a' };
const OPENROUTER = { OPENROUTER_API_KEY: 'r' };
const LOCAL = { OPENAI_BASE_URL: 'http://127.0.0.1:8080/v1', ANNAL_MODEL: 'qwen' };
const local = chooseModel({ env: LOCAL }, {}, null);

test.each([
  [
    { ...ANTHROPIC, ...OPENROUTER, OPENROUTER_BASE_URL: 'http://127.0.0.1/' },
    'openrouter',
    'anthropic/claude-haiku-4.5',
  ],
  [{ ...ANTHROPIC, ...OPENROUTER }, 'anthropic', NEWEST.sonnet],
  [{ ANTHROPIC_AUTH_TOKEN: 't', ANTHROPIC_MODEL: 'opus' }, 'anthropic', NEWEST.opus],
  [{ ...OPENROUTER, ...LOCAL, ANNAL_MODEL: 'sonnet' }, 'openrouter', 'anthropic/claude-sonnet-5.6'],
  [{ ...LOCAL, ANTHROPIC_API_KEY: ' ' }, 'openai', 'qwen'],
  [{ ...ANTHROPIC, ANNAL_MODEL: 'echo' }, 'echo', 'echo'],
])('a new session with %j uses %s', (env, provider, name) => {
  expect(chooseModel({ env }, {}, null)).toMatchObject({ provider, name });
});

test.each([
  [{}, {}, /ANTHROPIC_API_KEY.*--model echo/s],
  [{ OPENAI_API_KEY: 'k' }, {}, /--model/],
  [ANTHROPIC, { provider: 'openrouter' }, /OPENROUTER_API_KEY/],
  [ANTHROPIC, { provider: 'anthropic', model: 'echo' }, /has no model/],
  [ANTHROPIC, { model: '' }, /--model is empty/],
  [{ ...ANTHROPIC, ANTHROPIC_BASE_URL: 'localhost:80' }, {}, /ANTHROPIC_BASE_URL is not a URL/],
  [{ ANTHROPIC_API_KEY: 'two\nlines' }, {}, /ANTHROPIC_API_KEY holds a line break/],
  [{ ...ANTHROPIC, ANNAL_CONTEXT_TOKENS: '32k' }, {}, /ANNAL_CONTEXT_TOKENS is "32k"/],
  [{ ...ANTHROPIC, ANNAL_STALL_SECONDS: '0' }, {}, /ANNAL_STALL_SECONDS is "0"/],
  [{ ...ANTHROPIC, HTTPS_PROXY: 'socks5://127.0.0.1' }, {}, /HTTPS_PROXY is not a URL/],
  [{ ...ANTHROPIC, NODE_EXTRA_CA_CERTS: '/no/such.pem' }, {}, /NODE_EXTRA_CA_CERTS names/],
] as const)('%j with flags %j is refused', (env, flags, message) => {
  expect(() => chooseModel({ env }, flags, null)).toThrow(message);
});

test('a session keeps its provider and model when the environment offers others', () => {
  const env = { ...LOCAL, ...ANTHROPIC, ANNAL_MODEL: 'other' };
  expect(chooseModel({ env }, {}, local)).toEqual(local);
  expect(chooseModel({ env }, { model: 'gemma' }, local)).toMatchObject({ provider: 'openai', name: 'gemma' });
  expect(chooseModel({ env }, { provider: 'anthropic' }, local).name).toBe(NEWEST.sonnet);
});

test('a local session moves to another host only with a flag', () => {
  const cloud = { OPENAI_API_KEY: 'k' };
  expect(() => chooseModel({ env: cloud }, {}, local)).toThrow(/127.0.0.1:8080.*api.openai.com/);
  expect(() => chooseModel({ env: ANTHROPIC }, {}, local)).toThrow(/No credentials for the openai provider/);
  expect(chooseModel({ env: cloud }, { provider: 'openai' }, local)).toMatchObject({
    name: 'qwen',
    host: 'api.openai.com',
  });
});

test('the window comes from the table, unless it is overridden', () => {
  expect(chooseModel({ env: OPENROUTER }, {}, null).window).toBe(200_000);
  expect(chooseModel({ env: { ...OPENROUTER, ANNAL_CONTEXT_TOKENS: '4096' } }, {}, null).window).toBe(4096);
});

test("a skill's model is used only where the provider has it", () => {
  const claude = chooseModel({ env: ANTHROPIC }, {}, null);
  expect(modelForSkill('haiku', claude, { env: ANTHROPIC })?.name).toBe(NEWEST.haiku);
  expect(
    modelForSkill('claude-opus-4-5-20251101', chooseModel({ env: OPENROUTER }, {}, null), { env: OPENROUTER })?.name,
  ).toBe('anthropic/claude-opus-4.5');
  expect(modelForSkill('gpt-4o', claude, { env: ANTHROPIC })).toBeNull();
  expect(modelForSkill('haiku', local, { env: LOCAL })).toBeNull();
});

test('the aliases name the newest models that the SDK lists, and the table has them all', () => {
  const types = readFileSync('node_modules/@anthropic-ai/sdk/resources/messages/messages.d.ts', 'utf8');
  const listed = /export type Model = (.*)/.exec(types)?.[1]?.match(/claude-[\w-]+/g) ?? [];
  const newestFirst = listed.toSorted((a, b) => b.localeCompare(a, 'en', { numeric: true }));
  for (const [family, name] of Object.entries(NEWEST)) expect(newestFirst.find((id) => id.includes(family))).toBe(name);
  expect(listed.filter((name) => !findClaude(name))).toEqual([]);
});

test('each kind of token has its price, and an unknown price is null', () => {
  const usage = {
    input_tokens: 1e6,
    output_tokens: 1e6,
    cache_read_input_tokens: 1e6,
    cache_creation_input_tokens: 1e6,
  };
  const named = (model: string) => chooseModel({ env: ANTHROPIC }, { model }, null);
  expect(costOf(named('claude-sonnet-4-6'), usage)).toBeCloseTo(3 + 15 + 0.3 + 3.75);
  expect(costOf(named('claude-haiku-5-5'), { ...NO_USAGE, input_tokens: 100_000 })).toBeCloseTo(0.01);
  expect(costOf(named('claude-haiku-5-5'), { ...NO_USAGE, input_tokens: 200_000 })).toBeCloseTo(0.1);
  expect([named('unheard-of'), local, named('echo')].map((model) => costOf(model, usage))).toEqual([null, null, 0]);
});

test.each([
  ['fable', {}, { name: NEWEST.fable }],
  ['default', {}, { name: NEWEST.sonnet }],
  ['Opus', { ANTHROPIC_DEFAULT_OPUS_MODEL: 'our-opus' }, { name: 'our-opus', max_tokens: 32_000 }],
  ['claude-sonnet-4-5[1m]', {}, { name: 'claude-sonnet-4-5', window: 1_000_000 }],
  ['opusplan', {}, { name: NEWEST.sonnet, alias: 'opusplan', max_tokens: 128_000 }],
  ['us.anthropic.claude-opus-4-5-20251101-v1:0', {}, { window: 200_000 }],
  ['vertex/claude-opus-4-6@default', {}, { window: 1_000_000, max_tokens: 64_000 }],
  ['gpt-5', {}, { window: 400_000, max_tokens: 100_000 }],
  ['small', { ANNAL_CONTEXT_TOKENS: '8000' }, { max_tokens: 2000 }],
])('%s is understood, and the session keeps it', (model, more, expected) => {
  const preferences = { env: { ...ANTHROPIC, ...more } };
  const chosen = chooseModel(preferences, { model }, null);
  expect(chosen).toMatchObject(expected);
  expect(chooseModel(preferences, {}, chosen)).toEqual(chosen);
});

test('an effort lasts until another model is named', () => {
  const preferences = { env: ANTHROPIC };
  const first = chooseModel(preferences, { effort: 'low' }, null);
  expect([{}, { model: 'other' }].map((flags) => chooseModel(preferences, flags, first).effort)).toEqual([
    'low',
    undefined,
  ]);
});

test("the settings' model yields to variables, and is not forced on a provider that lacks it", () => {
  const named = (env) => chooseModel({ env, model: 'opus' }, {}, null).name;
  expect([ANTHROPIC, { ...ANTHROPIC, ANTHROPIC_MODEL: 'mine' }, OPENROUTER].map(named)).toEqual([
    NEWEST.opus,
    'mine',
    'anthropic/claude-opus-5.6',
  ]);
  expect(() => named({ OPENAI_BASE_URL: LOCAL.OPENAI_BASE_URL })).toThrow(/no default model/);
});

test("other vendors' prices come from the catalogue, which counts cached tokens as input", () => {
  const usage = { ...NO_USAGE, input_tokens: 1e6, cache_read_input_tokens: 1e6 };
  const cost = (model) => costOf(chooseModel({ env: LOCAL }, { model }, null), usage);
  expect(['gpt-5', 'azure/gpt-5', 'deepseek-r1:7b'].map(cost)).toEqual([1.375, 1.375, null]);
});

test('a model from settings keeps its long window where it is respelled', () => {
  const preferences = { env: { OPENROUTER_API_KEY: 'k' }, model: 'claude-sonnet-4-5[1m]' };
  expect(chooseModel(preferences, {}, null)).toMatchObject({ name: 'anthropic/claude-sonnet-4.5', window: 1_000_000 });
});
