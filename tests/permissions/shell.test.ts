import { spawnSync } from 'node:child_process';
import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { Policy } from '../../daemon/core/permissions/policy.ts';
import { folderWith } from '../project/folder.ts';
import { inspected, judgeLine, policyWith } from './policy.ts';

const ENV = { HOME: '/home/ada', PATH: '/usr/bin:/bin', ANNAL_WORK_DIR: '/annal/work/s', TOKEN: 'hunter2' };
const BYPASS = { mode: 'bypassPermissions' } as const;

const judged = (line: string, fields?: Partial<Policy>) => judgeLine(line, policyWith(fields), ENV);
const verdict = async (line: string, fields?: Partial<Policy>): Promise<string> => (await judged(line, fields)).verdict;

function makesFile(line: string): boolean {
  const cwd = folderWith({});
  spawnSync('bash', ['--norc', '-c', line], {
    cwd,
    env: { PATH: '/usr/bin:/bin', HOME: cwd },
    stdio: 'pipe',
    input: '',
  });
  return existsSync(join(cwd, 'x'));
}

const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

describe('a line that runs touch in real Bash', () => {
  const spellings = [
    ...['touch x', 'touch\tx', '"touch" x', "t'ou'ch x", '\\touch x', 'tou\\\nch x', "$'\\x74ouch' x", 'A=1 touch x'],
    ...['/usr/bin/touch x', '2>&1 touch x', 'env -u A B=1 touch x', 'command touch x', 'nice -n 5 touch x'],
    ...['echo x | xargs -n 1 touch', 'find . -maxdepth 0 -exec touch x \\;', 'time touch x', '! touch x'],
    ...['{touch,x}', '/usr/bin/tou?h x', 'c=touch; $c x', '$(echo touch) x', 'echo touch x | sh', 'sh <<< "touch x"'],
    ...['echo `touch x`', 'echo `echo \\`touch x\\``', 'echo ${a:-$(touch x)}', 'echo $((1 + $(touch x; echo 1)))'],
    ...['cat <(touch x)', 'echo <<E\n$(touch x)\nE', 'sh <<E\ntouch x\nE', 'echo a #\ntouch x'],
  ];
  const nestings: ((inner: string) => string)[] = [
    (inner) => `echo a && ${inner}`,
    (inner) => `echo "$( ${inner}\n)"`,
    (inner) => `( ${inner}\n) | echo`,
    (inner) => `if echo; then ${inner}\nfi`,
    (inner) => `f() { ${inner}\n}; f`,
    (inner) => `bash -ec ${quoted(inner)}`,
    (inner) => `eval ${quoted(inner)}`,
    (inner) => `trap ${quoted(inner)} EXIT`,
  ];

  async function expectCaught(line: string): Promise<void> {
    expect(await verdict(line, { allow: ['Bash(echo *)'] })).toBe('ask');
    expect(await verdict(line, { ...BYPASS, deny: ['Bash(touch *)'] })).toBe('deny');
    expect(await verdict(line, { allow: ['Bash'], ask: ['Bash(touch:*)'] })).toBe('ask');
  }

  test.each([...spellings, 'touch x\necho "', 'touch x\nfi'])('is caught as %j', async (line) => {
    expect(makesFile(line)).toBe(true);
    await expectCaught(line);
  });

  test('is caught however it is nested', async () => {
    const layers = fc.array(fc.constantFrom(...nestings), { minLength: 1, maxLength: 4 });
    const property = fc.asyncProperty(fc.constantFrom(...spellings), layers, (spelling, wraps) =>
      expectCaught(wraps.reduce((inner, wrap) => wrap(inner), spelling)),
    );
    await fc.assert(property, { seed: 7, numRuns: 300 });
  });

  test.each([
    "echo 'a[$(touch x)]'; echo $(($_))",
    "for v in 'a[$(touch x)]'; do echo ${!v}; done",
    "for v in 'a[$(touch x)]'; do echo ${PATH:v}; done",
    "echo; [[ 'a[$(touch x)]' -eq 1 ]]",
  ])('does not ride on a rule for echo by hiding in data: %s', async (line) => {
    expect(await verdict(line, { allow: ['Bash(echo *)'] })).toBe('ask');
  });
});

test.each([
  ['git *', 'git', 'gitk'],
  ['git:*', 'git log | git apply && git status', 'git log | less'],
  ['git status', ' git   "status" # why', 'git status -v'],
  ['git * main', 'git push origin main', 'git push main2'],
  ['git *', 'git commit -m "a; b\n$(git log)"', 'GIT_PAGER=evil git log'],
  ['git *', 'for f in a b; do git add "${f%.c}" $((1 + 2)); done', 'for PATH in .; do git log; done'],
  ['git *', "git apply <<'E'\n$(rm x)\nE", './git log'],
  ['git *', 'git log > /dev/null 2>&1 < in', 'git log >& out'],
  ['git *', 'git log > "$ANNAL_WORK_DIR/a"', 'git log > "$ANNAL_WORK_DIR/../a"'],
  ['git *', 'git log >&2', 'git log "'],
  ['[ *', '[ -f a ]', '[ -f a ] < /dev/tcp/localhost/1'],
  ['npm run test:*', 'npm run test:unit', 'npm run tester'],
  ['make && make check > log', 'make && make check > log', 'make'],
])('Bash(%s) allows %j and not %j', async (pattern, allowed, asked) => {
  const allow = [`Bash(${pattern})`];
  expect([await verdict(allowed, { allow }), await verdict(asked, { allow })]).toEqual(['allow', 'ask']);
});

test.each([
  ['rm *', 'sudo -u root timeout -s KILL 5 rm a', 'timeout 5 grep rm a'],
  ['rm *', 'env -S "rm a"', 'echo "rm a"; command -v rm'],
  ['rm *', '$HOME/bin/rm a', 'for f in *; do "$dir/convert" $f > $f.out; done'],
  ['rm *', `${'env '.repeat(300)}rm a`, 'bash --version; bash run.sh'],
  ['rm\u00A0*', 'rm a', 'rmdir a'],
  ['git push *', 'git -C app push', 'git log push'],
  ['curl * | python', 'curl a | python', 'curl a'],
])('Bash(%s) denies %j and not %j', async (pattern, denied, allowed) => {
  const fields = { ...BYPASS, deny: [`Bash(${pattern})`] };
  expect([await verdict(denied, fields), await verdict(allowed, fields)]).toEqual(['deny', 'allow']);
});

test('a line that is not understood goes to the user where the mode asks, and runs where nothing guards Bash', async () => {
  expect(await judged('$tool a', { deny: ['Bash(rm *)'] })).toEqual({ verdict: 'ask', rules: [] });
  expect(await verdict('$tool a', { ...BYPASS, deny: ['Read(.env)'] })).toBe('allow');
});

describe('a redirection', () => {
  const allow = ['Bash(echo *)', 'Bash(cd *)', 'Bash(export *)'];

  test.each(['echo > a', 'echo >> a', 'echo &> a', 'echo >| a', 'echo 3<> a', '{ echo; } 2> a', 'echo; > a'])(
    'is judged as a Write: %s',
    async (line) => {
      expect(await verdict(line, { allow })).toBe('ask');
      expect(await verdict(line, { allow, mode: 'acceptEdits' })).toBe('allow');
      expect(await verdict(line, { allow: [...allow, 'Edit(a)'] })).toBe('allow');
      expect(await verdict(line, { ...BYPASS, deny: ['Edit(a)'] })).toBe('deny');
    },
  );

  test.each([
    'echo > ~/a',
    'echo > ~root/a',
    'echo > $f',
    'echo > .g*/config',
    'cd /etc && echo > a',
    'export ANNAL_WORK_DIR=/etc; echo > $ANNAL_WORK_DIR/a',
  ])("that may leave the session's directory is asked about: %s", async (line) => {
    expect(await verdict(line, { allow, mode: 'acceptEdits' })).toBe('ask');
  });

  test('meets a deny rule after a cd', async () => {
    expect(await verdict('cd keys && echo > $f', { ...BYPASS, deny: ['Edit(keys/**)'] })).toBe('deny');
  });

  test('follows symlinks', async () => {
    const root = folderWith({ 'app/a': '', 'outside/b': '' });
    symlinkSync('../outside', join(root, 'app/link'));
    const fields = { allow, mode: 'acceptEdits' as const, cwd: join(root, 'app') };
    for (const line of ['echo > link/b', 'echo > link/../c']) expect(await verdict(line, fields)).toBe('ask');
  });

  test('needs nothing more where all of Bash is allowed', async () => {
    expect(await verdict('echo > /etc/a', { allow: ['Bash'] })).toBe('allow');
  });
});

test('the rules offered for the session are the missing ones, and allow nothing wider', async () => {
  const line = 'git status && rm *.o "$(ls)" > log';
  const rules = ['Bash(rm \\*.o "$\\(ls\\)")', 'Edit(//app/log)'];
  expect(await judged(line, { allow: ['Bash(git *)'] })).toEqual({ verdict: 'ask', rules });
  const allow = ['Bash(git *)', ...rules];
  expect([await verdict(line, { allow }), await verdict('rm -rf / a.o "$(ls)"', { allow })]).toEqual(['allow', 'ask']);
});

test("no variable's value is recorded unless it is a path", async () => {
  expect(JSON.stringify(await inspected('$TOKEN "$TOKEN" > $TOKEN; cat $TOKEN', policyWith(), ENV))).not.toContain(
    ENV.TOKEN,
  );
});
