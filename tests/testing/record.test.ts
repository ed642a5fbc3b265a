import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { addFlow, lastRun, signer } from '../support/flows.ts';
import { agent, bash, call } from '../support/replies.ts';
import { testWorld } from '../support/test-world.ts';

const record = async (world) => (await world.json(['test', '--record', (await lastRun(world)).id])).file;

test('a recorded case has the files as the run found them, names no path of this machine, and passes', async () => {
  const world = await testWorld();
  const skill = addFlow(world, { params: { data: { type: 'file' } }, confirm: 'Go?' }, { body: 'Use $data.' });
  world.write('.claude/settings.json', JSON.stringify({ permissions: { allow: ['Edit', 'Bash(curl *)'] } }));
  const notes = world.write('notes.txt', 'before');
  const upload = world.write('../else/data.bin', Buffer.from([0, 255, 1]));
  await world.run(['trust']);
  await world.say('/job', { flags: ['--file', upload], code: 3 });
  const edit = call('Edit', { file_path: notes, old_string: 'before', new_string: 'after' });
  const output = bash('cp notes.txt "$ANNAL_OUTPUT_DIR/n.txt"; sh -c true');
  world.model.script(call('Read', { file_path: notes }), edit, agent('look'), 'looked', output, 'done');
  await world.say('yes', { code: 3 });
  await world.say('yes');
  const file = await record(world);
  const text = world.read(file);
  for (const part of ['notes.txt: before', 'question: permission', 'outputs: [n.txt]', '--allowedTools=Edit'])
    expect(text).toContain(part);
  for (const part of [world.root, 'curl']) expect(text).not.toContain(part);
  expect((await world.run(['test', '--record', (await lastRun(world)).id], { code: 2 })).err).toContain(
    'exists already',
  );
  rmSync(upload);
  await world.run(['test', 'job']);
  world.write(skill, world.read(skill).replace(',"confirm":"Go?"', ''));
  await world.run(['test', 'job'], { code: 1 });
});

test("a bundled skill's case goes in the project, and begins where a value was first given", async () => {
  const world = await testWorld();
  world.write('a.csv', 'a,b\n1,2\n');
  await world.say('UNRELATED');
  await world.say('/analyze file=a.csv goal=first', { flags: ['--yes'] });
  await world.say('/analyze goal=second', { flags: ['--yes'], stdin: 'PIPED' });
  const file = await record(world);
  expect(world.read(file)).toMatch(/^skill: analyze\n.*goal=first.*goal=second.*stdin: .*PIPED/s);
  expect(world.read(file)).not.toContain('UNRELATED');
  rmSync(join(world.cwd, 'a.csv'));
  await world.run(['test', 'tests']);
});

test('a case has the folders, scripts and remembered rules that its run relied on, and ends where one signed', async () => {
  const world = await testWorld();
  const steps = [
    { name: 'build', run: './build.sh "$from"' },
    { name: 'note', prompt: 'Note it.' },
    { name: 'ok', approve: 'Ship?', signers: 'signers' },
  ];
  addFlow(world, { params: { from: { type: 'directory' }, data: { type: 'file' }, text: {} }, steps });
  const { key, line } = signer(world, 'releaser');
  world.write('.claude/skills/job/signers', line);
  world.write('build.sh', '#!/bin/sh\ncat "$1/deep/a"', 0o755);
  world.write('in/deep/a', 'A');
  world.write('../data', 'D');
  await world.run(['trust']);
  world.model.script(bash('touch x'), 'ok', bash('touch x'), 'ok');
  await world.say('touch it', { code: 3 });
  await world.say('yes', { flags: ['--remember', 'session'] });
  await world.say('/job from=in data=../data text=/(/', { flags: ['--yes'], code: 3 });
  await world.run(['approve', (await world.json(['inbox']))[0].id, '--key', key]);
  const { id } = await lastRun(world);
  await world.run(['resume', id]);
  expect((await world.run(['test', '--record', id])).err).toContain('no case can sign');
  await world.run(['test', 'job']);
});

test('a run that no case could repeat is refused', async () => {
  const world = await testWorld();
  const refusal = async () => (await world.run(['test', '--record', (await lastRun(world)).id], { code: 2 })).err;
  addFlow(world, { steps: [{ name: 'look', run: 'test -f there' }] });
  await world.run(['trust']);
  await world.say('/job', { flags: ['--yes'], code: 1 });
  world.write('there', '');
  await world.run(['resume', (await lastRun(world)).id]);
  expect(await refusal()).toContain('was resumed');
  addFlow(world, { params: { data: { type: 'file' } } });
  await world.say('/job data=late.csv', { code: 3 });
  world.write('late.csv', '');
  await world.say('data=late.csv');
  expect(await refusal()).toContain('late.csv appear');
  world.skill('read', 'Read it.');
  world.model.script(call('Read', { file_path: world.write('../else/far', '') }), 'ok');
  await world.say('/read', { flags: ['--add-dir', '../else'] });
  expect(await refusal()).toContain('else/far');
});
