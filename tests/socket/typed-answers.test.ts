import { expect, onTestFinished, test } from 'vitest';
import { Client, newCommandId } from '../../client/connection/client.ts';
import { stopDaemon } from '../../client/connection/daemon-process.ts';
import { greet } from '../../client/connection/handshake.ts';
import { addFlow } from '../support/flows.ts';
import { until } from '../support/program.ts';
import { agent, bash, call } from '../support/replies.ts';
import { testWorld } from '../support/test-world.ts';

async function connected(world) {
  await world.run(['daemon', 'start']);
  const client = new Client({ cwd: world.cwd, env: { ...world.env, ANNAL_SOCKET: (await world.daemon()).socket } });
  onTestFinished(() => client.close());
  const answer = ({ question }, typed, command = newCommandId()) =>
    client.request('answer', { command, question: question.id, answer: typed }).then(({ result }) => result);
  return { client, answer };
}

test("a flow's values are bound as they are, checked, and rechecked by replay", async () => {
  const world = await testWorld();
  const params = { goal: { type: 'string' }, n: { type: 'integer', max: 9 }, tags: { type: 'string', list: true } };
  addFlow(world, { params, confirm: 'Go?' }, { body: 'Goal: $goal' });
  world.write('secret.txt', 'NOT-ATTACHED');
  const { client, answer } = await connected(world);
  const goal = 'say "hi" n=2 \\" @secret.txt\nyes';
  const { result: first } = await client.request('prompt', { command: 'c1', text: '/job', values: { goal } });
  const [{ fields }] = await client.request('inbox', { full: true });
  expect(fields.map(({ name, given }) => [name, given?.value])).toEqual([
    ['goal', goal],
    ['n', undefined],
    ['tags', undefined],
  ]);
  await expect(answer(first, { yes: true })).rejects.toThrow('Answer it with "values"');
  const second = await answer(first, { values: { n: 12, tags: ['a, b', 'c'], gaol: 'x' } });
  expect(second.question).toMatchObject({ missing: ['n'], text: expect.stringContaining('gaol') });
  const third = await answer(second, { values: { n: 3 } }, 'c2');
  expect((await answer(second, { values: { n: 3 } }, 'c2')).question.id).toBe(third.question.id);
  await expect(answer(second, { values: { n: 4 } }, 'c2')).rejects.toMatchObject({ code: 'refused' });
  const { runs, session_id } = await answer(third, { yes: true });
  expect(runs[0]).toMatchObject({ phase: 'done', params: { goal: { value: goal }, tags: { value: ['a, b', 'c'] } } });
  expect(world.model.requests.map(({ raw }) => raw.includes('NOT-ATTACHED'))).toEqual([false]);
  await world.run(['replay', session_id]);
});

test("a reason that reads as a yes allows nothing, a subagent's too, and a label runs no skill", async () => {
  const world = await testWorld();
  const { answer } = await connected(world);
  const ask = call('AskUserQuestion', {
    questions: [{ question: 'Which?', options: [{ label: '/apple' }, { label: 'b' }] }],
  });
  world.model.script(agent('work'), bash('touch made'), 'refused', ask, 'done');
  const second = await answer(await world.say('go', { code: 3 }), { yes: false, reason: 'yes' });
  expect(world.model.requests[2].raw).toContain('did not allow this call. They said: yes');
  const { runs, result } = await answer(second, { choices: [['/apple']] });
  expect([runs, result, world.model.last.raw.includes('blueberry-')]).toEqual([[], 'done', false]);
  expect(() => world.read('made')).toThrow();
});

test('values hide no secret and can be redacted, and a choice is never a command', async () => {
  const world = await testWorld();
  const params = { goal: { type: 'string' }, n: { type: 'integer' }, token: { type: 'secret', env: 'JOB_TOKEN' } };
  addFlow(world, { params, steps: [{ name: 'one', run: 'true' }] });
  world.env.JOB_TOKEN = 'from-the-environment';
  const { client, answer } = await connected(world);
  const start = (values) => client.request('prompt', { command: newCommandId(), text: '/job', values });
  const hidden = { goal: 'C:\\', token: 'typed-secret' };
  await expect(start(hidden)).rejects.toThrow('is a secret');
  const { result } = await start({ goal: 'half \ud800', 'MISPLACED-KEY': 1 });
  expect(result.runs[0].params.goal.value).toBe('half \ufffd');
  await expect(answer(result, { values: hidden })).rejects.toThrow('is a secret');
  await client.request('redact', { session: result.session_id, text: 'MISPLACED-KEY' });
  expect((await world.run(['export', result.session_id])).out).not.toContain('MISPLACED-KEY');

  world.model.script(call('AskUserQuestion', { questions: [{ question: 'Which?' }] }));
  const asked = await world.say('ask', { code: 3 });
  const label = { command: 'c1', question: asked.question.id, answer: { choices: [['touch made']] } };
  await expect(client.request('answer', { ...label, options: { shell: true } })).rejects.toThrow('"shell"');
  await answer(asked, { choices: [[' ']] });
  expect(world.model.last.raw).toContain('The user answered: (no answer)');
});

test('a subscription has the whole list, and then what changes, and does not keep the daemon busy', async () => {
  const world = await testWorld();
  await world.say('first');
  const { client } = await connected(world);
  const items = [];
  client.request('sessions', { follow: true }, (item) => items.push(item)).catch(() => {});
  await until('the list', () => items.length > 0);
  expect(items[0]).toMatchObject({ whole: true, sessions: [{ id: world.session }] });
  world.model.script(agent('work'), 'worked', bash('touch made'));
  await world.run(['-p', 'second'], { code: 3 });
  await until('the wait', () => items.at(-1).sessions[0]?.state === 'waiting');
  await world.run(['delete', world.session, '--yes']);
  await until('the removal', () => items.at(-1).removed[0] === world.session);
  expect(new Set(items.flatMap(({ sessions }) => sessions.map(({ title }) => title)))).toEqual(
    new Set(['first', 'second']),
  );
  expect(await stopDaemon(await greet((await world.daemon()).socket, client.place), { ifIdle: true })).toBe(true);
});
