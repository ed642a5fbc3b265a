import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Client } from '../../client/connection/client.ts';
import { PACKAGE_ROOT } from '../../shared/installation.ts';
import { REQUESTS_AT_ONCE } from '../../shared/protocol/wire.ts';
import { until } from '../support/program.ts';
import { NEVER } from '../support/replies.ts';
import { testWorld } from '../support/test-world.ts';

const { connect } = createRequire(import.meta.url)('annal');

async function connected() {
  const world = await testWorld();
  await world.run(['daemon', 'start']);
  const annal = await connect({ cwd: world.cwd, env: world.env });
  onTestFinished(annal.close);
  return { world, annal };
}

const itemsOf = async (turn) => {
  const items = [];
  for await (const item of turn) items.push(item);
  return items;
};

test('the example in docs/library.md runs, and its process ends', async () => {
  const world = await testWorld();
  world.write('example.mjs', /```js\n(.*?)```/s.exec(readFileSync(join(PACKAGE_ROOT, 'docs/library.md'), 'utf8'))[1]);
  world.write('sales.csv', 'month,revenue\n1,2\n');
  mkdirSync(join(world.cwd, 'node_modules'));
  symlinkSync(PACKAGE_ROOT, join(world.cwd, 'node_modules/annal'));
  const { out } = await world.run(['example.mjs'], { program: process.execPath });
  expect(out).toMatch(/^3 \[ 'goal' \]\n.*revenue.*\nanalyze: done\n$/s);
});

test('a turn outlives its daemon: it ends with a result, and no item comes twice', async () => {
  const { world, annal } = await connected();
  world.model.script({ text: ['one ', 'two'], hold: NEVER });
  const turn = annal.prompt('go');
  let text = '';
  for await (const item of turn) {
    if (item.kind === 'delta') text += item.text;
    if (item.kind === 'delta' && text === 'one two') await world.killDaemon();
  }
  const keys = (await itemsOf(turn)).flatMap((item) => (item.kind === 'delta' ? [] : (item.event?.seq ?? item.kind)));
  const { exit, session_id: session } = await turn.result;
  expect([text, exit, keys, world.model.requests.length]).toEqual(['one two', 1, [...new Set(keys)], 1]);
  expect(await annal.prompt('again', { session }).result).toMatchObject({ exit: 0, session_id: session });
});

test('a signal cancels a turn, before it is stored too, and ends a stream', async () => {
  const { world, annal } = await connected();
  world.model.otherwise = { text: 'slow', hold: NEVER };
  const stop = new AbortController();
  const { signal } = stop;
  const lists = [];
  const following = annal
    .sessions({ follow: true }, { signal, onItem: (item) => lists.push(item) })
    .catch(({ name }) => name);
  const running = annal.prompt('one', { signal });
  await until('the request', () => world.model.requests.length > 0 && lists.length > 0);
  const unstored = annal.prompt('two', { signal });
  stop.abort();
  const results = await Promise.all([running, unstored, annal.prompt('three', { signal })].map(({ result }) => result));
  expect([results.map(({ exit }) => exit), await following]).toEqual([[130, 130, 130], 'AbortError']);
  expect((await annal.sessions()).map(({ state }) => state)).toEqual(['idle', 'idle']);
});

test('a signal ends a wait for an answer, and cancels on a connection that is full', async () => {
  const { world, annal } = await connected();
  const stop = new AbortController();
  const { signal } = stop;
  const waiting = annal.prompt('/analyze', { wait: true, signal });
  for await (const item of waiting) if (item.kind === 'notice') break;
  world.model.otherwise = { text: 'slow', hold: NEVER };
  const running = annal.prompt('one', { signal });
  await until('the request', () => world.model.requests.length > 0);
  const [{ id: session }] = await annal.sessions();
  const watching = Array.from({ length: REQUESTS_AT_ONCE - 1 }, () => annal.attach({ session }));
  await expect(annal.sessions()).rejects.toThrow('the limit');
  for await (const _ of watching.at(-1)) break;
  stop.abort();
  const [left, cancelled] = await Promise.all([waiting, running, ...watching].map(({ result }) => result));
  expect([left.exit, cancelled.exit]).toEqual([130, 130]);
  expect(await annal.inbox()).toMatchObject([{ session_id: left.session_id }]);
});

test('a daemon that would pass over one of the options is not used', async () => {
  const { world, annal } = await connected();
  world.model.script({ text: 'slow', hold: NEVER });
  annal.prompt('keep it busy');
  await until('the request', () => world.model.requests.length > 0);
  const later = new Client({ cwd: world.cwd, env: world.env }, { isGuest: true, needs: ['of_a_later_version'] });
  await expect(later.connect()).rejects.toThrow('is busy');
});

test("errors carry the protocol's code, and a misspelt option is one", async () => {
  const { annal } = await connected();
  await expect(itemsOf(annal.prompt(' '))).rejects.toMatchObject({ code: 'refused' });
  await expect(annal.prompt('hi', { permissionMode: 'plan' }).result).rejects.toThrow(
    'Did you mean "permission_mode"?',
  );
  await expect(annal.cancel({ session: 'none' })).rejects.toMatchObject({ code: 'refused' });
  await expect(annal.answer(undefined, 'yes').result).rejects.toMatchObject({ code: 'refused' });
  annal.close();
  await expect(annal.runs()).rejects.toMatchObject({ code: 'failed' });
});
