import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { BYPASS, bash } from '../support/replies.ts';
import { terminalTest } from './terminal.ts';

async function turn(world, terminal, prompt, command) {
  world.model.script(bash(command), `DID ${prompt}`);
  terminal.enter(prompt);
  await terminal.sees(new RegExp(`DID ${prompt}\\s+─`));
}

terminalTest('/diff shows a turn, /undo takes it back, and /redo returns it', async (world, open) => {
  world.write('a.txt', 'old\n');
  const terminal = await open(BYPASS);
  terminal.enter('/undo');
  await terminal.sees('The session begins with your first prompt.');
  await turn(world, terminal, 'edit', String.raw`printf 'new\033[2J\n' > a.txt; echo made > b.txt`);

  terminal.enter('/diff');
  expect(await terminal.sees(/added +b\.txt/)).toMatch(/ a\.txt\n +@@.*\n +-old\n +\+new\\.*\[2J\n/);
  terminal.enter('/undo');
  await terminal.sees(/removed +b\.txt/);
  await terminal.sees(/Undone: .*2 files/);
  expect([world.read('a.txt'), existsSync(join(world.cwd, 'b.txt'))]).toEqual(['old\n', false]);
  terminal.enter('/redo');
  expect(await terminal.sees(/Redone: .*2 files/)).not.toMatch(/checkpoint/i);
  expect(world.read('b.txt')).toBe('made\n');
});

terminalTest("/undo names a person's later change, and overwrites it only when told to", async (world, open) => {
  world.write('a.txt', 'old');
  const terminal = await open(BYPASS);
  await turn(world, terminal, 'edit', 'echo new > a.*');
  world.write('a.txt', 'mine');

  terminal.enter('/undo');
  expect(await terminal.sees('Force it?')).toMatch(/! There is other work in a\.txt\.\s+Force it/);
  terminal.press('Enter');
  await terminal.sees('Nothing was touched.');
  expect(world.read('a.txt')).toBe('mine');

  terminal.enter('/undo');
  await terminal.sees('Force it?');
  terminal.press('Down', 'Enter');
  await terminal.sees(/changed +a\.txt/);
  expect(world.read('a.txt')).toBe('old');
});

for (const [choice, file, prompts] of [
  ['both', '1\n', ['first', 'second again']],
  ['conversation', '3\n', ['first', 'second again']],
  ['files', '1\n', ['first', 'second', 'third', 'again']],
])
  terminalTest(`/rewind restores ${choice}`, async (world, open) => {
    const terminal = await open(BYPASS);
    for (const [i, prompt] of ['first', 'second', 'third'].entries())
      await turn(world, terminal, prompt, `echo ${i + 1} > n`);
    terminal.enter('/rewind');
    await terminal.sees('Rewind to before');
    terminal.enter('sec');
    await terminal.sees(/changed +n\n.*Restore/s);
    terminal.enter(choice);
    await terminal.sees(choice === 'files' ? 'Undone' : /Rewound.*› second/s);
    expect(world.read('n')).toBe(file);

    world.model.script('WENT ON');
    terminal.enter(' again');
    await terminal.sees('WENT ON');
    const said = world.model.last.messages.flatMap(
      ({ role, text }) => (role === 'user' && text.match(/first|second again|second|third|again$/g)) || [],
    );
    expect(said).toEqual(prompts);
    expect(await world.json(['sessions'])).toHaveLength(choice === 'files' ? 1 : 2);
  });

terminalTest('a skill named undo is still run', async (world, open) => {
  world.skill('undo', 'Revert the last commit.');
  world.model.script('REVERTED');
  await (await open(['/undo'])).sees('REVERTED');
});
