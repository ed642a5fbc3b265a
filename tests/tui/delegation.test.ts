import { expect } from 'vitest';
import { until } from '../support/program.ts';
import { terminalTest } from './terminal.ts';

const call = (name: string, input: object) => ({ name, input });
const agent = (description: string, more = {}) => call('Agent', { description, prompt: `JOB ${description}`, ...more });
const todos = (...statuses: string[]) => ({
  calls: [call('TodoWrite', { todos: statuses.map((status, i) => ({ content: `item ${i}`, status })) })],
});
const hook = (command: string) => [{ hooks: [{ type: 'command', command }] }];

terminalTest('each subagent has one line while it works, and one once it has ended', async (world, open) => {
  let release = () => {};
  const hold = new Promise<void>((resolve) => (release = resolve));
  world.model.script({
    calls: [agent('near', { subagent_type: 'Explore' }), agent('far', { run_in_background: true })],
  });
  world.model.otherwise = ({ messages, results }) => {
    if (!messages.some(({ text }) => text.includes('JOB'))) return 'All done.';
    return results.length > 0 ? { text: 'PRIVATE', hold } : { calls: [call('Glob', { pattern: '*.md' })] };
  };
  const terminal = await open(['go on']);
  await terminal.sees(
    /Explore: near\) .*tokens.*Glob\(\*\.md\)\n.*general-purpose: far\) +background.*Glob[\s\S]*\$0\./,
  );
  release();
  await terminal.sees(/✓ Agent\(general-purpose: far\)/);
  const text = await terminal.sees(/^(?![\s\S]*Esc cancels)[\s\S]*All done/);
  expect(text.match(/Agent\(/g)).toHaveLength(2);
  expect(text).not.toContain('PRIVATE');
});

terminalTest("a subagent's question says who asks", async (world, open) => {
  world.model.script(
    { calls: [agent('tidy')] },
    { calls: [call('Bash', { command: 'touch made' })] },
    'Made.',
    'Done.',
  );
  const terminal = await open(['go on']);
  await terminal.reads(/subagent "tidy"[\s\S]*touch made[\s\S]*waiting for an answer/);
  expect((await world.run(['status', (await world.json(['sessions']))[0].id])).out).toMatch(/waiting +tidy/);
  terminal.enter('yes');
  await terminal.sees(/Subagent · Allow Bash\(touch made\) › yes\n✓ Agent\(general-purpose: tidy\)[\s\S]*Done\./);
});

terminalTest('to-dos stay in sight while any is open, and are there on resume', async (world, open) => {
  world.model.script(todos('completed', 'in_progress', 'pending'), 'So far.', todos('completed'), 'Finished.');
  await world.say('go');
  const terminal = await open(['-c']);
  await terminal.sees(/So far[\s\S]*1 of 3 done\n +✓ item 0\n +● item 1\n +○ item 2/);
  terminal.enter('go on');
  const text = await terminal.sees(/^(?![\s\S]*of 3 done)[\s\S]*1 of 1 done\n +✓ item 0[\s\S]*Finished/);
  expect(text).not.toContain('TodoWrite');
});

terminalTest('a slow hook is shown, and the prompt that it blocks comes back', async (world, open) => {
  const guard = 'until [ -f go ]; do sleep 0.05; done; echo NOT-TODAY >&2; exit 2';
  const terminal = await open(['--settings', JSON.stringify({ hooks: { UserPromptSubmit: hook(guard) } })]);
  terminal.enter('my words');
  await terminal.sees(/UserPromptSubmit hook: until.*\n.*my words/);
  world.write('go', '');
  await terminal.sees(/Not run: .*NOT-TODAY[\s\S]*my words/);
  expect(world.model.requests).toEqual([]);
});

terminalTest('a session ends when it is left, unseen, and its question stays open', async (world, open) => {
  world.write('ends', '');
  const ends = () => world.read('ends').match(/(?<="reason":")\w+/g) ?? [];
  world.model.script('First.', { calls: [call('Bash', { command: 'touch made' })] }, 'Made.');
  const terminal = await open([
    '--settings',
    JSON.stringify({ hooks: { SessionEnd: hook('cat >> ends') } }),
    'one more',
  ]);
  await terminal.sees('First.');
  terminal.enter('/clear');
  await until('the first end', () => ends().length);
  terminal.enter('two more');
  await terminal.reads('1. Yes');
  terminal.press('C-d');
  await terminal.sees('[exit 0');
  await until('the second end', () => ends().length > 1);
  expect(ends()).toEqual(['clear', 'prompt_input_exit']);
  const again = await open(['-c']);
  await again.reads('1. Yes');
  again.enter('yes');
  await again.sees('Made.');
  again.press('Up');
  await again.sees(/─\n› two more/);
  expect(again.text()).not.toContain('prompt_input_exit');
});

terminalTest("a plugin's skill completes, and runs by its short name too", async (world, open) => {
  world.write('kit/skills/greet/SKILL.md', '---\ndescription: Says hello.\n---\nGREET $ARGUMENTS');
  world.model.script('One.', 'Two.');
  const terminal = await open(['--plugin-dir', 'kit']);
  terminal.type('/kit:g');
  await terminal.sees(/\/kit:greet +Says hello/);
  terminal.press('Tab');
  terminal.enter('Ada');
  await terminal.sees(/› \/kit:greet Ada[\s\S]*One\./);
  terminal.enter('/greet Bo');
  await terminal.sees('Two.');
  expect(world.model.last.raw).toMatch(/GREET Ada.*GREET Bo/);
});
