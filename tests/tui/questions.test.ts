import { expect } from 'vitest';
import type { Script } from '../support/model-server.ts';
import { terminalTest } from './terminal.ts';

const FLOW = `metadata:
  annal.flow: |
    params:
      goal: {type: string}
      format: {enum: [md, json], default: md}
    confirm: "Report on {goal}?"`;

const edit = (from: string, to: string): Script => ({
  calls: [{ name: 'Edit', input: { file_path: 'a.txt', old_string: from, new_string: to } }],
});

terminalTest('two terminals share a flow, and either can answer', async (world, open) => {
  world.skill('report', 'Report on $goal.', FLOW);
  await world.say('EARLIER');
  const [left, right] = [await open(['attach', world.session]), await open(['-c'])];
  await left.sees('› EARLIER');
  left.enter('/report');
  await right.sees(/report: collecting.*format=md \(default\) · goal \(missing\)/s);
  right.enter('goal=sales');
  await left.sees('Report on sales?');
  world.model.script({ calls: [{ name: 'Read', input: { file_path: 'none' } }] }, 'THE-REPORT');
  left.enter('yes');
  for (const terminal of [left, right]) {
    const screen = await terminal.sees('report: executing → done');
    expect(screen).toMatch(/› goal=sales.*› yes.*confirming → executing\n✗ Read\(none\).*THE-REPORT/s);
    expect(screen).not.toContain('1. Yes');
  }
});

terminalTest('an edit is asked for as a diff, and later ones can be accepted with it', async (world, open) => {
  world.write('a.txt', 'one\ntwo\n');
  world.model.script(edit('one', 'uno'), edit('two', 'dos'), 'EDITED');
  const terminal = await open(['translate it']);
  await terminal.reads('-one\n  +uno');
  terminal.press('Enter', 'Down', 'Down');
  await terminal.sees('→ 2. Yes, and accept edits');
  expect(world.read('a.txt')).toBe('one\ntwo\n');
  terminal.press('Enter');
  const screen = await terminal.sees('EDITED');
  expect(screen).toMatch(/✓ Edit\(a.txt\).*-two\n {2}\+dos/s);
  expect(screen.match(/\+uno/g)).toHaveLength(1);
  expect(world.read('a.txt')).toBe('uno\ndos\n');
});

terminalTest('a yes that was typed before the question does not answer it', async (world, open) => {
  world.write('a.txt', 'one\n');
  let release = (): void => {};
  const hold = new Promise<void>((resolve) => (release = resolve));
  world.model.script({ ...edit('one', 'uno'), text: 'Thinking aloud', hold });
  const terminal = await open(['translate it']);
  await terminal.sees('Thinking aloud');
  terminal.type('yes');
  await terminal.sees('› yes');
  release();
  await terminal.sees('Allow Edit');
  terminal.press('Enter', 'Enter');
  await terminal.sees('has only just appeared');
  terminal.press('Escape');
  await terminal.sees('The turn was cancelled');
  expect(world.read('a.txt')).toBe('one\n');
});

terminalTest("the model's question is answered by a choice, in a terminal opened later", async (world, open) => {
  const options = [{ label: 'Red', description: 'warm' }, { label: 'Blue' }];
  world.model.script({
    calls: [{ name: 'AskUserQuestion', input: { questions: [{ question: 'Colour?', options }] } }],
  });
  await world.say('paint it', { code: 3 });
  const terminal = await open(['-r', world.session]);
  await terminal.sees(/\? Colour\?.*1\. Red {2}warm/s);
  terminal.enter('2');
  await terminal.sees('  ok');
  expect(world.model.last.raw).toContain('The user answered: Blue');
});

terminalTest('several choices are ticked with Space, or named by number', async (world, open) => {
  const options = [{ label: 'Red' }, { label: 'Green' }, { label: 'Blue' }];
  const questions = ['Walls?', 'Doors?'].map((question) => ({ question, options, multiSelect: true }));
  world.model.script({ calls: [{ name: 'AskUserQuestion', input: { questions } }] });
  const terminal = await open(['paint it']);
  await terminal.sees('1. [ ] Red');
  terminal.press('Down', 'Space', 'Down', 'Space', 'Space', 'Down', 'Space');
  await terminal.sees(/\[x] Red.*\[ ] Green.*\[x] Blue/s);
  terminal.enter('pink');
  await terminal.sees(/2 of 2.*\[ ] Red/s);
  terminal.enter('3 2');
  await terminal.sees('? Walls? Doors? › 1. Red, Blue, pink 2. Green, Blue');
  await terminal.sees('  ok');
  expect(world.model.last.raw).toContain('1. Red, Blue, pink\\n2. Green, Blue');
});
