import { once } from 'node:events';
import { chmodSync, existsSync, mkdirSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { dirname, join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, test } from 'vitest';
import { MODEL_KEY } from '../support/model-server.ts';
import { builtClient, isAlive, until } from '../support/program.ts';
import { testWorld } from '../support/test-world.ts';

const modeOf = (path: string): number => statSync(path).mode & 0o777;
const ONE_OR_TWO_LINES = /^annal: .*\n(.*\n)?$/;

test('--version, status and stop start nothing', async () => {
  const world = await testWorld();
  await world.run(['--version']);
  await world.run(['daemon', 'stop']);
  expect(await world.daemon()).toMatchObject({ running: false, pid: null });
  expect(existsSync(world.annalHome)).toBe(false);
});

test('stop returns once the process is gone', async () => {
  const world = await testWorld();
  await world.run(['daemon', 'start']);
  const pid = await world.daemonPid();
  await world.run(['daemon', 'stop']);
  expect(isAlive(pid)).toBe(false);
});

test('simultaneous first clients over a stale socket share one daemon', async () => {
  const world = await testWorld();
  await world.run(['daemon', 'start']);
  await world.killDaemon();
  const starts = Array.from({ length: 6 }, () => world.run(['daemon', 'start']));
  expect(new Set((await Promise.all(starts)).map(({ out }) => out)).size).toBe(1);
});

test('the home and the socket are private, even in a folder made beforehand', async () => {
  const world = await testWorld();
  mkdirSync(world.annalHome, { mode: 0o755 });
  await world.run(['daemon', 'start']);
  expect([modeOf(world.annalHome), modeOf((await world.daemon()).socket)]).toEqual([0o700, 0o600]);
});

test('a folder shared between users is refused as a home, and left as it is', async () => {
  const world = await testWorld();
  mkdirSync(world.annalHome);
  chmodSync(world.annalHome, 0o1777);
  expect((await world.run(['sessions'], { code: 2 })).err).toContain('ANNAL_HOME');
  expect(modeOf(world.annalHome)).toBe(0o777);
});

test('a home too long for a socket works, under any of its names', async () => {
  const world = await testWorld();
  const env = { ANNAL_HOME: join(world.root, `a b: 数${'x'.repeat(120)}`) };
  await world.say('hello', { env });
  symlinkSync(env.ANNAL_HOME, world.annalHome);
  const daemon = await world.daemon({ env });
  expect(await world.daemon()).toEqual(daemon);
  expect(modeOf(dirname(daemon.socket))).toBe(0o700);
});

test('an idle daemon leaves, however often its status is asked, but not in the middle of a turn', async () => {
  const world = await testWorld({ env: { ANNAL_IDLE_SECONDS: '1' } });
  world.model.script({ text: 'slow', hold: new Promise((resolve) => setTimeout(resolve, 3000)) });
  await world.run(['-p', 'hello', '--detach']);
  await until('the idle exit', async () => !(await world.daemon()).running);
  const [session] = await world.json<{ id: string }[]>(['sessions']);
  expect((await world.run(['attach', session?.id ?? ''])).out).toBe('slow\n');
});

test('SIGTERM ends a running turn in good order', async () => {
  const world = await testWorld();
  await world.say('hello');
  world.model.script({ text: 'endless', hold: new Promise(() => {}) });
  const run = world.start(['-p', 'go on', '-r', world.session]);
  await until('the request', () => world.model.requests.length === 2);
  process.kill(await world.daemonPid(), 'SIGTERM');
  expect((await run.done).code).not.toBe(0);
  expect((await world.events()).at(-1)?.type).toBe('turn.ended');
});

test('a daemon whose socket was removed listens again', async () => {
  const world = await testWorld();
  await world.run(['daemon', 'start']);
  const before = await world.daemon();
  rmSync(before.socket);
  await world.run(['sessions']);
  expect(await world.daemon()).toEqual(before);
});

test('a daemon whose home was removed gives way, instead of writing to a deleted database', async () => {
  const world = await testWorld();
  const env = { ANNAL_HOME: join(world.root, 'x'.repeat(120)) };
  await world.run(['-p', 'before'], { env });
  const pid = await world.daemonPid({ env });
  rmSync(env.ANNAL_HOME, { recursive: true });
  await world.run(['-p', 'after'], { env });
  await until('the old daemon to leave', () => !isAlive(pid));
  expect(await world.json(['sessions'], { env })).toMatchObject([{ title: 'after' }]);
});

test('a client in a deleted directory can read, but starts no session', async () => {
  const world = await testWorld();
  const inDeleted = (...args: string[]): string[] => [
    '-c',
    'mkdir gone && cd gone && rmdir ../gone && exec "$@"',
    'sh',
    builtClient(),
    ...args,
  ];
  await world.run(inDeleted('sessions'), { program: 'sh' });
  expect((await world.run(inDeleted('-p', 'hello'), { program: 'sh', code: 2 })).err).toContain('gone (deleted)');
});

test.runIf(process.platform === 'linux')("the daemon inherits none of its first client's variables", async () => {
  const world = await testWorld({ env: { ANNAL_FAULT_POINT: 'before-tool:9' } });
  await world.say('hello');
  const environment = readFileSync(`/proc/${await world.daemonPid()}/environ`, 'utf8');
  expect(environment).not.toContain(MODEL_KEY);
  expect(environment.match(/(?<=^|\0)\w+(?==)/g)?.sort()).toEqual([
    'ANNAL_FAULT_POINT',
    'ANNAL_HOME',
    'ANNAL_IDLE_SECONDS',
    'ANNAL_SOCKET',
  ]);
});

test("the headers of the client that started the daemon go with no other client's request", async () => {
  const world = await testWorld();
  await world.say('hello', { env: { ANTHROPIC_CUSTOM_HEADERS: 'x-team: first' } });
  expect(world.model.last.headers['x-team']).toBe('first');
  await world.say('hello');
  expect(world.model.last.headers).not.toHaveProperty('x-team');
});

test('a damaged database is named to every client, and left untouched', async () => {
  const world = await testWorld();
  const damage = 'not a database '.repeat(500);
  const path = world.write(join(world.annalHome, 'annal.db'), damage);
  const runs = await Promise.all([1, 2, 3].map(() => world.run(['sessions'], { code: 1 })));
  for (const { err } of runs) expect([err.includes(path), ONE_OR_TWO_LINES.test(err)]).toEqual([true, true]);
  expect(readFileSync(path, 'utf8')).toBe(damage);
});

test('a database newer than the program is refused', async () => {
  const world = await testWorld();
  await world.say('hello');
  await world.run(['daemon', 'stop']);
  new Database(join(world.annalHome, 'annal.db')).exec('PRAGMA user_version = 9999').close();
  expect((await world.run(['sessions'], { code: 1 })).err).toContain('newer');
});

test('an unreachable PostgreSQL is an error that shows no password, and never a fall back to SQLite', async () => {
  const server = createServer((socket) => socket.destroy());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const world = await testWorld({ env: { ANNAL_DATABASE_URL: `postgres://me:open-sesame@127.0.0.1:${port}/log` } });
  const { err } = await world.run(['sessions'], { code: 1 });
  server.close();
  expect(err).toMatch(ONE_OR_TWO_LINES);
  expect(err + world.read(join(world.annalHome, 'daemon.log'))).not.toContain('sesame');
  expect(existsSync(join(world.annalHome, 'annal.db'))).toBe(false);
});

test("a tool's annal reaches the daemon that runs it", async () => {
  const world = await testWorld();
  world.model.script({
    calls: [{ name: 'Bash', input: { command: 'HOME=/nowhere annal daemon status --json > seen' } }],
  });
  await world.say('look', { flags: ['--permission-mode', 'bypassPermissions'] });
  expect(JSON.parse(world.read('seen'))).toEqual(await world.daemon());
});
