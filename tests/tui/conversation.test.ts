import { expect } from 'vitest';
import { until } from '../support/program.ts';
import { look, READING_SERVER } from '../support/reading-server.ts';
import { NEVER } from '../support/replies.ts';
import { terminalTest } from './terminal.ts';

terminalTest('a reply streams, Esc cancels it, and the message that was to join it comes back', async (world, open) => {
  world.model.script({ text: ['**Half** ', 'a reply'], hold: NEVER }, 'SECOND-REPLY');
  const terminal = await open(['first prompt']);
  await terminal.sees(/Half a reply\n+. Writing {2}\d+s/);
  terminal.enter('second prompt');
  await terminal.sees('next step: second prompt');
  terminal.press('Escape');
  await terminal.reads(/─\n› second prompt/);
  terminal.press('Enter');
  const screen = await terminal.sees('SECOND-REPLY');
  expect(screen).toMatch(/Half a reply\s+! The turn was cancelled.\s+› second prompt/);
  expect(screen.match(/Half a reply/g)).toHaveLength(1);
  await terminal.sees(/[0-9a-f]{8} · claude\S+ · context \d+%/);
});

terminalTest('each call that runs has a line, until its result takes its place', async (world, open) => {
  const HOUR = 3_600_000;
  world.model.script({ calls: [look('one', HOUR), look('two', 0), look('three', HOUR)] });
  const terminal = await open(['look around', '--mcp-config', READING_SERVER, '--allowedTools', 'mcp__shelf']);
  await terminal.sees(/✓ \S+"two".*saw two\n+. \S+"one".*Esc cancels\n. \S+"three".*\n─/);
  terminal.press('Escape');
  expect((await terminal.sees('The turn was cancelled')).match(/mcp__shelf__look/g)).toHaveLength(3);
});

terminalTest('a prompt can have several lines, be pasted, and come back from history', async (world, open) => {
  const terminal = await open();
  terminal.enter('one\\');
  terminal.type('two');
  terminal.press('C-j');
  terminal.paste('three\nfour');
  terminal.press('Enter');
  await terminal.sees('  ok');
  terminal.press('Up', 'Enter');
  await until('the second request', () => world.model.requests[1]);
  expect(world.model.last.raw.split('one\\ntwo\\nthree\\nfour')).toHaveLength(3);
});

terminalTest('stacked skills and a file are completed', async (world, open) => {
  world.write('notes/plan.txt', 'PLAN-TEXT');
  const terminal = await open();
  for (const [typed, offered] of [
    ['/app', '→ /apple'],
    ['/gra', '→ /grape'],
    ['@pla', '→ notes/plan.txt'],
  ] as const) {
    terminal.type(typed);
    await terminal.sees(offered);
    terminal.press('Tab');
  }
  terminal.press('Enter');
  expect(await terminal.sees('  ok')).toContain('› /apple /grape @notes/plan.txt');
  expect(world.model.last.raw).toMatch(/blueberry.*cherry/);
  expect(world.model.last.raw).toContain('PLAN-TEXT');
});

terminalTest(
  'a refused prompt is given back, and /model mends it',
  async (_, open) => {
    const terminal = await open();
    terminal.enter('hello there');
    await terminal.sees(/No model is set up.*─\n› hello there/s);
    terminal.press('C-c');
    terminal.enter('/model echo');
    await terminal.sees('new session · echo');
    terminal.press('Up', 'Up', 'Enter');
    expect(await terminal.sees(/[0-9a-f]{8} · echo/)).toMatch(/› hello there\s+hello there/);
  },
  { api: 'none' },
);

terminalTest('its commands work, yield to a skill, and /clear begins another session', async (world, open) => {
  world.skill('help', 'HELP-SKILL-BODY');
  const terminal = await open();
  terminal.enter('/help');
  await terminal.sees('  ok');
  expect(world.model.last.raw).toContain('HELP-SKILL-BODY');
  terminal.enter('/skills');
  await terminal.sees(/\/help +project +The help skill/);
  terminal.enter('/status');
  await terminal.sees(/State +idle/);
  terminal.enter('/clear');
  expect(await terminal.sees('To resume the last session')).not.toContain('/skills');
  terminal.enter('afresh');
  await terminal.sees('  ok');
  expect(world.model.last.raw).not.toContain('HELP-SKILL-BODY');
  expect(await world.json(['sessions'])).toHaveLength(2);
});

terminalTest('wide text survives a resize, escapes are shown, and NO_COLOR holds', async (world, open) => {
  const wide = '漢字'.repeat(40);
  world.model.script(`\`code\` \x1b]2;TITLE\x07\x1b[31m\n\n${wide}END`);
  const terminal = await open(['show me'], { env: ['NO_COLOR=1'] });
  expect(await terminal.sees('END')).toContain('\\x1b]2;TITLE\\x07\\x1b[31m');
  expect(terminal.command('display-message', '-p', '#{pane_title}')).not.toContain('TITLE');
  expect(terminal.text('-e').replace('\\x1b[31m', '')).not.toMatch(/[[;]3[1-7]m/);
  terminal.command('resize-window', '-x', '41');
  await terminal.sees(/^ {2}[漢字]{19}\n {2}[漢字]{19}$/m);
  const screen = terminal.command('capture-pane', '-p');
  expect(screen.match(/[漢字]/g)?.join('')).toBe(wide);
});
