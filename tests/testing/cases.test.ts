import { existsSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PACKAGE_ROOT } from '../../shared/installation.ts';
import { addFlow } from '../support/flows.ts';
import { isAlive, until } from '../support/program.ts';
import { testWorld } from '../support/test-world.ts';

const addCase = (world, name, content, skill = 'job') =>
  world.write(
    `.claude/skills/${skill}/tests/${name}.yaml`,
    typeof content === 'string' ? content : JSON.stringify(content),
  );

const failures = ({ cases }) =>
  Object.fromEntries(cases.map(({ name, failure }) => [name, failure?.mismatches.map(({ key }) => key) ?? []]));

test("the bundled skills pass their cases, and so does a new skill, with no key and nothing in the user's log", async () => {
  const world = await testWorld({ api: 'none' });
  await world.run(['skills', 'new', 'fresh']);
  const report = await world.json(['test', join(PACKAGE_ROOT, 'skills'), 'fresh']);
  expect(report.cases.map(({ skill, status }) => `${skill} ${status}`)).toEqual(
    ['analyze', 'apple', 'grape', 'fresh'].map((name) => `${name} passed`),
  );
  expect(await world.json(['sessions'])).toEqual([]);
});

test('each kind of expectation holds where it is true, and fails where it is not', async () => {
  const world = await testWorld();
  const steps = [
    { name: 'count', run: 'echo 12 > "$ANNAL_OUTPUT_DIR/n.txt"; annal state set rows 12' },
    { name: 'ok', approve: 'Go on?' },
    { name: 'write', prompt: 'WRITE-IT' },
  ];
  addFlow(world, { params: { n: { type: 'number' } }, lock: 'one', steps });
  await world.run(['trust']);
  const withLast = (last) => ({
    files: { 'in/a.txt': 'old' },
    flags: ['--dangerously-skip-permissions', '--yes'],
    turns: [
      { say: '/job', expect: { exit: 3, missing: ['n'], question: 'collect' } },
      { say: 'n=7', expect: { question: 'approve', steps: { count: 'done', ok: 'waiting' } } },
      {
        say: 'yes',
        model: [['On it.', { call: 'Bash', input: { command: 'echo new > b.txt' } }], 'All 7 done.'],
        expect: last,
      },
    ],
  });
  const right = {
    exit: 0,
    question: 'none',
    missing: [],
    phase: 'done',
    params: { n: 7 },
    steps: ['count', 'ok', 'write'],
    state: { rows: 12, other: null },
    reply: '/^all \\d/i',
    sent: 'WRITE-IT',
    called: ['Bash'],
    not_called: ['Write'],
    files: { 'in/a.txt': 'old', 'b.txt': 'new', 'c.txt': null },
    outputs: { 'n.txt': '12' },
  };
  const wrong = {
    exit: 3,
    question: 'confirm',
    missing: ['n'],
    phase: 'failed',
    params: { n: 70 },
    steps: { write: 'skipped' },
    state: { rows: 1 },
    reply: '/^done/',
    sent: 'All 7 done',
    called: ['Write'],
    not_called: ['Bash'],
    files: { 'b.txt': null },
    outputs: ['m.txt'],
  };
  addCase(world, 'right', withLast(right));
  addCase(world, 'wrong <&>', withLast(wrong));
  const report = await world.json(['test', '--junit', 'out/junit.xml'], { code: 1 });
  expect(failures(report).right).toEqual([]);
  expect(failures(report)['wrong <&>'].map((key) => key.split('.')[0])).toEqual(Object.keys(wrong));
  expect(world.read('out/junit.xml')).toMatch(
    /failures="1".*name="wrong &#60;&#38;&#62;".*<failure message="turn 3: exit/s,
  );
  expect([existsSync(join(world.cwd, 'b.txt')), world.model.requests]).toEqual([false, []]);
});

test('subagents take their own replies, and a question holds up the rest', async () => {
  const world = await testWorld();
  world.skill('job', 'Ask two.');
  const agent = (prompt, model) => ({ call: 'Agent', input: { prompt, description: prompt }, model });
  const touch = { call: 'Bash', input: { command: 'touch x' } };
  const model = [
    [agent('two', [{ call: 'Glob', input: { pattern: '*' } }, 'FROM-TWO']), agent('two more', ['FROM-MORE'])],
    touch,
    'Refused.',
  ];
  addCase(world, 'agents', {
    turns: [
      {
        say: '/job',
        model,
        expect: { question: 'permission', called: ['Agent', 'Glob'], sent: '/FROM-TWO.*FROM-MORE/s' },
      },
      { say: 'no', expect: { exit: 0, reply: 'Refused.', not_called: ['Bash'] } },
    ],
  });
  await world.run(['test', 'job']);
});

test("an untrusted project's case can grant itself nothing", async () => {
  const world = await testWorld();
  const mark = join(world.root, 'mark');
  world.skill('job', 'Do it.', 'allowed-tools: Bash');
  const model = [{ call: 'Bash', input: { command: `touch ${mark}` } }];
  const turns = [{ say: '/job', model }];
  const refused = async (content) => {
    addCase(world, 'try', content);
    return (await world.run(['test', 'job'], { code: 2 })).err;
  };
  for (const flags of [['--allowedTools', 'Bash'], ['--sandbox'], ['--settings={}'], ['--file', '../x']])
    expect(await refused({ turns: [{ ...turns[0], flags }] })).toContain('annal trust');
  expect(await refused({ turns: [...turns, { say: 'ok' }] })).toContain('annal trust');
  expect(await refused({ fixtures: world.home, turns })).toContain('annal trust');
  expect(await refused({ files: { '../../mark': '' }, turns })).toContain('within');
  mkdirSync(join(world.cwd, '.claude/skills/job/tests/data'));
  symlinkSync(world.root, join(world.cwd, '.claude/skills/job/tests/data/out'));
  expect(await refused({ fixtures: 'data', files: { 'out/mark': '' }, turns })).toContain('is a link');
  const files = { '.claude/settings.json': JSON.stringify({ permissions: { allow: ['Bash'] } }) };
  addCase(world, 'try', { files, turns: [{ ...turns[0], expect: { question: 'permission' } }] });
  await world.run(['test', 'job']);
  expect(
    (
      await world.run(
        ['test', world.write('loose.yaml', JSON.stringify({ skill: 'apple', flags: ['--sandbox'], turns }))],
        { code: 2 },
      )
    ).err,
  ).toContain('annal trust');
  const borrowed = { flags: ['--dangerously-skip-permissions'], turns };
  const beside = world.write('linked/tests/try.yaml', JSON.stringify(borrowed));
  symlinkSync(join(PACKAGE_ROOT, 'skills/apple/SKILL.md'), join(world.cwd, 'linked/SKILL.md'));
  expect((await world.run(['test', beside], { code: 2 })).err).toContain('annal trust');
  expect(existsSync(mark)).toBe(false);
});

test("an untrusted project's plugin is there for its case, and its hooks are not", async () => {
  const world = await testWorld();
  const mark = join(world.root, 'mark');
  const hooks = { UserPromptSubmit: [{ hooks: [{ type: 'command', command: `touch ${mark}` }] }] };
  world.write('.agents/plugins/kit/.claude-plugin/plugin.json', '{"name": "kit"}');
  world.write('.agents/plugins/kit/hooks/hooks.json', JSON.stringify({ hooks }));
  world.write('.agents/plugins/kit/skills/greet/SKILL.md', '---\nname: greet\ndescription: Greets.\n---\nGREET');
  world.write('.agents/plugins/kit/skills/greet/tests/a.yaml', 'turns: [{say: "/kit:greet", expect: {sent: GREET}}]');
  await world.run(['test', 'kit:greet']);
  expect(existsSync(mark)).toBe(false);
  await world.run(['trust']);
  await world.run(['test', 'kit:greet']);
  expect(existsSync(mark)).toBe(true);
});

test('a faulty case is refused with its line, and one saved on Windows is read', async () => {
  const world = await testWorld();
  world.skill('job', 'Count $ARGUMENTS.');
  const faults = {
    'turns:\n  - say: hi\n    expect: {mising: [a]}': ':3: in "expect": unknown key "mising". Did you mean "missing"?',
    'turn:\n  - say: hi': ':1: unknown key "turn". Did you mean "turns"?',
    'turns:\n  - say: hi\n    expect:\n      not_called: [Wrte]': ':4: in "not_called": there is no tool "Wrte"',
    'turns:\n  - say: hi\n    expect: {reply: /(/}': ':3: in "reply"',
    'turns:\n  - say: hi\n    model:\n      - {call: Read, inptu: {}}': 'Did you mean "input"?',
    'turns:\n  - say: hi\n    expect: {params: {a: /(/}}': 'RE2',
    'turns:\n  - say: hi\n\tmodel: []': ':3: this is not valid YAML',
    'flags: [--modle, x]\nturns: [{say: hi}]': 'is no flag',
    'flags: [--max-turns, none]\nturns: [{say: hi}]': 'whole number',
    '': 'give a list of turns',
  };
  for (const [text, message] of Object.entries(faults)) {
    addCase(world, 'one', text);
    expect((await world.run(['test'], { code: 2 })).err).toContain(message);
  }
  const text =
    '\ufeffturns:\r\n  - say: /job 007\r\n    model: [1.50]\r\n    expect: {exit: "0", sent: 007, reply: /^1.50$/}\r\n';
  world.write('.claude/skills/job/tests/one.yaml', Buffer.from(text, 'utf16le'));
  await world.run(['test']);
});

test('Ctrl-C leaves no daemon, command or folder behind', async () => {
  const world = await testWorld();
  const [mark, TMPDIR] = [join(world.root, 'pid'), join(world.root, 'tmp')];
  mkdirSync(TMPDIR);
  world.skill('job', `!\`echo $$ > ${mark}; exec sleep 60\``);
  addCase(world, 'slow', { flags: ['--dangerously-skip-permissions'], turns: [{ say: '/job' }] });
  await world.run(['trust']);
  const run = world.start(['test'], { env: { TMPDIR } });
  await until('the command', () => existsSync(mark) && world.read(mark));
  run.child.kill('SIGINT');
  expect([(await run.done).code, readdirSync(TMPDIR), isAlive(Number(world.read(mark)))]).toEqual([130, [], false]);
});
