import { createHash } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { testWorld } from '../support/test-world.ts';
import type { World } from '../support/world.ts';

const WAITS = { code: 3 };
const UNATTENDED = { flags: ['--yes', '--allowedTools', 'Bash'] };
const FLOW = `metadata:
  annal.flow: |
    params:
      notes: {type: file}
      title: {type: string}
    confirm: "Publish {notes} as {title}?"`;

const runs = (command: string) => ({ calls: [{ name: 'Bash', input: { command } }] });

async function publishing(): Promise<World> {
  const world = await testWorld();
  world.skill('publish', 'Publish $notes as $title.', FLOW);
  world.write('notes.md', 'Some notes.');
  return world;
}

test('a flow asks on stdout, survives a restart, and names its phases and outputs on stderr', async () => {
  const world = await publishing();
  const asked = await world.run(['-p', '/publish @notes.md'], WAITS);
  expect(asked.out).toMatch(/notes\.md \(from your upload\)\n.*still needs:\n {2}title/);
  expect((await world.run(['-c', '-p', 'Title = «Spring»'], WAITS)).out).toContain('as Spring?');
  expect(world.model.requests).toEqual([]);

  await world.killDaemon();
  world.model.script(runs('printf page > "$ANNAL_OUTPUT_DIR/index.html"'), 'Published.');
  const { out, err } = await world.run(['-c', '-p', 'OK.', '--allowedTools', 'Bash']);
  expect(out).toBe('Published.\n');
  expect(err).toMatch(/confirming → executing\noutput: \S+index\.html\n.*executing → done/);
  expect(await world.json(['runs'])).toMatchObject([
    { confirmed: { how: 'answer' }, outputs: [{ sha256: createHash('sha256').update('page').digest('hex') }] },
  ]);
});

test("a script's state reaches the next run, until start over clears it and the work folder", async () => {
  const world = await publishing();
  world.model.script(runs('annal state set edition 1 && touch "$ANNAL_WORK_DIR/draft"'));
  await world.say('/publish notes=notes.md title=Spring', UNATTENDED);
  world.model.script(runs('annal state get edition'));
  await world.say('/publish', UNATTENDED);
  expect(world.model.last.results[0]?.text).toBe('1\n');

  const { runs: restarted } = await world.say('Start over', WAITS);
  expect(restarted).toMatchObject([{ phase: 'collecting', missing: ['notes', 'title'] }]);
  expect([restarted[0]?.state, readdirSync(join(world.annalHome, 'work', world.session))]).toEqual([{}, []]);
  await world.run(['replay', world.session]);
});

test('a script that reports a failure makes the command fail with its reason', async () => {
  const world = await publishing();
  world.model.script(runs('annal state fail "the site is down"'));
  const ended = await world.say('/publish notes=notes.md title=Spring', { ...UNATTENDED, code: 1 });
  expect(ended).toMatchObject({ result: '/publish failed: the site is down', runs: [{ phase: 'failed' }] });
});

test('an @path inside a quoted value stays in it', async () => {
  const world = await publishing();
  const { question } = await world.say('/publish title="On @notes.md today"', WAITS);
  expect(question?.text).toContain('as On @notes.md today?');
});
