import { existsSync, readdirSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { prune } from '../../daemon/checkpoints/forget.ts';
import { Repository } from '../../daemon/checkpoints/repository.ts';
import { until } from '../support/program.ts';
import { agent, BYPASS, bash, byTask, call, NEVER, together } from '../support/replies.ts';
import { testWorld } from '../support/test-world.ts';
import { byHand, contentsOf, momentsOf, storedText, turn } from './project.ts';

const filesIn = ({ cwd }) => readdirSync(cwd).filter((name) => !name.startsWith('.'));

test('each undo goes a turn further back, redo comes forward, and the model is told once', async () => {
  const world = await testWorld();
  for (const command of ['echo 1 > n', 'echo 2 > n', 'node -e 0', 'echo 3 > n']) await turn(world, command);
  const seen = [];
  for (const command of ['undo', 'undo', 'redo', 'undo']) {
    await world.run([command, world.session]);
    seen.push(world.read('n').trim());
  }
  expect(seen).toEqual(['2', '1', '2', '1']);
  for (const prompt of ['next', 'and next']) await world.say(prompt);
  expect(world.model.last.messages.filter(({ text }) => text.includes('n (restored)'))).toHaveLength(1);
  await world.run(['undo', world.session, '--to', '0']);
  expect(filesIn(world)).toEqual([]);
  await world.run(['replay', world.session]);
});

test('a turn takes no checkpoint where its own environment switches them off', async () => {
  const world = await testWorld();
  world.model.script(bash('touch a'), 'done');
  await world.say('go', { flags: BYPASS, env: { CLAUDE_CODE_DISABLE_FILE_CHECKPOINTING: '1' } });
  expect([filesIn(world), await momentsOf(world)]).toEqual([['a'], []]);
  await turn(world, 'touch b');
  expect(await momentsOf(world)).toEqual(['before', 'after']);
});

test('the diff applies as a patch, and --to takes whole spans or says which are near', async () => {
  const world = await testWorld();
  world.write('a', 'one\r\n');
  await turn(world, 'touch first');
  world.model.script(bash('printf "\\033two" >> a'), bash('echo b > "b é"'), 'done');
  await world.say('go', { flags: BYPASS });
  const events = await world.events();
  const seqOf = (type, at) => String(events.filter((event) => event.type === type).at(at)?.seq);
  const diff = (to, code = 0) => world.run(['diff', world.session, '--to', to], { code });
  world.write('../patch', (await diff(seqOf('prompt.received', -1))).out);
  byHand(world, 'git apply -R ../patch');
  expect([filesIn(world), world.read('a')]).toEqual([['a', 'first'], 'one\r\n']);
  expect((await diff(seqOf('tool.finished', -2), 2)).err).toContain(`--to ${seqOf('checkpoint.taken', -2)}`);
  expect((await diff(seqOf('tool.finished', -1))).out).toBe('');
  await diff('9999', 2);
});

test('what a person changes while a question waits is not part of the turn', async () => {
  const world = await testWorld();
  world.model.script(bash('echo 1 | tee a both'), bash('echo 2 | tee -a b both'), 'done');
  await world.say('go', { code: 3 });
  await world.say('yes', { code: 3 });
  byHand(world, 'echo mine | tee -a mine both');
  await world.say('yes');
  expect((await world.run(['undo', world.session], { code: 2 })).err).toContain('other work in both.');
  await world.run(['undo', world.session, '--force']);
  expect(filesIn(world)).toEqual(['mine']);
});

test('--run takes only what was changed while that run executed', async () => {
  const world = await testWorld();
  world.skill('job', 'Do it.');
  world.model.script(bash('touch early'), call('Skill', { skill: 'job' }), bash('touch own'), 'done');
  await world.say('go', { flags: BYPASS });
  await turn(world, 'touch late');
  const [{ id }] = await world.json(['runs']);
  await world.run(['undo', world.session, '--run', id]);
  expect(filesIn(world)).toEqual(['early', 'late']);
  expect((await world.json(['diff', world.session, '--run', id])).files).toEqual([{ path: 'own', change: 'added' }]);
  await world.run(['undo', world.session, '--run', id], { code: 2 });
});

test("subagents that start together share one span, in their root's log", async () => {
  const world = await testWorld();
  const reply = byTask({ go: [together(agent('a'), agent('b'))], a: [bash('touch a')], b: [bash('touch b')] });
  world.model.script(...Array(6).fill(reply));
  await world.say('go', { flags: BYPASS });
  expect(await momentsOf(world)).toEqual(['before', 'after']);
  expect((await world.json(['undo', world.session])).files).toHaveLength(2);
  await world.run(['replay', world.session]);
});

test("a subagent's command that outlasts its root's pause is undone whole", async () => {
  const world = await testWorld();
  const slow = 'touch early; until [ -e ../go-on ]; do sleep 0.05; done; touch late';
  const isThere = (name) => until(name, () => existsSync(join(world.cwd, name)));
  const reply = byTask({ go: [agent('a', { run_in_background: true })], a: [bash(slow)] });
  const asking = async () => isThere('early').then(() => bash('rmdir nothing'));
  let asked = false;
  world.model.script(
    ...Array(8).fill((request) => {
      if (request.messages[0].text !== 'go' || request.messages.length === 1 || asked) return reply(request);
      asked = true;
      return asking();
    }),
  );
  world.write('.claude/settings.json', '{"permissions": {"ask": ["Bash(rmdir *)"]}}');
  await world.say('go', { flags: BYPASS, code: 3 });
  expect((await world.run(['undo', world.session], { code: 2 })).err).toContain('running a turn');
  world.write('../go-on', '');
  await isThere('late');
  await world.say('no');
  await world.run(['undo', world.session]);
  expect(filesIn(world)).toEqual([]);
});

test.each(['a cancel', 'a crash'])('a turn cannot be undone while it runs, and can after %s', async (end) => {
  const world = await testWorld();
  await world.say('hello');
  world.model.script(bash('touch a'), () => NEVER);
  await world.run(['-p', 'go', '-r', world.session, '--detach', ...BYPASS]);
  await until('the second request', () => world.model.requests.length === 3);
  expect((await world.run(['undo', world.session], { code: 2 })).err).toContain('running a turn');
  await (end === 'a crash' ? world.killDaemon() : world.run(['cancel', world.session]));
  await world.run(['undo', world.session]);
  expect(filesIn(world)).toEqual([]);
  await world.run(['replay', world.session]);
});

test("a session's tool cannot undo, and its diff has no denied file; nobody's has a key", async () => {
  const world = await testWorld({ env: { OPENAI_API_KEY: 'sk-a-dummy-key-for-this-test' } });
  await turn(world, 'echo HIDDEN > private; echo "SHOWN $OPENAI_API_KEY" > public');
  await turn(world, 'annal diff $ANNAL_SESSION; annal undo $ANNAL_SESSION', ['--disallowedTools', 'Read(private)']);
  const { text } = world.model.last.results[0];
  expect([/SHOWN/.test(text), /HIDDEN/.test(text), /cannot undo/.test(text)]).toEqual([true, false, true]);
  const { out } = await world.run(['diff', world.session]);
  expect([/HIDDEN/.test(out), /sk-a-dummy/.test(out)]).toEqual([true, false]);
});

test('a fork undoes what it copied after its parent is deleted, and the last delete leaves nothing', async () => {
  const world = await testWorld();
  await turn(world, 'echo COPIED > a');
  const { session_id: fork } = await world.say('aside', { flags: ['--fork-session'] });
  await turn(world, 'echo PARENTS-OWN > b');
  await world.run(['delete', world.session, '--yes']);
  expect([/COPIED/.test(storedText(world)), /PARENTS-OWN/.test(storedText(world))]).toEqual([true, false]);
  await world.run(['undo', fork]);
  expect(filesIn(world)).toEqual(['b']);
  await world.run(['delete', fork, '--yes']);
  world.session = '';
  await turn(world, 'touch c', ['--no-session-persistence']);
  expect(readdirSync(join(world.annalHome, 'checkpoints'))).toEqual([]);
});

test('an imported session cannot undo what its export tells of, even once it is resumed', async () => {
  const world = await testWorld();
  await turn(world, 'touch a');
  const file = world.write('../export.jsonl', (await world.run(['export', world.session])).out);
  world.env.ANNAL_HOME = join(world.root, 'other');
  await world.run(['import', file]);
  expect((await world.run(['undo', world.session], { code: 2 })).err).toContain('imported');
  await turn(world, 'touch b');
  await world.run(['undo', world.session, '--to', '0']);
  expect(filesIn(world)).toEqual(['a']);
});

test('redact drops the checkpoints that hold the text, and says which turns that costs', async () => {
  const world = await testWorld();
  await turn(world, 'seq 100000 > long; echo пароль-$((6*7)) >> long');
  await turn(world, 'rm long');
  await turn(world, 'touch clean');
  const { err } = await world.run(['redact', world.session], { stdin: 'пароль-42' });
  expect(err).toMatch(/can no longer be undone: #\d+, #\d+\./);
  expect(Buffer.from(storedText(world), 'latin1').includes('пароль-42')).toBe(false);
  await world.run(['undo', world.session]);
  expect((await world.run(['undo', world.session], { code: 2 })).err).toContain('redaction');
  await world.run(['verify', world.session]);
});

test('pruning drops what is too old, and then the oldest until all fits', async () => {
  const world = await testWorld();
  for (const word of ['ANCIENT', 'OLDER', 'NEWER', 'NEWEST']) await turn(world, `echo ${word}. > a`);
  const refs = new Map(
    Repository.of(world.annalHome, world.cwd)
      .refs()
      .map(({ tree, file }) => [tree, file]),
  );
  const trees = (await world.events()).flatMap(({ type, data }) => (type === 'checkpoint.taken' ? data.tree : []));
  for (const [index, tree] of [...new Set(trees)].entries()) {
    const time = Date.now() / 1000 - [32, 31, 3, 2, 1][index] * 86_400;
    utimesSync(refs.get(tree), time, time);
  }
  const words = () => (storedText(world).match(/[A-Z]{5,}(?=\.)/g) ?? []).sort();
  await prune(world.annalHome);
  expect(words()).toEqual(['NEWER', 'NEWEST', 'OLDER']);
  const counts = await Repository.of(world.annalHome, world.cwd).git(['count-objects', '-v']);
  await prune(world.annalHome, Number(/^size: (\d+)/m.exec(counts)?.[1]) * 1024 - 1);
  expect(words()).toEqual(['NEWER', 'NEWEST']);
  await world.run(['undo', world.session]);
  expect(world.read('a')).toBe('NEWER.\n');
});

test('an undo that a crash cut short is finished by the next, and redo takes back both', async () => {
  const world = await testWorld();
  byHand(world, 'mkdir many; echo old | tee a many/{1000..3500} > /dev/null');
  const before = contentsOf(world.cwd);
  await turn(world, 'echo new > a; rm -r many');
  world.write('a', 'mine');
  const after = contentsOf(world.cwd);
  const undoing = world.start(['undo', world.session, '--force']);
  await until('the first files', () => existsSync(join(world.cwd, 'many/1010')));
  await world.killDaemon();
  expect((await undoing.done).code).toBe(1);
  await world.run(['undo', world.session]);
  expect(contentsOf(world.cwd)).toEqual(before);
  await world.run(['redo', world.session]);
  expect(contentsOf(world.cwd)).toEqual(after);
});
