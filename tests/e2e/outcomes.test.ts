// What a run's record says of how it went, and of what it cost.
import { expect, test } from 'vitest';
import type { StatusView } from '../../shared/protocol/views.ts';
import { testWorld } from '../support/test-world.ts';

const TIMED = 'metadata:\n  annal.flow: |\n    confirm: "About {estimate} seconds?"\n    estimate: 30';
const call = (name: string, input: object) => ({ calls: [{ name, input }] });

test('stacked runs count their refused calls, and say that they share their cost', async () => {
  const world = await testWorld();
  world.model.script(call('Bash', { command: 'touch a' }), call('Bash', {}));
  const { runs } = await world.say('/apple /grape 1', { flags: ['--permission-mode', 'dontAsk'] });
  expect(runs).toMatchObject([
    { phase: 'done', refused: 1, cost_shared_with: [runs[1]?.id] },
    { phase: 'done', refused: 1, cost_shared_with: [runs[0]?.id] },
  ]);
  expect((await world.run(['runs'])).out).toMatch(/done, 1 refused .*\(shared\)/);
  expect((await world.run(['export', world.session, '--format', 'md'])).out).toMatch(
    /done, 1 refused.*shared with run/s,
  );

  world.model.script(call('Bash', { command: 'touch a' }));
  await world.say('no skill', { flags: ['--permission-mode', 'dontAsk'] });
  expect(await world.json(['runs'])).toMatchObject([{ refused: 1 }, { refused: 1 }]);
});

test.each([
  ['!`touch a`', []],
  ['Do it.', [call('Bash', { command: 'touch a' })]],
  ['Do it.', [call('AskUserQuestion', { questions: [{ question: 'Which?' }] })]],
])('a run of %j that is failed from outside takes its question and its turn with it', async (body, replies) => {
  const world = await testWorld();
  world.skill('job', body);
  world.model.script(...replies);
  await world.say('/job', { code: 3 });
  await world.run(['state', 'fail', 'given up', '--session', world.session]);
  expect(await world.json<StatusView>(['status', world.session])).toMatchObject({ state: 'idle', question: null });
  expect((await world.run(['attach', world.session], { code: 1 })).err).toContain('given up');
  await world.say('something else');
  await world.run(['replay', world.session]);
});

test("a budget refuses a skill's model that has no price, whoever chooses the skill", async () => {
  const world = await testWorld({ api: 'chat' });
  world.skill('job', 'Do it.', 'model: maker/unpriced');
  const flags = ['--max-budget-usd', '5'];
  expect((await world.say('/job', { code: 2, flags })).result).toMatch(/maker\/unpriced.*--max-budget-usd/);
  world.model.script(call('Skill', { skill: 'job' }));
  await world.say('choose it', { flags });
  expect(world.model.last.raw).toContain('cannot be kept to');
});

test('a budget stops a turn whose server counts no tokens', async () => {
  const world = await testWorld();
  world.model.otherwise = { ...call('Glob', { pattern: '*' }), usage: { input: 0, output: 0 } };
  const result = await world.say('go', { code: 1, flags: ['--max-budget-usd', '5'] });
  expect(result).toMatchObject({ subtype: 'error_max_budget_usd', num_turns: 1, total_cost_usd: null });
});

test('only runs with a real model make the estimate', async () => {
  const world = await testWorld();
  world.skill('job', 'Do it.', TIMED);
  await world.run(['--model', 'echo', '-p', '/job', '--yes']);
  expect((await world.say('/job', { code: 3 })).question?.text).toContain('About 30 seconds?');
  await world.say('yes');
  expect((await world.say('/job', { code: 3 })).question?.text).toMatch(/About \d seconds?\?/);
});
