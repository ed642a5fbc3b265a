import { existsSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { RunView, StatusView } from '../../shared/protocol/views.ts';
import { isAlive, until } from '../support/program.ts';
import { clusterForFile } from './file-cluster.ts';
import { addSurveyFlow, BYPASS, bash, gate, NEVER, requestsMade, teamOn } from './team.ts';

const cluster = await clusterForFile();

test('a flow begun on one machine is confirmed on another, with its key and its name', async () => {
  const { world, second } = await teamOn(cluster);
  addSurveyFlow(world);
  await world.say('/survey goal=outliers', { code: 3 });
  await world.say('yes', second);

  expect(world.model.last.said.join()).toContain('Survey the data for outliers.');
  expect(world.model.last.headers['x-api-key']).toBe(second.env.ANTHROPIC_API_KEY);
  const [run] = await world.json<RunView[]>(['runs']);
  expect(run).toMatchObject({ phase: 'done', confirmed: { how: 'answer', host: hostname() } });
  for (const args of [
    ['run', run?.id ?? ''],
    ['log', world.session],
    ['export', world.session, '--format', 'html'],
  ])
    expect((await world.run(args)).out).toContain(hostname());
  expect(existsSync(join(world.annalHome, 'annal.db'))).toBe(false);
});

test('a permission granted on another machine runs the tool there', async () => {
  const { world, second } = await teamOn(cluster);
  world.model.script(bash('touch made && echo "home=$HOME"'), 'Done.');
  await world.say('go', { code: 3 });
  await world.say('yes', second);
  expect(world.model.last.results[0]?.text).toContain(`home=${second.env.HOME}`);
});

test('prompts sent from three machines at once make one history, and each gets its own reply', async () => {
  const { world, second, third } = await teamOn(cluster);
  await world.say('begin');
  world.model.otherwise = ({ said }) => `re ${said.join('+')}`;
  const senders = [{}, second, third, {}, second, third];
  const results = await Promise.all(senders.map((machine, n) => world.say(`job ${n}`, machine)));

  expect(results.map(({ result }) => result)).toEqual(senders.map((_, n) => `re job ${n}`));
  expect(world.model.last.messages).toHaveLength(2 * senders.length + 1);
  await world.run(['verify']);
});

test('another machine sees a reply while it streams, and then every event', async () => {
  const { world, second, third } = await teamOn(cluster);
  await world.say('begin');
  const follower = world.start(['log', world.session, '--follow', '--json'], second);
  const watcher = { ...third, cwd: world.root };
  const rest = gate();
  world.model.script({ text: ['so far', ' so good'], hold: rest.opened });
  const turn = world.say('go');
  await requestsMade(world, 2);
  const flags = ['--output-format', 'stream-json', '--include-partial-messages'];
  const attached = world.start(['attach', world.session, ...flags], watcher);
  await until('the text to reach the third machine', () => attached.out.includes('so good') || attached.code !== null);
  expect([attached.code, attached.err]).toEqual([null, '']);

  rest.open();
  await turn;
  expect((await attached.done).code).toBe(0);
  const { out } = await world.run(['log', world.session, '--json']);
  await until('the follower to catch up', () => follower.out.length >= out.length);
  expect(follower.out).toBe(out);
});

test('a cancel from another machine stops the turn and its tool', async () => {
  const { world, second } = await teamOn(cluster);
  await world.say('begin');
  world.model.script(bash('echo $$ > starting; mv starting pid; sleep 60'));
  const turn = world.say('go', { flags: BYPASS, code: 130 });
  await until('the tool', () => existsSync(join(world.cwd, 'pid')));
  await world.run(['cancel', world.session], second);

  expect(isAlive(Number(world.read('pid')))).toBe(false);
  await turn;
  expect((await world.say('next', second)).result).toBe('ok');
});

test('"start over" from another machine stops a run that is executing, and clears its values', async () => {
  const { world, second } = await teamOn(cluster);
  addSurveyFlow(world);
  await world.say('/survey goal=outliers', { code: 3 });
  world.model.script({ text: 'Working', hold: NEVER });
  const turn = world.say('yes', { code: 130 });
  await requestsMade(world, 1);

  const { question } = await world.say('start over', { ...second, code: 3 });
  expect(question).toMatchObject({ kind: 'collect', missing: ['goal'] });
  await turn;
  const { runs } = await world.json<StatusView>(['status', world.session]);
  expect(runs).toMatchObject([{ phase: 'collecting', params: {} }]);
});

test("a tool's `annal state` reaches the shared log, with no URL in its environment", async () => {
  const { world, second } = await teamOn(cluster);
  world.skill('count', 'Count.');
  world.model.script(bash('annal state set seen 3'), 'Saved.', bash('annal state get seen'), 'Read.');
  await world.say('/count', { flags: BYPASS });
  await world.say('/count', { flags: BYPASS, ...second });
  expect(world.model.last.results).toMatchObject([{ text: expect.stringMatching(/^3\s*$/), error: false }]);
});
