import { stripVTControlCharacters } from 'node:util';
import { setCapabilities, visibleWidth } from '@mariozechner/pi-tui';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { type Block, note } from '../../client/conversation/view.ts';
import { MarkdownView } from '../../client/tui/view/markdown.ts';
import { withoutColor } from '../../client/tui/view/style.ts';
import { codeLines, prepareColours } from '../../client/tui/view/syntax.ts';
import { shortenPaths } from '../../client/tui/view/text.ts';
import { Transcript } from '../../client/tui/view/transcript.ts';

setCapabilities({ images: null, trueColor: false, hyperlinks: false });
const PLACES = { cwd: '/home/ada/shop', home: '/home/ada' };

function drawn(blocks: Block[], width = 60, expanded = false): string[] {
  const transcript = new Transcript();
  transcript.add(blocks);
  return transcript.lines({ ...PLACES, width, expanded }, '');
}

const bare = (lines: string[]): string => stripVTControlCharacters(lines.join('\n'));
const markdown = (text: string, width = 30): string => bare(new MarkdownView().lines(text, width));

function everyKindWith(text: string): Block[] {
  const call = { name: text, input: { command: text } };
  return [
    { kind: 'prompt', text, attached: [text] },
    { kind: 'reply', text },
    { kind: 'result', tool: call, outcome: 'failed', output: text, diff: text },
    { kind: 'question', question: { id: 'q', kind: 'permission', text, tool: call, rules: [], diff: text } },
    { kind: 'question', question: { id: 'q', kind: 'ask', text, questions: [{ question: text }] } },
    { kind: 'todos', todos: [{ content: text, status: 'completed' }] },
    { kind: 'output', path: text },
    { kind: 'table', rows: [[text, text]] },
    note('error', text),
  ];
}

const CONTROLS = ['\x1b[2J', '\x1b[8m', '\x1b]0;t\x07', '\x9b2J', '\r', '\b', '\u202e', '&#27;', '\t'];
const MARKUP = ['\n', '\n\n', ' ', '- ', '> ', '```', '`', '**', '| a | b |\n|-|-|\n', '[x](', ')', '# ', '+'];
const pieces = fc.constantFrom(...CONTROLS, ...MARKUP, '你好', '👩‍👩‍👧', 'e\u0301', 'word', 'x'.repeat(50));
const texts = fc.array(pieces, { maxLength: 25 }).map((parts) => parts.join(''));

test('no recorded text is obeyed, or makes a line too wide', () => {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: the UI's own styles
  const ownStyles = /\x1b\[(?!8m)[\d;]+m/g;
  const property = fc.property(texts, fc.integer({ min: 1, max: 70 }), (text, width) => {
    for (const line of drawn(everyKindWith(text), width, true)) {
      expect(line.replace(ownStyles, '')).not.toMatch(/[\p{Cc}\u202e]/u);
      expect(visibleWidth(line)).toBeLessThanOrEqual(width);
    }
  });
  fc.assert(property, { seed: 7, numRuns: 80 });
});

test('a reply that streamed in looks the same as one that came whole', () => {
  const property = fc.property(texts, (text) => {
    const view = new MarkdownView();
    for (let end = 0; end < text.length; end += 7) view.lines(text.slice(0, end), 30);
    expect(view.lines(text, 30)).toEqual(new MarkdownView().lines(text, 30));
  });
  fc.assert(property, { seed: 7, numRuns: 50 });
});

test('a blank line does not end a block of code', () => {
  expect(markdown('```sh\nls\n\n# **all**\n```\n\n**done**')).toBe('```sh\nls\n\n# **all**\n```\n\ndone');
});

test("a list's items wrap under their own text", () => {
  expect(markdown('1. one two three four\n2. five', 14)).toBe('1. one two\n   three four\n2. five');
});

test("a link's address is shown", () => {
  expect(markdown('[a](http://a.test)\n\n[b]: http://b.test')).toBe('a (http://a.test)\n\n[b]: http://b.test');
});

test('text that the parser cannot finish is shown whole, and what follows is still formatted', () => {
  const links = '[a]('.repeat(2500);
  expect(markdown(`${links}\n\n**done**`).replaceAll('\n', '')).toBe(`${links}done`);
});

test('a long diff is folded after the edit, and never in the question', () => {
  const diff = `--- a\n+++ a\n${Array.from({ length: 80 }, (_, i) => `+line ${i}`).join('\n')}\n`;
  const call = { name: 'Write', input: { file_path: '/home/ada/shop/a' } };
  const edit: Block = { kind: 'result', tool: call, outcome: 'done', output: '', diff };
  const question = { id: 'q', kind: 'permission' as const, text: 'Allow?', tool: call, rules: [], diff };
  expect(bare(drawn([edit]))).toMatch(/^✓ Write\(a\).*\+line 29\n {2}… Ctrl-O shows all 80 lines$/s);
  expect(bare(drawn([edit], 60, true))).toContain('+line 79');
  expect(bare(drawn([{ kind: 'question', question }]))).toContain('+line 79');
});

test('the oldest blocks are let go', () => {
  const lines = drawn(Array.from({ length: 5000 }, (_, i) => note('aside', `note ${i}`)));
  expect(lines.length).toBeLessThan(2000);
  expect(bare(lines)).toMatch(/no longer shown.*note 4999$/s);
});

test('paths are shortened only from their start', () => {
  const text = 'a=/home/ada/shop/a b.csv /home/ada/c /mnt/home/ada/shop/d /home/ada/shopping/e';
  expect(shortenPaths(text, PLACES)).toBe('a=a b.csv ~/c /mnt/home/ada/shop/d ~/shopping/e');
});

test('taking out colour keeps the other styles', () => {
  expect(withoutColor('\x1b[1;36ma\x1b[39m\x1b[7m \x1b[0m')).toBe('\x1b[1ma\x1b[7m \x1b[0m');
});

test('a very long line loses nothing', () => {
  const text = `${'漢'.repeat(5000)}${'😀'.repeat(1500)} ${'word '.repeat(500)}end`;
  expect(bare(drawn([{ kind: 'reply', text }])).replace(/\s/g, '')).toBe(text.replaceAll(' ', ''));
});

test("a failed command shows the end of its output, and another tool's long error is whole", () => {
  const failed = (name: string, output: string): string =>
    bare(drawn([{ kind: 'result', tool: { name, input: {} }, outcome: 'failed', output }]));
  const output = `${Array.from({ length: 40 }, (_, i) => `line ${i}`).join('\n')}\nExit code 1`;
  expect(failed('Bash', output)).toMatch(/^✗ Bash.*Exit code 1\n +… Ctrl-O shows all of it\n +line 30\n.*line 39$/s);
  expect(failed('Edit', `${'word '.repeat(50)}end`).match(/word|end/g)).toHaveLength(51);
});

test('colours change no character of the code, and hostile code is shown whole', async () => {
  vi.stubEnv('NO_COLOR', '');
  await prepareColours('```ts');
  vi.unstubAllEnvs();
  expect(codeLines('const a = "<b>&amp;"', 'ts')[0]).toContain('\x1b[32m"<b>&amp;"');
  const bits = fc.constantFrom(
    '<span class="x">',
    '</span>',
    '&lt;',
    '&',
    "'",
    '"',
    '`',
    '/*',
    '\n',
    ' ',
    'if',
    '<script>',
  );
  const property = fc.property(
    fc.array(bits),
    fc.constantFrom('ts', 'html', 'sh', 'constructor', ''),
    (parts, name) => {
      expect(bare(codeLines(parts.join(''), name))).toBe(parts.join(''));
    },
  );
  fc.assert(property, { seed: 7 });
  const hostile = `${'a '.repeat(1900)}\n`.repeat(5);
  expect(markdown(`\`\`\`cpp\n${hostile}\`\`\``).match(/a/g)).toHaveLength(9500);
});

test.each([
  [3, true],
  [40, false],
])('an answered question of %i lines folds: %s, and its diff is shown once', (length, folds) => {
  const tool = { name: 'Write', input: { file_path: 'a' } };
  const diff = `+first\n${'+more\n'.repeat(length)}`;
  const layout = { ...PLACES, width: 60, expanded: false };
  const transcript = new Transcript();
  transcript.add([
    { kind: 'question', question: { id: 'q', kind: 'permission', text: 'May I?', tool, rules: [], diff } },
  ]);
  transcript.lines(layout, '');
  transcript.add([{ kind: 'prompt', text: 'yes', attached: [] }]);
  transcript.fold('q', 'yes', 30);
  transcript.add([{ kind: 'result', tool, outcome: 'done', output: '' }]);
  const screen = bare(transcript.lines(layout, ''));
  expect(screen.startsWith('? Allow Write(a) › yes\n')).toBe(folds);
  expect(screen.match(/\+first/g)).toHaveLength(1);
});
