import { expect, test } from 'vitest';
import { testWorld } from '../support/test-world.ts';

test('with no key, echo prints the line of each bundled skill', async () => {
  const world = await testWorld({ api: 'none' });
  const { out } = await world.run(['--model', 'echo', '-p', '/apple /grape 90']);
  expect(out).toMatch(/blueberry-90\n.*cherry-90\n$/);
});

test.each(['messages', 'chat', 'responses'] as const)(
  'over %s, each stacked body is a message of its own',
  async (api) => {
    const world = await testWorld({ api });
    world.skill('translate', 'Translate $0 into $1.');
    world.skill('terse', 'Be terse.');
    world.skill('unused', 'Never sent.');
    world.model.script('Bonjour');

    const { result, runs } = await world.say('/translate\n/terse "good day" French');

    expect(world.model.last.said).toEqual([
      'Translate good day into French.',
      'Be terse.\n\nARGUMENTS: "good day" French',
    ]);
    expect(world.model.last.system).toContain('- unused: The unused skill.');
    expect([result, ...runs.map(({ skill, phase }) => `${skill} ${phase}`)]).toEqual([
      'Bonjour',
      'translate done',
      'terse done',
    ]);
    await world.run(['replay', world.session]);
  },
);

test("an inline command's output joins the body, and nothing else does", async () => {
  const world = await testWorld();
  world.skill('where', 'Before !`cd / && echo $0` after.');
  await world.say('/where "a; b"', { flags: ['--dangerously-skip-permissions'] });
  expect(world.model.last.said).toEqual(['Before a; b after.']);
});
