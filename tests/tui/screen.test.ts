import { expect } from 'vitest';
import { until } from '../support/program.ts';
import { terminalTest } from './terminal.ts';

const numbered = (word: string, count: number): string[] => Array.from({ length: count }, (_, i) => `${word}-${i + 1}`);

for (const paragraphs of [2, 40]) {
  terminalTest(`redrawing ${paragraphs} paragraphs loses nothing, ours or the shell's`, async (world, open) => {
    const said = numbered('said', paragraphs);
    world.model.script(said.map((word) => `${word} ${'and so on '.repeat(7)}`).join('\n\n'));
    const terminal = await open(['talk to me'], { before: 'seq -f shell-%g 50' });
    await terminal.sees(/context \d+%/);
    await terminal.sees(/so on\n\n─/);
    for (const [columns, rows] of [
      [50, 30],
      [100, 20],
      [70, 45],
    ]) {
      terminal.command('resize-window', '-x', `${columns}`, '-y', `${rows}`);
      await terminal.sees(new RegExp(`\n\n─{${columns}}\n›.*\n─{${columns}}\n.*context`));
      terminal.press('C-l');
      terminal.type(`${columns}`);
      const screen = await terminal.sees(new RegExp(`›.*${columns}`));
      expect(screen.match(/shell-\d+/g)).toEqual(numbered('shell', 50));
      expect([...new Set(screen.match(/said-\d+/g))]).toEqual(said);
      // A wider window is filled, and so repeats a few lines from the end of the scrollback.
      expect(screen.match(/said-\d+/g)?.length).toBeLessThanOrEqual(paragraphs * 1.2);
      expect(screen.match(/for skills/g)).toHaveLength(1);
    }
    terminal.press('C-c');
    terminal.enter('/clear');
    expect((await terminal.sees('To resume the last')).match(/shell-\d+/g)).toEqual(numbered('shell', 50));
  });
}

terminalTest('the title and the bell say when a turn needs you, and the title is put back', async (world, open) => {
  world.write('o\x1b]2;x\x07dd/x', '');
  let release = (): void => {};
  const hold = new Promise<void>((resolve) => (release = resolve));
  world.model.script({ text: 'Wait', hold, calls: [{ name: 'Bash', input: { command: 'echo BROKEN >&2; exit 3' } }] });
  const terminal = await open(['go on'], { before: `cd o*dd; printf '\\033]2;BEFORE\\007'` });
  const shows = (wanted: string): Promise<unknown> =>
    until(wanted, () =>
      terminal.command('display-message', '-p', '#{window_bell_flag} #{pane_title}').includes(wanted),
    );
  await shows('0 Working · o\\');
  await shows('x07dd · Annal');
  release();
  await shows('1 Needs your answer');
  terminal.enter('yes');
  await shows('Ready');
  const screen = await terminal.sees(/^\? Allow Bash\(echo BROKEN.*› yes\n✗ Bash.*3.*\n {4}BROKEN$/m);
  expect(screen).not.toContain('run this command');
  terminal.press('C-o');
  await terminal.sees('run this command');
  terminal.press('C-d');
  await shows('BEFORE');
});

terminalTest('code has colours, unless NO_COLOR is set', async (world, open) => {
  world.model.script('```python\nreturn "a"\n```');
  await world.say('write it');
  for (const env of [[], ['NO_COLOR=1']]) {
    const terminal = await open(['-c'], { env });
    await terminal.sees('return "a"');
    expect(terminal.text('-e').includes('\x1b[35mreturn')).toBe(env.length === 0);
  }
});
