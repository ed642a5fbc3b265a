import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { isReadDenied, isToolDenied, judge } from '../../daemon/core/permissions/judge.ts';
import type { Policy } from '../../daemon/core/permissions/policy.ts';
import type { Access } from '../../shared/events/tool.ts';
import { PermissionMode } from '../../shared/events/values.ts';
import { policyWith } from './policy.ts';

type Call = [tool: string, access: Access];

const read = (path: string, given = path, tool = 'Read'): Call => [
  tool,
  { kind: 'read', path, given, in_skill: false },
];
const write = (path: string, given = path, tool = 'Write'): Call => [tool, { kind: 'write', path, given }];
const mcp = (tool: string): Call => [tool, { kind: 'mcp' }];
const skill = (name: string): Call => ['Skill', { kind: 'skill', name }];
const ls: Call = ['Bash', { kind: 'shell', line: 'ls', commands: ['ls'], unwrapped: [], writes: [], understood: true }];

const verdict = (call: Call, fields?: Partial<Policy>): string => judge(...call, policyWith(fields)).verdict;
const inEveryMode = (call: Call, fields?: Partial<Policy>): string =>
  PermissionMode.options.map((mode) => verdict(call, { ...fields, mode })).join(' ');

describe('in default, acceptEdits, plan, dontAsk and bypassPermissions', () => {
  test.each<Call>([
    read('/app'),
    read('/app/a'),
    read('/added/a'),
    read('/uploads/a.csv'),
    read('/annal/work/s/a'),
    write('/annal/work/s/a'),
    ['Read', { kind: 'read', path: '/skills/a/x', given: '/skills/a/x', in_skill: true }],
    skill('review'),
  ])('%s %j needs no permission, yet yields to a rule', (...call) => {
    expect(inEveryMode(call)).toBe('allow allow allow allow allow');
    expect(inEveryMode(call, { ask: [call[0]], allow: [call[0]] })).toBe('ask ask deny deny ask');
    expect(inEveryMode(call, { deny: [call[0]], ask: [call[0]] })).toBe('deny deny deny deny deny');
  });

  test("only acceptEdits and bypass write in the session's directory unasked", () => {
    expect(inEveryMode(write('/app/src/skills/a.ts'))).toBe('ask allow deny deny allow');
  });

  test.each<Call>([
    ls,
    mcp('mcp__db__query'),
    read('/application/a'),
    read('/etc/passwd', '/app/link'),
    write('/added/a'),
    write('/uploads/a.csv'),
    write('/etc/hosts', '/app/link'),
    write('/app/.git/config', '/app/link'),
    write('/app/shared/settings.json', '/app/.claude/settings.json'),
    ...['.git/x', '.GIT/x', 'lib/.git', '.claude/x', '.annal/x', '.agents/x', 'skills/x', '.mcp.json'].map((name) =>
      write(`/app/${name}`),
    ),
  ])('%s %j is asked about, and plan alone ignores an allow rule', (...call) => {
    expect(inEveryMode(call)).toBe('ask ask deny deny allow');
    expect(inEveryMode(call, { allow: [call[0]] })).toBe('allow allow deny allow allow');
  });

  test('a call that cannot run is refused', () => {
    expect(inEveryMode(['Read', { kind: 'invalid', reason: 'no path' }])).toBe('deny deny deny deny deny');
  });
});

describe('a path pattern', () => {
  test.each([
    ['src/a/**', '/app/src/a/.b', '/app/lib/src/a/b'],
    ['./src', '/app/src/a/b', '/app/src2'],
    ['/src/*.ts', '/app/src/a.ts', '/app/src/a/b.ts'],
    ['*.md', '/app/docs/a.md', '/app/a.mdx'],
    ['build/', '/app/a/build/x', '/app/builder'],
    ['//tmp/x/**', '/tmp/x', '/app/tmp/x/a'],
    ['~/notes/*', '/home/ada/notes/a', '/app/notes/a'],
    ['../lib/**', '/lib/a', '/app/lib/a'],
    ['app/(auth)/[id]/**', '/app/app/(auth)/[id]/a', '/app/app/auth/[id]/a'],
    ['**/*.{pem,key}', '/app/a\nb/c.key', '/app/c.keys'],
    ['.', '/app/a', '/b'],
  ])('%s takes %j and not %j', (pattern, inside, outside) => {
    const rules = [`Edit(${pattern})`];
    const both = (fields: Partial<Policy>): string[] => [inside, outside].map((path) => verdict(write(path), fields));
    expect(both({ allow: rules })).toEqual(['allow', 'ask']);
    expect(both({ deny: rules })).toEqual(['deny', 'ask']);
  });

  test.each([
    ['src/**', write('/app/lib/src/a')],
    ['./.env', write('/app/lib/.env')],
    ['src/*', write('/app/src/a/b')],
    ['src/**', write('/app/SRC/a')],
    ['/etc/**', write('/etc/hosts')],
    ['.env', write('/added/.env')],
    ['src/**', write('/etc/hosts', '/app/src/link')],
  ])('%s denies %j, which it would not allow', (pattern, call) => {
    const rules = [`Edit(${pattern})`];
    expect([verdict(call, { deny: rules }), verdict(call, { allow: rules })]).toEqual(['deny', 'ask']);
  });

  test('offered for the session allows that file and not its neighbour, whatever its name', () => {
    const names = fc.string({ unit: fc.constantFrom(...'ab *?[]{}()!+@|$^"\'\\,.-#\n界'), minLength: 1, maxLength: 8 });
    const property = fc.property(names, names, (name, other) => {
      fc.pre(name !== other && !/^\.\.?$/.test(name));
      const asked = judge(...write(`/x/${name}`), policyWith());
      const allow = asked.verdict === 'ask' ? asked.rules : [];
      expect([name, other].map((file) => verdict(write(`/x/${file}`), { allow }))).toEqual(['allow', 'ask']);
    });
    fc.assert(property, { seed: 7, numRuns: 500 });
  });
});

describe("a rule's name", () => {
  test('Read covers Grep, Glob and attachments', () => {
    const deny = ['Read(./secrets/**)'];
    for (const tool of ['Grep', 'Glob']) expect(verdict(read('/app/secrets', '/app/s', tool), { deny })).toBe('deny');
    expect(['/app/secrets/a', '/app/a'].map((path) => isReadDenied(path, policyWith({ deny })))).toEqual([true, false]);
  });

  test('a path that is closed to Write is closed to Edit, while the bare name leaves Edit alone', () => {
    const edit = write('/app/a', '/app/a', 'Edit');
    expect([verdict(edit, { deny: ['Write(a)'] }), verdict(edit, { deny: ['Write'] })]).toEqual(['deny', 'ask']);
  });

  test.each(['mcp__db', 'mcp__db__*', 'mcp__db__query'])('%s stays within its server', (rule) => {
    const verdicts = ['mcp__db__query', 'mcp__db2__query'].map((tool) => verdict(mcp(tool), { allow: [rule] }));
    expect(verdicts).toEqual(['allow', 'ask']);
  });

  test.each(['Skill(deploy)', 'Skill(deploy *)', 'Skill(/deploy)', 'Skill(de*)', 'Skill(skill:deploy)'])(
    '%s names one skill',
    (rule) => {
      expect(['deploy', 'review'].map((name) => verdict(skill(name), { deny: [rule] }))).toEqual(['deny', 'allow']);
    },
  );

  test('a tool is denied as a whole only by a rule with no pattern', () => {
    const denied = ['Bash', 'bash', 'Bash(*)', 'Bash(rm *)', 'Read'].map((rule) =>
      isToolDenied({ tool: 'Bash', kind: 'shell' }, [rule]),
    );
    expect(denied).toEqual([true, true, true, false, false]);
  });
});

test.each<[Call, Partial<Policy>, string]>([
  [read('/app/lib/secrets/a'), { deny: ['Read(secrets/**)'] }, 'allow deny'],
  [read('/app/lib/.env'), { ask: ['Read(./.env)'] }, 'allow ask'],
  [read('/app/lib/secrets/a'), { deny: ['Read(/secrets/**)'] }, 'allow allow'],
  [read('/added/secrets/a'), { deny: ['Read(secrets/**)'] }, 'allow allow'],
  [write('/app/.env'), { deny: ['Read(.env)'], mode: 'bypassPermissions' }, 'allow deny'],
  [write('/app/a'), { deny: ['Read'], ask: ['Read(a)'], mode: 'acceptEdits' }, 'allow allow'],
  [write('/app/.husky/pre-commit'), { mode: 'acceptEdits' }, 'allow ask'],
  [write('/app/.vscode/tasks.json'), { mode: 'acceptEdits' }, 'allow ask'],
  [write('/app/.claude.json'), { mode: 'acceptEdits' }, 'allow ask'],
  [ls, { allow: ['*'] }, 'allow ask'],
  [ls, { deny: ['*'] }, 'deny deny'],
  [skill('deploy'), { deny: ['Skill(skill:deploy)'] }, 'allow deny'],
])('%j with %j, under the first rules and under these: %s', (call, fields, verdicts) => {
  expect([false, true].map((everyRoad) => verdict(call, { ...fields, everyRoad })).join(' ')).toBe(verdicts);
});

test('a verdict names its rule, and offers none where an ask rule would outrank it', () => {
  expect(judge(...ls, policyWith({ allow: ['Bash(ls *)'] }))).toEqual({ verdict: 'allow', permit: 'rule Bash(ls *)' });
  expect(judge(...ls, policyWith({ deny: ['Bash(ls)'] }))).toHaveProperty(
    'reason',
    expect.stringContaining('Bash(ls)'),
  );
  expect(judge(...ls, policyWith({ ask: ['Bash(ls)'] }))).toEqual({ verdict: 'ask', rules: [] });
});
