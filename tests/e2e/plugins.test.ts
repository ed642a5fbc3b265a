import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { testWorld } from '../support/test-world.ts';

const WAITS = { code: 3 };
const BYPASS = ['--permission-mode', 'bypassPermissions'];
const call = (name, input) => ({ calls: [{ name, input }] });
const bash = (command) => call('Bash', { command });
const hooks = (event, command) => ({ hooks: { [event]: [{ hooks: [{ type: 'command', command }] }] } });
const agentFile = (header, body) => `---\nname: helper\ndescription: Helps.\n${header}\n---\n${body}\n`;

test("a plugin's programs, servers and files serve its skill, which can be listed, replayed and rerun", async () => {
  const world = await testWorld();
  const flags = ['--plugin-dir', '../kit'];
  const note = world.write('../kit/note.txt', 'NOTE');
  world.write('../kit/bin/count', '#!/bin/sh\necho "$# words"', 0o755);
  world.write(
    '../kit/commands/go.md',
    '---\nallowed-tools: Bash(count *), mcp__plugin_kit_probe\n---\n!`count $ARGUMENTS`',
  );
  const probe = {
    command: process.execPath,
    args: [resolve('tests/mcp/probe-server.mjs')],
    env: { AT: '${CLAUDE_PLUGIN_DATA}' },
  };
  world.write('../kit/.mcp.json', JSON.stringify({ mcpServers: { probe } }));
  world.model.script(call('Read', { file_path: note }), call('mcp__plugin_kit_probe__env', {}), 'ok');
  const { runs } = await world.say('/go a "b c"', { flags });

  const [first, read, served] = world.model.requests;
  expect([first.said.join(), read.results[0].text]).toEqual([
    expect.stringContaining('2 words'),
    expect.stringContaining('NOTE'),
  ]);
  const data = join(world.home, '.claude/plugins/data/kit-inline');
  expect([JSON.parse(served.results[0].text).AT, existsSync(data)]).toEqual([data, true]);
  expect(await world.json(['skills', ...flags])).toContainEqual(
    expect.objectContaining({ name: 'kit:go', alias: 'go', scope: 'plugin' }),
  );
  await world.run(['replay', world.session, '--current-skills']);
  await world.run(['rerun', runs[0].id, ...flags]);
  expect((await world.run(['-p', '/kit:go'])).err).toContain('/kit:go is not a skill');
});

test("a flow's yes, and an answer within it, keep the flags of the prompt that began it", async () => {
  const world = await testWorld();
  world.write('../kit/skills/job/SKILL.md', '---\nmetadata:\n  annal.flow: |\n    confirm: Go?\n---\nJOB');
  const settings = world.write(
    '../ci.json',
    JSON.stringify({ ...hooks('PostToolUse', 'touch seen'), env: { A: 'flag' } }),
  );
  const agents = JSON.stringify({ extra: { description: 'd', prompt: 'EXTRA' } });
  await world.say('/kit:job', {
    ...WAITS,
    flags: ['--plugin-dir', '../kit', '--settings', settings, '--agents', agents],
  });
  await world.killDaemon();
  const delegate = call('Agent', { description: 'd', prompt: 'p', subagent_type: 'extra' });
  world.model.script(bash('echo $A > a'), delegate, 'done', 'ok');
  await world.say('yes', WAITS);
  await world.killDaemon();
  await world.say('yes');
  expect([world.read('a'), world.read('seen')]).toEqual(['flag\n', '']);
  expect(world.model.requests[2].system).toContain('EXTRA');

  world.model.script(bash('echo "[$A]"'), 'ok');
  await world.say('next', { flags: BYPASS });
  expect(world.model.last.results[0].text).toContain('[]');
  await world.run(['replay', world.session]);
});

test('a skill that is typed in place of an answer has only its own flags', async () => {
  const world = await testWorld();
  world.skill('other', 'OTHER');
  world.model.script(bash('touch a'), bash('touch b'));
  await world.say('go', { ...WAITS, flags: ['--settings', '{"permissions": {"allow": ["Bash(touch b)"]}}'] });
  expect((await world.say('/other', WAITS)).question.text).toContain('touch b');
});

test('a credential in --settings is in no event, and must be given again only after a restart', async () => {
  const world = await testWorld();
  const token = 'tok-81f3a9c2d7e64b05';
  const flags = ['--settings', JSON.stringify({ env: { MY_TOKEN: token } })];
  world.model.script(bash('echo $MY_TOKEN | tee a'), bash('echo $MY_TOKEN | tee b'), 'ok');
  await world.say('go', { ...WAITS, flags });
  await world.say('yes', WAITS);
  await world.killDaemon();
  expect((await world.run(['-c', '-p', 'yes'], { code: 2 })).err).toContain('the same --settings');
  await world.say('yes', { flags });
  expect([world.read('a'), world.read('b')]).toEqual([`${token}\n`, `${token}\n`]);
  expect(JSON.stringify(await world.events())).not.toContain(token);
});

test.each([
  [['--settings', 'absent.json'], 'there is no file'],
  [['--settings', '{"env": '], '--settings:1: not valid JSON'],
  [['--agents', '{"a": {}}'], '"description"'],
  [['--tools', 'Bash(git'], 'is not a rule'],
])('%j refuses the prompt', async (flags, message) => {
  const world = await testWorld();
  expect((await world.run(['-p', 'hi', ...flags], { code: 2 })).err).toContain(message);
});

test('a forked skill runs as its agent, or says that there is none such', async () => {
  const world = await testWorld();
  world.write('.claude/agents/helper.md', agentFile('tools: Read\nmodel: claude-haiku-4-5\nskills: style', 'HELPER'));
  world.skill('style', 'STYLE');
  world.skill('look', 'LOOK', 'context: fork\nagent: helper');
  world.skill('lost', 'LOST', 'context: fork\nagent: nobody');
  world.write('.claude/agents/nobody.md', '---\nname: [nobody\n---\n');
  await world.say('/look');
  const { system, tools, body } = world.model.last;
  expect([system, tools, body.model]).toEqual([expect.stringMatching(/HELPER.*STYLE/s), ['Read'], 'claude-haiku-4-5']);
  expect((await world.run(['-p', '/lost'])).err).toMatch(/lost: .*there is no agent "nobody".*helper.*nobody.md:2/s);
  expect(JSON.stringify(world.model.last.body)).toContain('it runs without its agent');
});

test('what a skill cannot have is told, and is on record for the model', async () => {
  const world = await testWorld();
  world.skill(
    'plan',
    'Use the `TaskCreate` tool, and our TaskList class. Give it Read, Bash, TaskGet.',
    'sandbox: true',
  );
  const { err } = await world.run(['-p', '/plan', '-n', 'one']);
  const { lacks } = (await world.events('one')).find(({ type }) => type === 'skill.loaded').data;
  expect(lacks).toEqual([
    expect.stringContaining('"sandbox"'),
    expect.stringMatching(/TaskCreate.*TodoWrite/),
    expect.stringContaining('TaskGet'),
  ]);
  for (const lack of lacks) expect(err).toContain(lack);
});

test("trust lists the project's hooks, and not the user's", async () => {
  const world = await testWorld();
  const header = (command) => `hooks: ${JSON.stringify(hooks('Stop', command).hooks)}`;
  world.write('../home/.claude/settings.json', JSON.stringify(hooks('Stop', 'of-user')));
  world.write('.claude/settings.json', JSON.stringify(hooks('Stop', 'of-settings')));
  world.write('.agents/plugins/kit/hooks/hooks.json', JSON.stringify(hooks('Stop', 'of-plugin')));
  world.skill('careful', 'Body', header('of-skill'));
  world.write('.claude/agents/helper.md', agentFile(header('of-agent'), 'Body'));
  const { out } = await world.run(['trust']);
  expect(out.match(/(?<=Stop: )\S+/g)).toEqual(['of-settings', 'of-plugin', 'of-skill', 'of-agent']);
});
