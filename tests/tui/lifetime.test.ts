import { expect } from 'vitest';
import type { SessionView } from '../../shared/protocol/views.ts';
import { isAlive, until } from '../support/program.ts';
import { NEVER } from '../support/replies.ts';
import { terminalTest } from './terminal.ts';

terminalTest('leaving prints the command that resumes, and the turn goes on', async (world, open) => {
  world.model.script({ text: 'Still going', hold: NEVER });
  const terminal = await open(['do it']);
  await terminal.sees('Still going');
  terminal.press('C-d');
  const screen = await terminal.sees('[exit 0, restored]');
  const [session] = await world.json<SessionView[]>(['sessions']);
  expect(session?.state).toBe('running');
  expect(screen).toContain(`The turn goes on. To resume: annal -r ${session?.id}`);
  await (await open(['-r', session?.id ?? ''])).sees(/› do it\s+Still going\s+. Writing/);
});

terminalTest('a signal restores the terminal, and a closed terminal ends only the UI', async (world, open) => {
  world.model.script({ text: 'Still going', hold: NEVER });
  const first = await open(['do it']);
  await first.sees('Still going');
  process.kill(first.pid, 'SIGTERM');
  await first.sees('[exit 143, restored]');
  expect(first.command('display-message', '-p', '#{cursor_flag}').trim()).toBe('1');
  const second = await open(['-c']);
  await second.sees('Still going');
  second.command('kill-session');
  await until('the UI to end', () => !isAlive(second.pid));
  expect(await world.json(['sessions'])).toMatchObject([{ state: 'running' }]);
});

terminalTest('it outlives a killed daemon, and gives back the prompt that was queued', async (world, open) => {
  world.model.script({ text: 'Cut short', hold: NEVER }, 'AFTERWARDS');
  const terminal = await open(['do it']);
  await terminal.sees('Cut short');
  terminal.enter('next thing');
  await terminal.sees('next step: next thing');
  await world.killDaemon();
  const screen = await terminal.sees(/The daemon stopped during this turn.*─\n› next thing/s);
  expect(screen).toContain('Not run:');
  expect(screen.match(/Cut short/g)).toHaveLength(1);
  terminal.press('Enter');
  await terminal.sees('AFTERWARDS');
});

terminalTest('it leaves a stopped daemon stopped, and joins the next', async (world, open) => {
  await world.say('first');
  const terminal = await open(['-c']);
  await terminal.sees('› first');
  await world.run(['daemon', 'stop']);
  await terminal.sees('The daemon is not running');
  expect(await world.daemon()).toMatchObject({ running: false });
  await world.say('from elsewhere');
  expect(await terminal.sees('› from elsewhere')).not.toContain('not running');
});

terminalTest('-r offers the sessions, and an unknown one is refused', async (world, open) => {
  await (await open(['-r'])).sees(/no session to resume.*\[exit 2, restored]/s);
  await world.run(['-p', 'about apples']);
  await world.run(['-p', 'about pears']);
  await (await open(['-r', 'plums'])).sees(/no session "plums".*\[exit 2, restored]/s);
  const terminal = await open(['-r']);
  await terminal.sees(/about pears.*about apples/s);
  terminal.enter('apples');
  expect(await terminal.sees('› about apples')).not.toContain('pears');
});

terminalTest('a fork is made by the first prompt, and shows its past', async (world, open) => {
  await world.say('in the parent');
  const terminal = await open(['-c', '--fork-session', '-n', 'copy']);
  terminal.enter('in the copy');
  await terminal.sees(/› in the parent.*Forked from.*› in the copy.*copy · /s);
  expect(JSON.stringify(await world.events())).not.toContain('in the copy');
});

terminalTest('only the recent part of a long session is shown', async (world, open) => {
  const lines = Array.from({ length: 120 }, (_, i) => {
    return JSON.stringify({ type: 'user', message: { role: 'user', content: `prompt ${i}.` } });
  });
  await world.run(['-p', '--model', 'echo', '--input-format', 'stream-json'], { stdin: lines.join('\n') });
  const screen = await (await open(['-c'])).sees('› prompt 119.');
  expect(screen).toContain('events are not shown');
  expect(screen).not.toContain('prompt 0.');
});
