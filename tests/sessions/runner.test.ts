import { randomUUID } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { McpServers } from '../../daemon/mcp/servers.ts';
import { Feed } from '../../daemon/server/feed.ts';
import { SessionRunner } from '../../daemon/server/sessions/runner.ts';
import { openStore } from '../../daemon/store/open.ts';
import { temporaryHome } from '../store/place.ts';
import { until } from '../support/program.ts';

const CREATED = { type: 'session.created', actor: 'user', data: { cwd: '/project', name: null } };
const REDACTED = { type: 'content.redacted', actor: 'user', data: { user: 'dev', host: 'laptop', events: [] } };

async function start() {
  const home = temporaryHome();
  const store = await openStore({ home, databaseUrl: null });
  onTestFinished(() => store.close());
  const [id, feed] = [randomUUID(), new Feed()];
  const another = () => new SessionRunner({ store, home, feed, mcp: new McpServers() }, id);
  return { runner: another(), another, feed, id };
}

const record = (runner, input) => runner.write(async (driver) => driver.record(input, 'command'));
const reaches = (runner, status) => until(status, () => runner.status === status && !runner.busy);

test('a read loads it, and a write leases it, drives it and lets it go', async () => {
  const { runner } = await start();
  const seen = [runner.status];
  await runner.read();
  seen.push(runner.status);
  await runner.write(async (driver) => {
    seen.push(runner.status);
    driver.record(CREATED, 'command');
  });
  seen.push(runner.status);
  expect(seen).toEqual(['unloaded', 'idle', 'leased', 'driving']);
  await reaches(runner, 'idle');
  expect((await runner.read()).state.seq).toBe(1);
});

test('a write that is refused lets it go too', async () => {
  const { runner } = await start();
  await expect(runner.write(() => Promise.reject(new Error('refused')))).rejects.toThrow('refused');
  await reaches(runner, 'idle');
});

test('a rewrite unloads it', async () => {
  const { runner } = await start();
  await record(runner, CREATED);
  await reaches(runner, 'idle');
  expect([await runner.rewrite(async () => 'done'), runner.status]).toEqual([{ value: 'done' }, 'unloaded']);
});

test('a commit that fails unloads it and tells its followers, and the next read has what is stored', async () => {
  const { runner, another, feed, id } = await start();
  await record(runner, CREATED);
  await reaches(runner, 'idle');
  const rival = another();
  await record(rival, REDACTED);
  await reaches(rival, 'idle');

  const news = [];
  feed.subscribe(id, ({ kind }) => news.push(kind));
  await record(runner, REDACTED);
  await reaches(runner, 'unloaded');
  expect([news, (await runner.read()).state.seq]).toEqual([['failed'], 2]);
});
