import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { bindingsWith, expanded, inlineCommands, skillWith } from './skill.ts';

const commandsOf = (body: string, typed = ''): string[] =>
  inlineCommands(skillWith(body), bindingsWith(typed)).map(({ command }) => command);

function run(script: string, typed: string, projectDir = '/project'): string {
  const skill = skillWith(`\`\`\`!\n${script}\n\`\`\``);
  const [bound] = inlineCommands(skill, bindingsWith(typed, { projectDir }));
  const env = { PATH: process.env.PATH, ...bound?.env };
  return spawnSync('bash', ['-c', bound?.command ?? ''], { env, encoding: 'utf8', stdio: ['ignore', 'pipe', 'pipe'] })
    .stdout;
}

const PLACES = [
  'printf %s @',
  'printf %s "@"',
  "printf %s '@'",
  "printf %s $'@'",
  'printf %s "$(printf %s \'@\')"',
  'printf %s "$(printf %s @)"',
  "# it's a comment\n: \\' \"'\"; printf %s @",
  '{ read -r; IFS= read -r line; } <<END\nit\'s\n@\nEND\nprintf %s "$line"',
  ": <<'END'\n\"\nEND\nprintf %s @",
];
const AWKWARD = ['a', ' ', '"', "'", '\\', '*', ';', '$(echo x)', '`echo x`', '$HOME', '!', 'é'];
const awkward = fc.array(fc.constantFrom(...AWKWARD), { minLength: 1 }).map((pieces) => pieces.join(''));

test.each(PLACES)('an argument and a folder reach %j as data', (place) => {
  const property = fc.property(awkward, (text) => {
    expect(run(place.replace('@', '$ARGUMENTS'), text)).toBe(text);
    if (!place.includes('<<END')) expect(run(place.replace('@', '${CLAUDE_PROJECT_DIR}'), '', text)).toBe(text);
  });
  fc.assert(property, { seed: 4, numRuns: 6 });
});

test('arithmetic takes only whole numbers', () => {
  expect(run('echo $(( ($0) + 1 ))', '41')).toBe('42\n');
  expect(run('echo $(( $0 + 1 ))', '2*3')).toBe('');
});

test('no arguments make no empty word', () => {
  expect(run('set -- $ARGUMENTS; echo $#', '')).toBe('0\n');
});

test('a command with no arguments stays as allow rules would spell it', () => {
  const body = "!`git log -1 | awk '{print $1}'` and !`${CLAUDE_SKILL_DIR}/run.sh`";
  expect(commandsOf(body, 'x y')).toEqual(["git log -1 | awk '{print $1}'", '/skills/s/run.sh']);
});

test('nothing runs from inside a word, a code fence or an unclosed fence', () => {
  expect(commandsOf('Wow!`a`\n- ```sh\n  !`b`\n  ```\n```!\nc')).toEqual([]);
});

test('outputs take the places of their commands, in order', () => {
  const skill = skillWith('A !`a $0`\n```!\nb\n```\nend');
  expect(expanded(skill, bindingsWith('x'), ['one\n', 'two\n'])).toBe('A one\ntwo\nend');
});

test.each([
  ['Prefer `if !` touch ran `else` here.', []],
  ['Write `` !`date` `` for that.', []],
  ['A span `over\ntwo !` lines `too`.', []],
  ['After `a span`, !`date` runs.', ['date']],
  ['A stray ` ends with its paragraph.\n\n!`date`', ['date']],
  ['A stray ` in an item\n- !`date`', ['date']],
  ['An escaped \\` and !`date`', ['date']],
])('code spans in %j leave the commands %j', (body, commands) => {
  expect(commandsOf(body)).toEqual(commands);
});

test('the first rules know no code spans', () => {
  const skill = skillWith('Prefer `if !` true `else` here.');
  expect(inlineCommands(skill, bindingsWith(''), 1)).toMatchObject([{ command: ' true ' }]);
});
