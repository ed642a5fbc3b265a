import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { bindingsWith, expanded, inlineCommands, skillWith } from './skill.ts';

const commandsOf = (body: string, typed = ''): string[] =>
  inlineCommands(skillWith(body), bindingsWith(typed)).map(({ command }) => command);

function run(script: string, typed: string, projectDir = '/project', more = {}): string {
  const skill = skillWith(`\`\`\`!\n${script}\n\`\`\``, more);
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

const PLUGIN = { plugin: { root: '/my kit', data: '/data' } };

test.each([
  ['printf "<%s>" $ARGUMENTS', '<a><echo b><$(echo><c)><*>'],
  ['printf "<%s>" "$ARGUMENTS"', '<a "echo b" $(echo c) *>'],
  ['printf "<%s>" --of=$ARGUMENTS', '<--of=a "echo b" $(echo c) *>'],
  ['x=$ARGUMENTS; printf %s "$x"', 'a "echo b" $(echo c) *'],
  ['cat <<< $ARGUMENTS', 'a "echo b" $(echo c) *\n'],
  ['[[ -n $ARGUMENTS ]] && printf "<%s>" ${CLAUDE_PLUGIN_ROOT}/x "$CLAUDE_PLUGIN_DATA"', '</my kit/x></data>'],
])("in a plugin's %s, arguments are words of data where the shell takes several", (script, output) => {
  expect(run(script, 'a "echo b" $(echo c) *', '/project', PLUGIN)).toBe(output);
});

test.each([
  ['[ -z $ARGUMENTS ]', `x -o -v 'a[$(echo RAN >&3)]'`],
  ['if test -n $ARGUMENTS; then :; fi', `x -a -v 'a[$(echo RAN >&3)]'`],
  ['x=`pwd`$ARGUMENTS', 'a echo RAN'],
  ['x=a\\&$ARGUMENTS', 'a echo RAN'],
  ['x=\\\n$ARGUMENTS', 'a echo RAN'],
])("in a plugin's %j, no argument is run", (script, typed) => {
  expect(run(`exec 3>&1; ${script}\necho done`, typed, '/project', PLUGIN)).toBe('done\n');
});

test.each([
  'printf "<%s>" \\\n$ARGUMENTS',
  '[ -d / ] && printf "<%s>" $ARGUMENTS',
  'f() { shift; printf "<%s>" "$@"; }; f test $ARGUMENTS',
])("in a plugin's %j, they are still several", (script) =>
  expect(run(script, 'a b', '/project', PLUGIN)).toBe('<a><b>'),
);

test("a plugin's folders are plain text in any other skill, and its words are bounded", () => {
  const body = '${CLAUDE_PLUGIN_ROOT} \\${CLAUDE_PLUGIN_DATA}';
  expect(expanded(skillWith(body), bindingsWith(''), [])).toBe(body);
  expect(expanded(skillWith(body, PLUGIN), bindingsWith(''), [])).toBe('/my kit ${CLAUDE_PLUGIN_DATA}');
  expect(() => run('echo $ARGUMENTS', 'a '.repeat(1001), '/project', PLUGIN)).toThrow('over 1000 words');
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
