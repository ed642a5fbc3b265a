import { readdirSync, readFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { expect, test } from 'vitest';
import type { RunView, SkillStats } from '../../shared/protocol/views.ts';
import { addFlow } from '../support/flows.ts';
import { BYPASS, bash, call } from '../support/replies.ts';
import { testWorld } from '../support/test-world.ts';

test('a command and its output are found, until they are redacted or deleted', async () => {
  const world = await testWorld();
  world.model.script(bash('echo Quokka-77 | rev'));
  await world.say('go', { flags: BYPASS });
  expect(await world.json(['search', 'quokka-77'])).toMatchObject([{ kind: 'command' }]);
  expect(await world.json(['search', '77-akkouq'])).toMatchObject([{ kind: 'output' }]);
  const onDisk = () =>
    readdirSync(world.annalHome)
      .filter((name) => name.startsWith('annal.db'))
      .map((name) => readFileSync(join(world.annalHome, name), 'latin1').toLowerCase())
      .join();
  await world.run(['redact', world.session], { stdin: 'Quokka-77' });
  expect(onDisk()).not.toContain('quokka-77');
  expect(onDisk()).toContain('77-akkouq');
  await world.run(['delete', world.session, '--yes']);
  expect(onDisk()).not.toContain('77-akkouq');
});

test('runs are filtered by phase, user, time and values as people type them, and then limited', async () => {
  const world = await testWorld();
  const params = {
    goal: { type: 'string' },
    rate: { type: 'number', default: 1 },
    dry: { type: 'boolean', default: false },
    tags: { type: 'string', list: true, default: ['x'] },
    data: { type: 'file' },
  };
  addFlow(world, { params, confirm: 'Go?' }, { body: 'Work.' });
  world.write('in/v1.csv', 'a');
  await world.run(['-p', '/job goal=first rate=2.5 dry=true tags=a,b data=in/v1.csv', '--yes']);
  await world.run(['-p', '/job goal=second data=in/v1.csv'], { code: 3 });
  const both = ['second', 'first'];
  const cases: [string, string[]][] = [
    ['--phase Done', ['first']],
    ['--phase failed', []],
    [`--user ${userInfo().username}`, both],
    ['--user nobody-here', []],
    [`--until ${new Date().toLocaleDateString('sv')}`, both],
    ['--until yesterday', []],
    ['--until 9999-12-31T23:00-05:00', both],
    ['--param rate=2.50 --param dry=yes --param tags=b,a', ['first']],
    ['--param tags=["a","b"]', ['first']],
    ['--param tags=a,x', []],
    ['--param dry=no --param data=v1.csv', ['second']],
    ['--param data=1.csv', []],
    ['--limit 1', ['second']],
    ['--limit 1 --param goal=first', ['first']],
  ];
  for (const [flags, goals] of cases) {
    const runs = await world.json<RunView[]>(['runs', ...flags.split(' ')]);
    expect(
      runs.map((run) => run.params.goal?.value),
      flags,
    ).toEqual(goals);
  }
  await world.run(['runs', '--param', 'goal'], { code: 2 });
});

test('a phase is one that Annal keeps, or that a model has reported', async () => {
  const world = await testWorld();
  world.skill('dig', 'Dig.');
  world.model.script(call('SkillState', { phase: 'Gathering' }));
  await world.say('/dig');
  expect(await world.json(['runs', '--phase', 'gathering'])).toHaveLength(1);
  world.model.script(call('SkillState', { phase: 'done' }));
  await world.say('finish');
  expect(await world.json(['runs', '--phase', 'gathering'])).toEqual([]);
  expect((await world.run(['runs', '--phase', 'finished'], { code: 2 })).err).toMatch(/done, failed.*Gathering/);
});

test('cells stay text in a spreadsheet', async () => {
  const world = await testWorld();
  const texts = ['=1+1', '  @SUM(A1)', '\t-2', '＝1', '007', '1.10', '2.5e-3', 'a "b",\nc; отчёт'];
  const params = Object.fromEntries(texts.map((text, index) => [`p${index}`, { type: 'string', default: text }]));
  addFlow(world, { params: { ...params, n: { type: 'number', default: -3 } } }, { body: 'Work.' });
  await world.say('/job', { flags: ['--yes'] });
  const { out } = await world.run(['runs', '--csv']);
  expect(out[0]).toBe('\ufeff');
  const [row] = parse<Record<string, string>>(out, { bom: true, columns: true });
  expect(texts.map((_, index) => row[`params.p${index}`])).toEqual([
    ...texts.slice(0, -1).map((text) => `'${text}`),
    texts.at(-1),
  ]);
  expect(row).toMatchObject({ skill: 'job', phase: 'done', 'params.n': '-3' });
});

test('stats count a copied run once, split a shared cost, and keep an unknown one apart', async () => {
  const world = await testWorld();
  for (const name of ['lint', 'ship']) world.skill(name, 'Work.');
  const half = expect.closeTo(((await world.say('/lint /ship')).total_cost_usd ?? 0) / 2, 9);
  await world.say('again', { flags: ['--fork-session'] });
  world.model.script(call('SkillState', { phase: 'failed' }));
  await world.run(['-p', '/lint', '--model', 'unpriced'], { code: null });
  world.model.script(bash('make'));
  await world.run(['-p', '/lint', '--model', 'unpriced'], { code: 3 });

  const [lint, ship] = await world.json<SkillStats[]>(['runs', '--stats']);
  expect(lint).toMatchObject({ runs: 3, done: 1, failed: 1, unfinished: 1, unknown_cost_runs: 2, shared_cost_runs: 1 });
  expect(lint).toMatchObject({ total_cost_usd: null, known_cost_usd: half, median_cost_usd: half });
  expect(ship).toMatchObject({ runs: 1, total_cost_usd: half, median_seconds: expect.any(Number) });
  expect(ship.total_cost_usd).toBeGreaterThan(0);
  const { out } = await world.run(['runs', '--stats', '--csv', '--phase', 'failed']);
  expect(parse(out, { columns: true })).toMatchObject([{ skill: 'lint', runs: '1', total_cost_usd: '' }]);
});
