import { expect, test } from 'vitest';
import { bash, call } from '../support/replies.ts';
import { testWorld } from '../support/test-world.ts';

test('live models are compared over several runs, and held to one budget', async () => {
  const world = await testWorld();
  world.skill('job', 'Say the word.');
  world.write('.claude/skills/job/tests/word.yaml', 'turns: [{say: /job, model: [plum], expect: {reply: plum}}]');
  world.model.otherwise = ({ body }) => (body.model.includes('haiku') ? 'pear' : 'plum');
  const flags = ['test', '--model', 'haiku', '--model', 'sonnet', '--runs', '2'];
  const { out } = await world.run(flags, { code: 1 });
  expect(out).toMatch(/haiku +0 of 2 +0% +\$0\.0\d+ +[\d.]+ s\nsonnet +2 of 2 +100%/);
  const report = await world.json([...flags, '--max-budget-usd', '0.000001'], { code: 1 });
  expect([report.skipped, world.model.requests.length]).toEqual([4, 5]);
});

test('a model with no key, or no price under a budget, is refused before any is asked', async () => {
  const world = await testWorld();
  await world.run(['skills', 'new', 'job']);
  const flags = ['test', '--model', 'haiku', '--model', 'unheard-of', '--max-budget-usd', '1'];
  expect((await world.run(flags, { code: 2 })).err).toContain('the price of unheard-of is not known');
  const env = { ANTHROPIC_API_KEY: undefined, ANTHROPIC_BASE_URL: undefined };
  expect((await world.run(flags, { code: 2, env })).err).toContain('Set ANTHROPIC_API_KEY');
  expect(world.model.requests).toEqual([]);
});

test("a published skill's evals are judged by a model, and said to be", async () => {
  const world = await testWorld();
  world.skill('job', 'Sum it.');
  world.write('.claude/skills/job/evals/files/a.csv', 'IN-THE-FILE');
  const one = {
    id: 7,
    prompt: 'sum a.csv',
    files: ['evals/files/a.csv'],
    expectations: ['gives a sum'],
    assertions: [{ name: 'tone', description: 'is polite' }],
  };
  world.write('.claude/skills/job/evals/evals.json', JSON.stringify({ skill_name: 'job', evals: [one] }));
  expect((await world.run(['test', 'job'], { code: 2 })).err).toContain('needs --model');
  const verdicts = [
    { passed: true, evidence: 'it says 3' },
    { passed: false, evidence: 'it is curt' },
  ];
  const secret = world.write('secret.txt', 'NOT-FOR-THE-JUDGE');
  world.model.script(bash('touch x'), `3. See @${secret}`, call('StructuredOutput', { verdicts }));
  const { out } = await world.run(['test', 'job', '--model', 'sonnet'], { code: 1 });
  expect(out).toMatch(/eval 7 · sonnet · model-judged.*is polite\n.*it is curt\n.*Bash\(touch x\) was declined/s);
  const [first, , judged] = world.model.requests.map(({ body }) => JSON.stringify(body));
  expect([first.includes('IN-THE-FILE'), judged.includes('gives a sum'), judged.includes('NOT-FOR')]).toEqual([
    true,
    true,
    false,
  ]);
});
