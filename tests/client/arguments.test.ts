import { tmpdir } from 'node:os';
import { Command } from 'commander';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { commandIn, formatAskedFor, sortArguments } from '../../client/cli/arguments/sort.ts';
import { parseSince } from '../../client/cli/arguments/times.ts';
import { definePrompt } from '../../client/cli/commands/prompt.ts';

const program = new Command();
definePrompt(program);
const sort = (...argv: string[]) => sortArguments(argv, program.options);

describe('telling the prompt from the flags', () => {
  test.each([
    [['--allowedTools', 'Read', 'Bash(git *)', 'Read the file'], ['Read the file']],
    [['--allowedTools', 'Read,Edit', 'Hello'], ['Hello']],
    [['--allowedTools', 'Read', 'TaskStop', 'Hello'], ['Hello']],
    [['--allowed-tools', 'Read', 'Edit mcp__a__b'], []],
    [['fix it', '--disallowedTools', 'Read', 'SomeNewTool'], ['fix it']],
    [['--tools', '', 'Read the file'], ['Read the file']],
    [['--tools', 'Bash(git *)', 'WebFetch', 'Hello'], ['Hello']],
    [['--add-dir', '/', tmpdir(), '/apple 1'], ['/apple 1']],
    [['--mcp-config', 'a.json', '{"mcpServers": {}}', 'explain b.json'], ['explain b.json']],
    [['- a list item', '--verbose'], ['- a list item']],
    [['--force does what?'], ['--force does what?']],
    [['-w', 'fix the test'], ['fix the test']],
    [['-w', '/apple', '--verbose'], ['/apple']],
    [['-w', 'two words', 'hi'], ['hi']],
    [['-w', 'name'], []],
    [['-5'], ['-5']],
    [['--system-prompt', '--terse', 'hi'], ['hi']],
    [['--', '--verbose'], ['--verbose']],
  ])('%j has the operands %j', (argv, operands) => {
    expect(sort('-p', ...argv).operands).toEqual(operands);
  });

  test('short flags can be grouped, and -r takes no flag for its session', () => {
    expect(sort('-cpn', 'tides', 'hi').flags).toEqual(['-c', '-p', '--name=tides']);
    expect(sort('-r', '-p').flags).toEqual(['-r', '-p']);
  });

  test('a sentence is the prompt wherever it stands, however it starts', () => {
    const sentence = fc.stringMatching(/^-{0,3}[a-zA-Z]{0,6} [a-z]{1,8}$/);
    const flags = [['-c'], ['--allowedTools', 'Read', 'Edit'], ['--add-dir', '/'], ['--model', 'echo']];
    const property = fc.property(sentence, fc.shuffledSubarray(flags), fc.nat(4), (text, chosen, at) => {
      expect(sort(...chosen.toSpliced(at, 0, [text]).flat()).operands).toEqual([text]);
    });
    fc.assert(property, { seed: 1 });
  });
});

test.each([
  [['sessions'], 'sessions'],
  [['hello'], 'hello'],
  [['--model', 'echo', 'hello'], 'hello'],
  [['rerun', '3f2a', '-p'], 'rerun'],
  [['resume', '3f2a', '-p'], 'resume'],
  [['-p', 'resume'], undefined],
  [['search', '--', '-p'], 'search'],
  [['-p', 'sessions'], undefined],
  [['sessions', '-cp'], undefined],
  [['--', 'sessions'], undefined],
  [['two words'], undefined],
  [['/apple'], undefined],
])('the command in %j is %s', (argv, command) => {
  expect(commandIn(sort(...argv))).toBe(command);
});

test('the output format is found among arguments that do not parse', () => {
  expect(formatAskedFor(['--nope', '--output-format', 'json'])).toBe('json');
  expect(formatAskedFor(['--output-format=stream-json', '--nope'])).toBe('stream-json');
  expect(formatAskedFor(['--input-format', 'stream-json'])).toBe('text');
});

describe('--since', () => {
  const now = new Date('2026-03-10T12:00:00Z');

  test.each([
    ['2h', new Date('2026-03-10T10:00:00Z')],
    ['7 Days ago', new Date('2026-03-03T12:00:00Z')],
    ['2026-03-01', new Date(2026, 2, 1)],
    ['2026/3/1 14:30', new Date(2026, 2, 1, 14, 30)],
    ['2026-03-01T14:00:00.250Z', new Date('2026-03-01T14:00:00.250Z')],
    ['2026-03-01T14:00+02:00', new Date('2026-03-01T12:00:00Z')],
    ['yesterday', new Date(2026, 2, now.getDate() - 1)],
  ])('reads %s', (typed, time) => {
    expect(parseSince(typed, now)).toBe(time.toISOString());
  });

  test.each(['', '7', '01/02/2026', '2026-02-30', '2026-13-01', '2026-03-01T25:00', '9999999999w'])(
    'refuses "%s"',
    (typed) => {
      expect(() => parseSince(typed, now)).toThrow('Give a date');
    },
  );
});
