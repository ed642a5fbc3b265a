import { cpSync, mkdirSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PACKAGE_ROOT, VERSION } from '../../shared/installation.ts';
import { until } from '../support/program.ts';
import { testWorld } from '../support/test-world.ts';
import type { World } from '../support/world.ts';

const FOLDERS = ['client', 'daemon', 'shared', 'migrations', 'skills', 'scripts'];
const FILES = ['package.json', 'package-lock.json', 'tsconfig.json', 'your_program.sh'];

/** An unbuilt copy of this checkout, with its packages installed. */
function copyCheckout(world: World): { root: string; program: string } {
  const root = join(world.root, "someone's checkout");
  for (const name of [...FOLDERS, ...FILES]) cpSync(join(PACKAGE_ROOT, name), join(root, name), { recursive: true });
  symlinkSync(join(PACKAGE_ROOT, 'node_modules'), join(root, 'node_modules'));
  return { root, program: join(root, 'your_program.sh') };
}

function setVersion(world: World, root: string, version: string): void {
  const path = join(root, 'package.json');
  world.write(path, JSON.stringify({ ...JSON.parse(world.read(path)), version }));
}

test('simultaneous first runs through symlinks build once, and say so on stderr only', async () => {
  const world = await testWorld();
  const { program } = copyCheckout(world);
  mkdirSync(join(world.root, 'bin'));
  symlinkSync(program, join(world.root, 'link'));
  symlinkSync('../link', join(world.root, 'bin/annal'));
  const runs = await Promise.all([1, 2, 3].map(() => world.run(['--version'], { program: '../bin/annal' })));
  expect(runs.map(({ out }) => out)).toEqual(runs.map(() => `${VERSION}\n`));
  expect(runs.filter(({ err }) => err.includes('building'))).toHaveLength(1);
});

test('a set-up that was killed does not block the next', async () => {
  const world = await testWorld();
  const { root, program } = copyCheckout(world);
  const { child } = await world.run(['--version']);
  mkdirSync(join(root, 'dist'));
  symlinkSync(String(child.pid), join(root, 'dist/.lock'));
  expect((await world.run(['--version'], { program })).out).toBe(`${VERSION}\n`);
});

test('a checkout that does not build runs nothing, until it is mended', async () => {
  const world = await testWorld();
  const { root, program } = copyCheckout(world);
  await world.run(['--version'], { program });
  const path = join(root, 'shared/errors.ts');
  const source = world.read(path);
  rmSync(path);
  expect(await world.run(['--version'], { program, code: 1 })).toMatchObject({ out: '' });
  world.write(path, source);
  expect(await world.run(['--version'], { program })).toMatchObject({ out: `${VERSION}\n`, err: '' });
});

test('a changed checkout explains a busy daemon, which finishes without its files, and replaces an idle one', async () => {
  const world = await testWorld();
  const { root, program } = copyCheckout(world);
  let release = (): void => {};
  const hold = new Promise<void>((resolve) => {
    release = resolve;
  });
  world.model.script({ hold, calls: [{ name: 'Bash', input: { command: 'echo late > ran' } }] }, 'finished');
  const busy = world.start(['-p', 'hello', '--dangerously-skip-permissions'], { program });
  await until('the request', () => world.model.requests.length === 1);
  const oldBuilds = readdirSync(join(root, 'dist')).filter((name) => !name.includes('.'));

  setVersion(world, root, '9.9.9');
  for (const name of oldBuilds) rmSync(join(root, 'dist', name), { recursive: true });
  expect((await world.run(['sessions'], { program, code: 2 })).err).toMatch(/busy.*\n.*annal daemon stop/);
  release();
  expect(await busy.done).toMatchObject({ code: 0, out: 'finished\n' });
  expect(world.read('ran')).toBe('late\n');

  await world.run(['sessions'], { program });
  expect((await world.daemon()).version).toBe('9.9.9');
});

test('a native module that this Node cannot load gets a one-line cure', async () => {
  const world = await testWorld();
  const { root, program } = copyCheckout(world);
  await world.run(['--version'], { program });
  rmSync(join(root, 'node_modules'));
  world.write(join(root, 'node_modules/better-sqlite3/build/Release/better_sqlite3.node'), 'for another Node');
  const { err } = await world.run(['sessions'], { program: join(root, 'dist/annal.cjs'), code: 1 });
  expect(err).toMatch(/^annal: .*npm rebuild better-sqlite3\n$/);
});
