import { expect } from 'vitest';
import { BYPASS, bash, call } from '../support/replies.ts';
import { committed, git } from '../support/repository.ts';
import { terminalTest } from './terminal.ts';

const edit = (file_path, old_string, new_string) => call('Edit', { file_path, old_string, new_string });
const UNTIL_GO = 'until [ -f go ]; do sleep 0.05; done';

terminalTest('a bug is found, fixed, tested twice and committed with three questions', async (world, open) => {
  world.write('../home/.gitconfig', '[user]\nname = dev\nemail = dev@example.com\n');
  world.write('../home/.npmrc', 'update-notifier=false\n');
  world.write('package.json', JSON.stringify({ scripts: { test: 'node sum.test.js' } }));
  world.write('sum.js', 'exports.sum = (a, b) => a - b;\n');
  world.write('sum.test.js', "require('assert').equal(require('./sum').sum(2, 2), 5);\n");
  committed(world);
  world.model.script(
    { ...bash('git status --short && git log --oneline -3 && ls'), thinking: 'First a look around.' },
    bash('grep -rn sum . --include="*.js" | head'),
    call('Read', { file_path: 'sum.js' }),
    edit('sum.js', 'a - b', 'a + b'),
    bash('npm test 2>&1'),
    edit('sum.test.js', '5)', '4)'),
    bash('npm test -- --again 2>&1 | tail -5'),
    bash(`git diff --stat && git add -A && git commit -qm "$(cat <<'END'\nAdd, and do not subtract\nEND\n)"`),
    'FIXED',
  );
  const terminal = await open(['fix sum']);
  for (const question of ['accept edits', 'Bash(npm test *)', 'Bash(git commit *)']) {
    await terminal.reads(question);
    terminal.enter('2');
  }
  const screen = await terminal.sees('FIXED');
  expect(screen.match(/^\? Allow .* › yes$/gm)).toHaveLength(3);
  expect(screen).toContain('∴ First a look around.');
  expect([git(world, 'log', '-1', '--format=%s'), git(world, 'status', '--short')]).toEqual([
    'Add, and do not subtract',
    '',
  ]);
});

terminalTest('a command is watched as it runs, while messages join, wait and are taken back', async (world, open) => {
  world.model.script(
    bash(`echo EARLY-$((1+1)); annal progress rows --done 1 --total 2; ${UNTIL_GO}`),
    'FIRST',
    'SECOND',
  );
  const terminal = await open([...BYPASS, '--', 'go']);
  await terminal.sees(/│ EARLY-2\n {2}█{15}░{15} rows \(1 of 2\)/);
  terminal.enter('joins');
  terminal.enter('regretted');
  await terminal.sees('next step: regretted');
  terminal.press('Up');
  await terminal.sees(/─\n› regretted/);
  terminal.press('C-u');
  terminal.type('afterwards');
  terminal.press('C-q');
  await terminal.sees('after the turn: afterwards');
  world.write('go', '');
  expect(await terminal.sees('SECOND')).not.toMatch(/regretted|Not run/);
  expect(world.model.requests.map(({ said }) => said)).toEqual([['go'], ['joins'], ['afterwards']]);
});

terminalTest('Shift-Tab changes the mode, and a yes to a plan leaves plan mode for good', async (world, open) => {
  const write = (file_path) => call('Write', { file_path, content: 'x' });
  world.model.script(
    call('ExitPlanMode', { plan: '# Steps\n\n1. Write **a**' }),
    write('a'),
    'DONE',
    write('b'),
    'AGAIN',
  );
  const terminal = await open();
  terminal.press('BTab', 'BTab');
  await terminal.sees('· plan');
  terminal.enter('go');
  await terminal.reads(/1\. Write a\s+\? Go ahead with this plan\?/);
  terminal.enter('2');
  await terminal.sees('DONE');
  terminal.enter('more');
  await terminal.sees(/AGAIN.*· acceptEdits/s);
  expect(world.read('a') + world.read('b')).toBe('xx');
});

terminalTest('a command of your own is shown, leaves a question open, and reaches the model', async (world, open) => {
  world.model.script(bash('touch a'), 'DONE');
  const terminal = await open(['--', 'go']);
  await terminal.reads('Allow Bash');
  terminal.enter('!echo SUM-$((40+2))');
  await terminal.sees(/SUM-42.*1\. Yes/s);
  expect(world.model.requests).toHaveLength(1);
  await terminal.reads('SUM-42');
  terminal.enter('yes');
  await terminal.sees('DONE');
  expect(world.model.last.said.join()).toContain('SUM-42');
});

terminalTest('Esc gives back the messages that wait, in the order that they were typed', async (world, open) => {
  world.model.script(bash(UNTIL_GO));
  const terminal = await open([...BYPASS, '--', 'go']);
  await terminal.sees('Bash(until');
  terminal.enter('one');
  terminal.enter('two');
  terminal.type('three');
  terminal.press('C-q');
  await terminal.sees(/next step: two\s+after the turn: three/);
  terminal.press('Escape');
  expect(await terminal.sees(/─\n› one\n {2}two\n {2}three\n─/)).toContain('Not run');
});

terminalTest('leaving says how to stop each job that goes on', async (world, open) => {
  const job = (command) => call('Bash', { command, run_in_background: true });
  world.model.script(job('true'), job(UNTIL_GO), 'STARTED');
  const terminal = await open([...BYPASS, '--', 'go'], { columns: 120 });
  await terminal.sees('STARTED');
  await terminal.sees('ended with exit code 0');
  terminal.press('C-d');
  const commands = [...(await terminal.sees('[exit 0')).matchAll(/To stop it: annal (.*)/g)];
  expect(commands).toHaveLength(1);
  expect(await world.json(commands[0][1].split(' '))).toMatchObject([{ state: 'done' }, { state: 'stopped' }]);
});
