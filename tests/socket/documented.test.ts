import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PACKAGE_ROOT } from '../../shared/installation.ts';
import { PARAMS } from '../../shared/protocol/methods.ts';
import { builtClient } from '../support/program.ts';
import { testWorld } from '../support/test-world.ts';

const PAGE = readFileSync(join(PACKAGE_ROOT, 'docs/protocol.md'), 'utf8');

test('the example client of docs/protocol.md streams a reply, and reports a refusal', async () => {
  const world = await testWorld();
  world.write('ask.mjs', /```js\n(.*?)```/s.exec(PAGE)?.[1] ?? '');
  symlinkSync(join(PACKAGE_ROOT, 'node_modules'), join(world.cwd, 'node_modules'));
  const bin = join(world.root, 'bin');
  mkdirSync(bin);
  symlinkSync(builtClient(), join(bin, 'annal'));
  const options = { program: process.execPath, env: { PATH: `${bin}:${world.env.PATH}` } };

  expect((await world.run(['ask.mjs', '/apple /grape 4127', 'echo'], options)).out).toMatch(
    /blueberry-4127.*cherry-4127/s,
  );
  world.model.script({ text: ['in ', 'two pieces'] });
  expect((await world.run(['ask.mjs', 'hello'], options)).out).toBe('in two pieces');
  expect((await world.run(['ask.mjs', ' '], { ...options, code: 1 })).err).toContain('empty');
});

test('docs/protocol.md has every method, with each of its parameters', () => {
  const rows = PAGE.slice(PAGE.indexOf('## Methods')).split('\n');
  for (const [method, schema] of Object.entries(PARAMS)) {
    const row = rows.find((line) => line.split('|')[1]?.includes(`\`${method}\``));
    expect(row, method).toBeDefined();
    for (const name of Object.keys(schema.shape)) expect(row, method).toContain(name);
  }
});
