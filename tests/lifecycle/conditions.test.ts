import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { builtClient, until } from '../support/program.ts';
import { createWorld } from '../support/world.ts';

async function setUp() {
  const world = await createWorld();
  onTestFinished(() => world.close());
  const args = (prefix) => ['-c', `${prefix} "$0" -p go --permission-mode bypassPermissions`, builtClient()];
  const callUnder = (prefix, ...calls) => {
    world.model.script({ calls });
    return world.run(args(prefix), { program: 'bash' });
  };
  return { world, args, callUnder };
}

const bash = (command) => ({ name: 'Bash', input: { command } });
const REPORT = bash('echo $(nice) $(ulimit -Hn) $(ulimit -St) > report');

test("new files and folders get the caller's umask, whoever started the daemon", async () => {
  const { world, callUnder } = await setUp();
  for (const [umask, modes] of [
    ['000', '777 666 666'],
    ['077', '700 600 600'],
    ['027', '750 640 640'],
  ]) {
    const write = { name: 'Write', input: { file_path: `${umask}/a`, content: '' } };
    await callUnder(`umask ${umask};`, write, bash(`touch ${umask}/b`));
    const found = ['', 'a', 'b'].map((name) => (statSync(join(world.cwd, umask, name)).mode & 0o777).toString(8));
    expect(found.join(' ')).toBe(modes);
  }
});

test.runIf(process.platform === 'linux')("limits and niceness are the caller's, tighter or looser", async () => {
  const { world, callUnder } = await setUp();
  const tight = 'ulimit -n 200; ulimit -St 500; nice -n 5';
  await callUnder('', REPORT);
  const [plain, pid] = [world.read('report'), await world.daemonPid()];
  await callUnder(tight, REPORT);
  expect(world.read('report')).toBe(`${Number.parseInt(plain, 10) + 5} 200 500\n`);
  expect(await world.daemonPid()).toBe(pid);

  await world.run(['daemon', 'stop']);
  await callUnder(tight, REPORT);
  await callUnder('', REPORT);
  expect(world.read('report')).toBe(plain);
});

test('a busy daemon that was started under nice says so', async () => {
  const { world, args, callUnder } = await setUp();
  world.model.script({ calls: [bash('sleep 60')] });
  world.start(args('exec nice -n 5'), { program: 'bash' });
  await until('the first turn', () => world.model.requests.length > 0);
  expect((await callUnder('', REPORT)).err).toContain('a lower priority than yours');
});
