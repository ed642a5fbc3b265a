import fc from 'fast-check';
import { expect, test } from 'vitest';
import { splitWords } from '../../daemon/core/expansion/words.ts';
import type { Flow, Skill } from '../../shared/events/skill.ts';
import { bindingsWith, expanded, skillWith } from './skill.ts';

const expand = (body: string, typed: string, rest?: Partial<Skill>): string =>
  expanded(skillWith(body, rest), bindingsWith(typed), []);

const flowOf = (...names: string[]): Flow => ({
  params: names.map((name) => ({ name, type: 'string', description: '', choices: [], default: null, required: true })),
  confirm: null,
  estimate: null,
});

test.each([
  [`one "two three" 'four five'`, ['one', 'two three', 'four five']],
  [`it's the users' 'Ann's hat'`, ["it's", 'the', "users'", "Ann's hat"]],
  [`key="a b" "" “c d”`, ['key=a b', '', 'c d']],
  [String.raw`"open 5" 7" D:\x\ y`, ['open 5', '7"', 'D:\\x\\', 'y']],
  ['"never closed', ['"never', 'closed']],
])('the words of %s', (text, words) => {
  expect(splitWords(text)).toEqual(words);
});

test.each([
  ['$1 then $0, $ARGUMENTS[0].', 'y then x, x.'],
  ['$0$1 v$0 $7 $ARGUMENTS[12]', 'xy vx $7 $ARGUMENTS[12]'],
  ['$0 costs $1.50, $1,200, $15, $1m, HK$1 or ${0}', 'x costs $1.50, $1,200, $15, $1m, HK$1 or ${0}'],
  ['gawk "{print $1}"\nan awkward $1', 'gawk "{print $1}"\nan awkward y'],
  ['~~~\n$1 $ARGUMENTS[1]\n```\n$0\n~~~\n$0', '~~~\n$1 y\n```\n$0\n~~~\nx'],
  ['````\n```\n$0\n````\n$0', '````\n```\n$0\n````\nx'],
  [String.raw`\$0 \$ARGUMENTS \$HOME \\$0`, String.raw`$0 $ARGUMENTS \$HOME \\x`],
  ['分析$ARGUMENTS的 $ARGUMENTS_LIST', '分析x y的 $ARGUMENTS_LIST'],
  ['$0 ${CLAUDE_SKILL_DIR} ${ANNAL_OUTPUT_DIR} ${PATH}', 'x /skills/s /outputs ${PATH}'],
])('%j with the arguments x y', (body, expected) => {
  expect(expand(body, 'x y')).toBe(expected);
});

test('a fence has its $1 replaced only where the skill declares arguments', () => {
  expect(expand('```\n$1\n```', 'x y', { argument_hint: '[a] [b]' })).toBe('```\ny\n```');
});

test('named arguments bind by position, the longest name first', () => {
  expect(expand('$pr|$pr-id|$last|$prize', 'x y', { arguments: ['pr', 'pr-id', 'last'] })).toBe('x|y||$prize');
});

test('arguments that no placeholder took are appended, unless the model chose a fork', () => {
  expect(expand('Use $3.', 'x')).toBe('Use $3.\n\nARGUMENTS: x');
  expect(expanded(skillWith('Go.'), bindingsWith('x', { append: false }), [])).toBe('Go.');
});

test('a flow gets its confirmed values, and never what was typed', () => {
  const skill = skillWith('$goal|$0|$note|$ARGUMENTS', { flow: flowOf('file', 'goal', 'note') });
  const bindings = bindingsWith('file=stale', { params: { file: '/new', goal: 'a b', note: '' } });
  expect(expanded(skill, bindings, [])).toBe('a b|/new||file=/new goal="a b"');
});

test('the message ends with the folder, and with what the paths of claude.ai stand for', () => {
  const skill = skillWith('Read /mnt/user-data/uploads/a into /home/claude.', {
    files: [{ path: 'x.sh', sha256: '' }],
  });
  expect(
    expanded(skill, bindingsWith('', { uploads: ['/a.csv'] }), [])
      .split('\n')
      .slice(2),
  ).toEqual([
    "This skill's folder is /skills/s, and holds: x.sh",
    '',
    'On this machine:',
    '- /home/claude stands for /work-folder',
    '- /mnt/user-data/uploads stands for the attached files (/a.csv)',
  ]);
});

const PIECES = [
  '$ARGUMENTS',
  '$0',
  '$1',
  '$&',
  '\\',
  '$',
  '"',
  "'",
  ' ',
  '\n',
  '```',
  '!`x`',
  '${ANNAL_WORK_DIR}',
  'a',
];
const tricky = fc.array(fc.constantFrom(...PIECES)).map((pieces) => pieces.join(''));

test('inserted text is never scanned again', () => {
  const property = fc.property(tricky, tricky, (typed, output) => {
    const text = expanded(skillWith('<$ARGUMENTS> !`x`.'), bindingsWith(typed), [output]);
    expect(text).toBe(`<${typed}> ${output.trimEnd()}.`);
  });
  fc.assert(property, { seed: 1 });
});

test('no body comes out empty', () => {
  fc.assert(
    fc.property(tricky, tricky, (body, typed) => expand(body, typed.trim()).trim() !== ''),
    { seed: 2 },
  );
});

test('a body with no placeholder and no command is sent as written', () => {
  const body = tricky.map((text) => `a${text.replace(/[$!]/g, '')}`);
  fc.assert(
    fc.property(body, (text) => expand(text, '') === text),
    { seed: 3 },
  );
});
