import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { addFlow, lastRun } from '../support/flows.ts';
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
