import { expect } from 'vitest';
import { bash, call } from '../support/replies.ts';
import { committed } from '../support/repository.ts';
import { terminalTest } from './terminal.ts';

terminalTest("in a worktree, the files and skills that are offered are the worktree's", async (world, open) => {
  committed(world);
  world.model.script('EARLIER');
  await world.run(['-w', 'fix', '-p', 'hi']);
  world.write('.claude/worktrees/fix/only-there.txt', '');
  world.write('.claude/worktrees/fix/.claude/skills/theirs/SKILL.md', '---\ndescription: Of the worktree.\n---\nGo.');

  const terminal = await open(['-w', 'fix']);
  terminal.type('@only');
  await terminal.sees('only-there.txt');
  terminal.press('C-u');
  terminal.enter('/clear');
  terminal.enter('/skills');
  await terminal.sees('Of the worktree.');
  await (await open(['-c', '-w', 'fix'])).sees('EARLIER');
  expect(await (await open(['-w', '../up'])).sees('[exit 2, restored]')).toContain('needs a name');
});

terminalTest(
  'a worktree that was asked for outlasts /clear, and stays while its terminal is open',
  async (world, open) => {
    committed(world);
    const terminal = await open(['-w']);
    world.model.script('READY');
    terminal.enter('/clear');
    terminal.enter('hi');
    expect(await terminal.sees('READY')).toContain('Working in a new worktree');
    const [{ cwd }] = await world.json(['sessions']);
    await world.run(['-w', '-p', 'hi']);
    expect(world.read(`${cwd}/.git`)).toContain('gitdir');
  },
);

terminalTest('the sandbox is in the status line, and a command that leaves it is marked', async (world, open) => {
  world.write('../home/.claude/settings.json', JSON.stringify({ sandbox: { enabled: true } }));
  world.model.script(bash('touch in'), call('Bash', { command: 'touch out', dangerouslyDisableSandbox: true }), 'DONE');
  const terminal = await open(['go on']);
  await terminal.reads('outside the sandbox?');
  terminal.enter('y');
  const screen = await terminal.sees('DONE');
  expect(screen).toContain('✓ Bash(touch in)');
  expect(screen).toContain('? Allow [no sandbox] Bash(touch out)');
  expect(screen).toContain('✓ [no sandbox] Bash(touch out)');
  await terminal.sees(/· sandbox\s*$/);
});
