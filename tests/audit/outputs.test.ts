import { execFileSync } from 'node:child_process';
import { cpSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { forge, replacing } from './forge.ts';
import { BYPASS, Machine } from './machine.ts';

const bash = (command: string) => ({
  calls: [{ name: 'Bash', input: { command: `cd "$ANNAL_OUTPUT_DIR"; ${command}` } }],
});
const check = (machine: Machine, session = machine.session) => machine.verify({ session, files: true });
const SOUND = { ok: true, outputs: { matched: 1, unchecked: [] } };

async function delivered() {
  const machine = await Machine.start();
  machine.write('.claude/skills/job/SKILL.md', '---\ndescription: A job.\n---\nDo it.\n');
  machine.model.script(bash('echo xq7w9zk > xq7w9zk.txt'), 'done');
  await machine.say('/job', BYPASS);
  const path = (await machine.call('runs', {})).result[0]?.outputs[0]?.path ?? '';
  expect(await check(machine)).toMatchObject(SOUND);
  return { machine, path };
}

test.each([
  ['is gone', 'true'],
  ['has changed', 'echo other > "$0"'],
  ['is no longer a file', 'mkfifo "$0"'],
  ['is no longer a file', 'ln -s /dev/zero "$0"'],
])('an output that %s is named (%s)', async (problem, command) => {
  const { machine, path } = await delivered();
  rmSync(path);
  execFileSync('sh', ['-c', command, path]);
  expect((await check(machine)).faults).toMatchObject([
    { message: expect.stringMatching(`${path} of run \\w+ ${problem}`) },
  ]);
  expect((await machine.verify()).ok).toBe(true);
});

test('what a later turn or a redaction changed is sound, also for a fork made before', async () => {
  const { machine, path } = await delivered();
  const fork = await machine.say('aside', { target: { fork: true } });
  machine.model.script(bash(`echo more >> "${path}"`), 'done');
  await machine.say('add to it', BYPASS);
  for (const session of [machine.session, fork]) expect(await check(machine, session)).toMatchObject(SOUND);
  await machine.call('redact', { session: fork, text: 'xq7w9zk' });
  for (const session of [machine.session, fork]) expect(await check(machine, session)).toMatchObject(SOUND);
});

test("a flow's links count, and a file that its later step removed is not missed", async () => {
  const machine = await Machine.start();
  const steps = [
    {
      name: 'make',
      run: 'cd "$ANNAL_OUTPUT_DIR"; echo 1 > draft; echo 2 > kept; ln -s kept last; ln -s nowhere loose',
    },
    { name: 'tidy', run: 'rm "$ANNAL_OUTPUT_DIR/draft"' },
  ];
  const flow = JSON.stringify({ steps: [steps[0], { name: 'look', approve: 'Fine?' }, steps[1]] });
  machine.write(
    '.claude/skills/job/SKILL.md',
    `---\ndescription: A job.\nmetadata:\n  annal.flow: |\n    ${flow}\n---\n`,
  );
  await machine.say('/job', BYPASS);
  await machine.say('yes', BYPASS);
  expect((await machine.call('runs', {})).result).toMatchObject([{ phase: 'done', outputs: { length: 4 } }]);
  expect(await check(machine)).toMatchObject({ ok: true, outputs: { matched: 3 } });
});

test("an imported session's outputs are looked for in its folder here, and nowhere else", async () => {
  const { machine, path } = await delivered();
  const { session } = machine;
  const [exported, folder] = [await machine.export(), join('outputs', session)];
  const other = await Machine.start();
  await other.import(exported);
  expect(await check(other, session)).toMatchObject({ ok: true, outputs: { matched: 0, unchecked: [path] } });
  cpSync(join(machine.home, folder), join(other.home, folder), { recursive: true });
  expect(await check(other, session)).toMatchObject(SOUND);

  const [copy, outside] = [path.replace(machine.home, other.home), other.write('outside', 'xq7w9zk\n')];
  rmSync(copy);
  symlinkSync(outside, copy);
  expect((await check(other, session)).faults[0]?.message).toContain('not followed');
  for (const named of [outside, `${join(other.home, folder)}/../../../project/outside`]) {
    await other.call('delete', { session });
    await other.import(forge(exported, replacing('outputs.recorded', path, named)));
    expect((await check(other, session)).outputs).toEqual({ matched: 0, unchecked: [named] });
  }
});
