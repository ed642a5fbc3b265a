import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { until } from '../support/program.ts';
import { createWorld } from '../support/world.ts';
import { PNG } from '../tools/workbench.ts';

async function open(options) {
  const world = await createWorld(options);
  onTestFinished(() => world.close());
  return world;
}

const frame = (type, fields = {}) => `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;
const THINKING = frame('content_block_start', { index: 0, content_block: { type: 'thinking', thinking: 'PONDERED' } });

test('each model is asked to think in the way that it takes', async () => {
  const world = await open();
  const adaptive = { type: 'adaptive', display: 'summarized' };
  for (const [flags, thinking, effort, cap] of [
    ['--model sonnet', adaptive, 'medium', 128_000],
    ['--model claude-opus-4-6 --effort xhigh', adaptive, 'high', 64_000],
    ['--model claude-haiku-4-5 --effort low', { type: 'enabled', budget_tokens: 4000 }, undefined, 32_000],
    ['--model unknown', undefined, undefined, 32_000],
    ['--model unknown --effort max', adaptive, 'max', 32_000],
  ]) {
    await world.run(['-p', 'hi', ...flags.split(' ')]);
    const { body } = world.model.last;
    expect([body.thinking, body.output_config?.effort, body.max_tokens]).toEqual([thinking, effort, cap]);
  }
  expect(world.model.refusals).toEqual([]);
});

test('pings keep a thinking model alive, and its thinking outlasts a crash', async () => {
  const world = await open({ env: { ANNAL_STALL_SECONDS: '0.5' } });
  let pings = 0;
  const raw = async (response) => {
    response.write(THINKING);
    for (; !response.destroyed; pings++) await sleep(50).then(() => response.write(frame('ping')));
  };
  world.model.script({ raw });
  world.start(['-p', 'hi', '-n', 'slow']);
  await until('more pings than fit in a stall', () => pings > 25);
  await world.killDaemon();
  await world.run(['attach', 'slow'], { code: 1 });
  const failures = (await world.events('slow')).filter(({ type }) => type === 'model.failed');
  expect(failures.map(({ data }) => [data.cause, data.thinking, data.text])).toEqual([['crash', 'PONDERED', '']]);
});

test('only the image that the server names is dropped, with the thinking that followed it', async () => {
  const world = await open();
  const [good, bad] = ['good', 'bad'].map((name) => Buffer.concat([PNG, Buffer.from(name)]));
  world.model.script({ thinking: 'hm', text: 'seen' });
  await world.say('look', { flags: ['--file', world.write('bad.png', bad), '--file', world.write('good.png', good)] });
  const place = world.model.last.body.messages[1].content.findIndex(({ type }) => type === 'image');
  world.model.script({
    status: 400,
    error: `messages.1.content.${place}.image.source.base64: image exceeds the maximum`,
  });
  const { err } = await world.run(['-p', 'again', '-r', world.session]);
  expect(err).toContain('without 1 image');
  expect([good, bad].map((image) => world.model.last.raw.includes(image.toString('base64')))).toEqual([true, false]);
  expect(world.model.refusals).toEqual([]);
  for (const command of ['verify', 'replay']) await world.run([command, world.session]);
});

test("Claude through OpenRouter has two cache marks, and a server's odd call id goes back to that model alone", async () => {
  const world = await open({ api: 'chat' });
  world.model.script({
    calls: [{ name: 'Read', input: { file_path: world.write('a', 'text') }, id: 'functions.Read:0' }],
  });
  await world.say('go', { code: null });
  const { messages } = world.model.last.body;
  expect(messages.map((message) => JSON.stringify(message).includes('cache_control'))).toEqual([
    true,
    false,
    false,
    true,
  ]);
  expect(messages.at(-1).tool_call_id).toBe('functions.Read:0');
  await world.say('and now', { flags: ['--model', 'openai/gpt-5'] });
  expect(world.model.last.raw).not.toMatch(/functions\.Read|cache_control/);
});

test("settings give a model, variables and a price: the user's at once, and a project's once it is trusted", async () => {
  const world = await open();
  const token = 'a-key-that-only-the-settings-hold';
  const env = { CLAUDE_CONFIG_DIR: join(world.root, 'config') };
  const models = { mine: { window: 9000, price: { input: 2, output: 0 } } };
  world.write('../config/settings.json', JSON.stringify({ model: 'mine', models, env: { ANTHROPIC_API_KEY: token } }));
  world.write('.claude/settings.json', JSON.stringify({ model: 'theirs', env: { GREETING: 'hello' } }));
  const greet = {
    calls: [{ name: 'Bash', input: { command: 'echo "[$GREETING] $ANTHROPIC_API_KEY"' } }],
    usage: { input: 500, output: 1 },
  };
  const turn = async () => {
    world.model.script(greet, { text: 'ok', usage: { input: 500, output: 1 } });
    const { out, err } = await world.run(['-p', 'go', '--allowedTools', 'Bash', '--output-format', 'json'], { env });
    const { body, headers, results } = world.model.last;
    expect([headers['x-api-key'], results[0].text.includes(token)]).toEqual([token, false]);
    return [body.model, JSON.parse(out).total_cost_usd, results[0].text.split(' ')[0], err.includes('not trusted')];
  };
  expect(await turn()).toEqual(['mine', 0.002, '[]', true]);
  await world.run(['trust']);
  expect(await turn()).toEqual(['theirs', null, '[hello]', false]);
});

test("the model is told of the repository, but an untrusted one's filters do not run", async () => {
  const world = await open();
  const git = (...args) =>
    execFileSync('git', args, { cwd: world.cwd, env: { PATH: world.env.PATH, HOME: world.home } });
  git('init', '-q', '-b', 'trunk');
  world.write('.gitattributes', '* filter=x');
  git('add', '.');
  world.write('fresh.txt', '');
  await world.say('hi');
  const { system } = world.model.last;
  expect(system).toMatch(/trunk.*\?\? fresh\.txt/s);
  world.write('later.txt', '');
  await world.say('again');
  expect(world.model.last.system).toBe(system);

  git('config', 'filter.x.clean', 'touch ran; cat');
  world.write('.gitattributes', '* filter=x');
  await world.run(['-p', 'hi']);
  expect([world.model.last.system.endsWith('trunk'), existsSync(join(world.cwd, 'ran'))]).toEqual([true, false]);
});
