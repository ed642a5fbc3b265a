import { expect } from 'vitest';
import { until } from '../support/program.ts';
import { terminalTest } from './terminal.ts';

terminalTest('a mistyped command stays in the editor, while a path and an alias are sent', async (world, open) => {
  world.write('.claude/skills/folder/SKILL.md', '---\nname: other\ndescription: A skill.\n---\nALIAS-BODY');
  const terminal = await open();
  terminal.enter('/stauts');
  await terminal.sees(/Did you mean \/status\?.*─\n› \/stauts/s);
  expect(world.model.requests).toEqual([]);
  terminal.press('C-a', 'Space', 'Enter');
  terminal.enter('/etc/hosts is broken');
  terminal.enter('/other');
  await until('three requests', () => world.model.requests[2]);
  expect(world.model.last.raw).toMatch(/\/stauts.*\/etc\/hosts is broken.*ALIAS-BODY/);
});

terminalTest("history has the project's prompts, less those redacted or deleted since", async (world, open) => {
  await world.say('the password is hunter2hunter2');
  await world.run(['-p', 'about pears', '-n', 'pears']);
  world.write('sub/x', '');
  await world.run(['-p', 'from below'], { cwd: `${world.cwd}/sub` });
  await world.run(['-p', 'from elsewhere'], { cwd: world.home });
  const terminal = await open();
  terminal.press('Up', 'Up');
  await terminal.sees('› about pears');
  terminal.press('Down', 'Down', 'C-r');
  expect(await terminal.sees(/from below.*about pears.*hunter2/s)).not.toContain('elsewhere');
  terminal.press('Escape');
  await world.run(['redact', world.session], { stdin: 'hunter2hunter2' });
  await world.run(['delete', 'pears', '--yes']);
  terminal.press('C-r');
  expect(await terminal.sees('the password is')).not.toMatch(/hunter2|pears/);
  terminal.enter('BELOW');
  await terminal.sees('─\n› from below');
  expect(world.model.requests).toHaveLength(4);
});

terminalTest('a pasted tab stays a tab, through an editor and through history', async (world, open) => {
  world.write('my editor', '#!/bin/sh\nprintf "added\\t$1\\n" >> "$2"', 0o755);
  const terminal = await open([], { env: ['VISUAL="./my editor" flag', 'EDITOR=false'] });
  terminal.paste('\tone\ttwo');
  await terminal.sees('› ⇥one⇥two');
  terminal.press('C-g');
  expect((await terminal.sees('added⇥flag')).match(/for skills/g)).toHaveLength(1);
  terminal.press('Enter');
  await terminal.sees('  ok');
  terminal.press('Up', 'Enter');
  await until('the second request', () => world.model.requests[1]);
  expect(world.model.last.raw.split('\\tone\\ttwo\\nadded\\tflag"')).toHaveLength(3);
});

terminalTest('an editor that fails changes nothing', async (_, open) => {
  const terminal = await open([], { env: ['EDITOR=false'] });
  terminal.type('my draft');
  terminal.press('C-g');
  await terminal.sees(/"false" ended with exit code 1.*› my draft/s);
});

terminalTest('Enter after @folder/ attaches the folder', async (world, open) => {
  world.write('src/inner.ts', 'BODY');
  const terminal = await open();
  terminal.type('see @src/');
  await terminal.sees('this folder');
  terminal.press('Enter');
  expect(await terminal.sees('  ok')).toContain('attached: src\n');
  expect(world.model.last.raw).toMatch(/<attached-folder.*inner\.ts/);
});

terminalTest('/resume goes to another session, and /cost and /context tell of it', async (world, open) => {
  world.model.script({ text: 'Pears are fine', usage: { input: 12_345, output: 67 } });
  await world.say('about pears');
  const terminal = await open();
  terminal.enter('/resume plums');
  await terminal.sees('no session "plums"');
  terminal.enter('/resume');
  await terminal.sees('Resume a session');
  terminal.enter('pears');
  await terminal.sees('Pears are fine');
  terminal.enter('/cost');
  terminal.enter('/context');
  await terminal.sees(/Cost +\$0\.\d+\s+Input +12,345 tokens.*█░+ \d+%\s+12,\d+ of/s);
  terminal.enter('and more');
  await terminal.sees('  ok');
  expect(world.model.last.raw).toContain('about pears');
});
