import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { Policy } from '../../daemon/core/permissions/policy.ts';
import { setTrust } from '../../daemon/project/trust.ts';
import { folderWith } from '../project/folder.ts';
import { inspected, judgeLine, policyWith } from './policy.ts';

const BYPASS = { mode: 'bypassPermissions' } as const;
const COMMIT = `git add -A && git commit -m "$(cat <<'EOF'\nFix "it" (at last), $HOME\n\nMore.\nEOF\n)"`;

function project(files: Record<string, string> = {}) {
  const names = ['a.txt', 'src/b.ts', 'src/c.ts', 'lib/.env', 'lib/secrets/key', 'links/d', '../outside/e'];
  const all = { ...Object.fromEntries(names.map((name) => [name, 'one\n'])), ...files };
  const root = folderWith(Object.fromEntries(Object.entries(all).map(([name, text]) => [join('app', name), text])));
  const cwd = join(root, 'app');
  symlinkSync('../../outside', join(cwd, 'links/out'));
  const env = { HOME: root, PATH: '/usr/bin:/bin', TOKEN: '/hunter2' };
  const git = (...args: string[]) => execFileSync('git', args, { cwd, env, stdio: 'pipe' });
  const judged = (line: string, fields: Partial<Policy> = {}, more = {}) =>
    judgeLine(line, policyWith({ cwd, home: root, ...fields }), { ...env, ...more });
  const verdict = async (...args: Parameters<typeof judged>) => (await judged(...args)).verdict;
  /** The lines that get another verdict than this. */
  const otherThan = async (expected: string, lines: string[], fields?: Partial<Policy>) => {
    const verdicts = await Promise.all(lines.map((line) => verdict(line, fields)));
    return lines.filter((_, index) => verdicts[index] !== expected);
  };
  return { root, cwd, env, git, judged, verdict, otherThan };
}

describe('a command that only reads the project', () => {
  test('needs no permission, in plan mode too', async () => {
    const lines = [
      ...['ls', 'ls -la src', 'cat a.txt | wc -l', 'grep -rn one . | head -n 3', 'sed -n 1,20p a.txt', 'tail -5 a.txt'],
      ...["sed -n '/^a[0-9]/,$p' a.txt", 'cd src && cat ../a.txt b.ts', 'ls && cd src && ls', 'wc -l src/*.ts'],
      ...['timeout 5 find . -name "*.txt" -not -path "./x/*" 2>/dev/null', 'LANG=C sort -u < a.txt 2>&1', 'du -sh'],
      ...['grep -rn one --include=*.ts .', 'rg -n -g "*.ts" one', 'cat src/{b,c}.ts', 'diff -ru src lib', 'ls -R'],
      ...['echo $HOME; echo "exit $?"', 'command ls', 'command -v node', 'ls | xargs echo', 'node --version', 'ps aux'],
      ...['[ -f a.txt ] && echo yes || echo no', "jq -r '.env.a' a.txt", "printf '%s\\n' a", 'date +%F', 'ps -ef'],
      ...["cut -d$'\\t' -f1 a.txt | sort | uniq -c", 'if test -d src; then ls src; fi', 'grep /etc/passwd a.txt'],
      ...['tree -aL 2 -I node_modules', 'grep --context=3 -e --flag a.txt', 'head -n -1 a.txt', 'cut -d - -f 1 a.txt'],
    ];
    expect(await project().otherThan('allow', lines, { mode: 'plan' })).toEqual([]);
  });

  test('is told from one that writes, runs something or shows a secret', async () => {
    const lines = [
      ...[
        'find . -delete',
        'find . -exec ls {} +',
        'find . -fprint x',
        'sort -o x a.txt',
        'sort -ro x',
        'sort --out=x',
      ],
      ...['sort --compress-program=sh', 'uniq a.txt x', 'sed -i s/a/b/ a.txt', "sed -n 'w x' a.txt", 'sed -n 1e a.txt'],
      ...["sed -n '/a\\/p;/w x/p' a.txt", 'rg --pre sh a', 'tree -o x', 'file -C', 'date 0101', 'hostname x', 'awk 1'],
      ...['cat a.txt > x', 'ls $(touch x)', 'env', 'printenv', 'npm --version', '/bin/ls', 'bash -c ls', 'FOO=1 ls'],
      ...['nohup ls', 'ls | xargs cat', 'echo $TOKEN', 'cat <<E\n$TOKEN\nE', '{ cat; } <<< $TOKEN', 'LANG=$TOKEN ls'],
      ...['cat < $TOKEN', 'case $TOKEN in a*) echo a;; esac', 'jq -n env', "jq -n '$ENV'", 'ps auxe', 'ps aux -e'],
      ...['printf -v PATH .', 'printf %n PATH', "test -v 'a[$(touch x)]'", 'ls() { ls; }; ls', 'sleep 99 &'],
      ...['echo x 1<a.txt >/dev/stdout', 'tail -f a.txt', 'cat < /dev/tcp/localhost/1'],
      ...['tree -Po a x', 'tree -aLo 1 x'],
    ];
    expect(await project().otherThan('ask', lines)).toEqual([]);
  });

  test('may read just what Read may', async () => {
    const { root, otherThan, verdict } = project();
    const lines = [
      ...['cat ../outside/e', 'cat links/out/e', 'cat links/out/../outside/e', 'cat links/*/e', 'cat l*/o?t/[a-f]'],
      ...['cat < links/out/e', 'cat ~/outside/e', 'cat {..,src}/outside/e', 'cd .. && ls', 'cd links/out && cat e'],
      ...['cd links && cat out/e', 'ls; cd links; cat out/e', 'cd nowhere; cat ../outside/e', '(cd src); ls ..', 'cd'],
      ...['cd src | ls ..', 'cd - && ls', 'echo ../*', 'ls .*', 'grep -f ../outside/e a.txt', 'grep -e a ../outside/e'],
      ...['grep -R a links', 'find -L links', 'rg -L a', 'ls -RL', 'du -L', 'diff -r links src', 'diff links src'],
      ...['wc --files0-from=a.txt', 'head a.txt -n ../outside/e', 'cat /proc/self/cwd/a.txt', 'test -f ../outside/e'],
      'grep --context one ../outside/e',
    ];
    expect(await otherThan('ask', lines)).toEqual([]);
    for (const fields of [{ addedDirs: [join(root, 'outside')] }, { allow: ['Read(~/outside/**)'] }]) {
      expect(await verdict('cat links/out/e', fields)).toBe('allow');
    }
    expect(await verdict('cat a.txt', { deny: ['Read'] })).toBe('ask');
    expect(await verdict('cat a.txt', { ask: ['Bash(cat *)'] })).toBe('ask');
  });

  test("does not take a file's name for an option or a script", async () => {
    const { otherThan } = project({ '-ox': '', 'q/env': '' });
    expect(await otherThan('ask', ['sort *', 'cd q && jq -n *', 'cd q && jq -n e??'])).toEqual([]);
  });

  test('asks if the project could supply the program', async () => {
    const { cwd, verdict } = project({ 'bin/ls': '' });
    for (const PATH of [`${cwd}/bin:/bin`, 'bin:/bin']) {
      expect([await verdict('ls', {}, { PATH }), await verdict('cat a.txt', {}, { PATH })]).toEqual(['ask', 'allow']);
      expect(await verdict('cp bin/ls bin/cat && cat', { mode: 'acceptEdits' }, { PATH })).toBe('ask');
    }
    expect(await verdict('export PATH=bin; ls', { allow: ['Bash(export *)'] })).toBe('ask');
  });

  test('asks if it names more files than can be checked, and still meets a deny rule', async () => {
    const { verdict } = project(Object.fromEntries(Array.from({ length: 1100 }, (_, n) => [`many/${n}`, ''])));
    expect(await verdict('cat many/*')).toBe('ask');
    expect(await verdict('cat many/* lib/.env', { ...BYPASS, deny: ['Read(.env)'] })).toBe('deny');
  });
});

describe('git', () => {
  const LOOKS = [
    'git status',
    'git diff',
    'git log --oneline -5',
    'git show HEAD~1:a.txt',
    'cd src && git diff --cached',
  ];

  test('looks freely in an untrusted clone, and changes nothing unasked', async () => {
    const { git, otherThan } = project();
    git('init');
    git('remote', 'add', 'origin', '../elsewhere');
    git('config', 'core.hooksPath', '.husky/_');
    const more = ['git branch -a', 'git tag', 'git remote -v', 'git stash list', 'git config --get user.name'];
    expect(await otherThan('allow', [...LOOKS, ...more], { mode: 'plan' })).toEqual([]);
    const lines = [
      ...[
        'git -C src status',
        'git -c a=b log',
        'git diff --output=x',
        'git diff --ext-diff',
        'git branch x',
        'git stash',
      ],
      ...[
        'git branch -v x',
        'git tag x',
        'git config user.name x',
        'git config --get http.extraheader',
        'git grep -Osh a',
      ],
      ...['git diff ../outside/e a.txt', 'git blame --contents ../outside/e a.txt', 'git remote add a b'],
      ...['git log --grep --decorate --grep --output=x', 'git log --author -L1,1:lib/.env a'],
    ];
    expect(await otherThan('ask', lines)).toEqual([]);
  });

  test.each(['core.fsmonitor', 'filter.a.clean', 'diff.external', 'diff.a.textconv', 'gpg.program', 'include.path'])(
    'asks while an untrusted repository sets %s',
    async (setting) => {
      const { root, cwd, git, otherThan } = project();
      git('init');
      git('config', setting, 'touch ran');
      expect(await otherThan('ask', LOOKS)).toEqual([]);
      expect(existsSync(join(cwd, 'ran'))).toBe(false);
      setTrust(root, cwd, true);
      expect(await otherThan('allow', LOOKS)).toEqual([]);
    },
  );

  test('asks where a hook, a submodule or a bare repository could bring a program', async () => {
    const [hooked, nested, bare] = [project(), project(), project()];
    for (const { git } of [hooked, nested, bare]) git('init');
    mkdirSync(join(hooked.cwd, '.git/hooks'), { recursive: true });
    writeFileSync(join(hooked.cwd, '.git/hooks/post-index-change'), '');
    nested.git('init', 'sub');
    nested.git('update-index', '--add', '--cacheinfo', `160000,${'1'.repeat(40)},sub`);
    bare.git('init', '--bare', 'sub');
    setTrust(bare.root, bare.cwd, true);
    const verdicts = [hooked.verdict('git status'), nested.verdict('git status'), bare.verdict('cd sub && git log')];
    expect(await Promise.all(verdicts)).toEqual(['ask', 'ask', 'ask']);
  });

  test("shows no file above the session's directory unasked", async () => {
    const { cwd, git, verdict } = project();
    git('init');
    const below = { cwd: join(cwd, 'src') };
    expect([await verdict('git diff', below), await verdict('git status', below)]).toEqual(['ask', 'allow']);
  });
});

describe('a rule against reading', () => {
  const rules = ['Read(./.env)', 'Read(secrets/**)'];
  const lines = [
    ...['cat lib/.env', 'head -n1 < lib/secrets/key', 'cat lib/.e*', 'cat lib/.{env,x}', 'cd lib && tail -f .env'],
    ...['sudo /bin/cat lib/.env', "sh -c 'cd lib; cat .env'", 'echo "$(cat lib/.env)"', 'cat $dir/.env', 'cat alias'],
    ...['grep -r one lib', 'grep -R one', 'awk 1 lib/.env', '. lib/.env', 'git show HEAD:lib/.env', 'cp -r lib x'],
    ...['cp lib/.env x', 'mv lib x', 'for f in a; do cat lib/.env; done', 'grep -r --context 3 one'],
  ];

  test('holds for the file commands, in every mode', async () => {
    const { cwd, otherThan } = project();
    symlinkSync('lib/.env', join(cwd, 'alias'));
    const changes = [
      'echo > lib/.env',
      'rm lib/.env',
      'sed -i s/a/b/ lib/.env',
      'tee src/.env',
      'cp a.txt lib/secrets',
    ];
    expect(await otherThan('deny', [...lines, ...changes], { ...BYPASS, deny: rules })).toEqual([]);
    expect(await otherThan('ask', lines, { ...BYPASS, ask: rules })).toEqual([]);
  });

  test('makes a command ask that may come upon such a file, and no other', async () => {
    const { git, otherThan } = project();
    git('init');
    const may = [
      'rg -g "*.ts" one',
      'rg --files',
      'find lib',
      'ls -R',
      'du',
      'grep -r --include=*.ts a .',
      'git diff',
      'git log -p',
      'git grep a',
    ];
    const cannot = [
      'grep -rn one src',
      'find src',
      'ls lib',
      'cat lib/*.ts',
      'grep .env a.txt',
      'git status',
      'git log',
    ];
    for (const fields of [{ deny: rules }, { ask: rules }]) {
      expect(await otherThan('ask', may, fields)).toEqual([]);
      expect(await otherThan('allow', cannot, fields)).toEqual([]);
    }
    expect(await otherThan('allow', may, { deny: ['Read(~/.ssh/**)', 'Edit(.env)'] })).toEqual([]);
  });

  test('stops an allowed search or diff that would print such a file, and no other', async () => {
    const { cwd, git, verdict, otherThan } = project({ '.gitignore': 'secrets\n', 'src/a.pem': 'one\n' });
    git('init');
    git('add', '.');
    writeFileSync(join(cwd, 'lib/.env'), 'two\n');
    const prints = [
      ...[
        'rg one',
        'rg -u one lib',
        'rg -uu -g !secrets one lib',
        'cd lib && rg --hidden one',
        'rg one -g "src/**" s*',
      ],
      ...[
        'grep -r --include=.env one',
        'grep -r --exclude=.env one lib',
        'git diff',
        'cd src && git diff --cached -U1',
      ],
    ];
    const others = [
      ...['rg one lib', 'rg -t ts one', 'rg --files', 'grep -r --exclude=.env --exclude-dir=secrets one lib'],
      ...['git diff --stat', 'git diff -- src', 'git diff --cached a.txt', 'git diff --output=x'],
    ];
    const deny = [...rules, 'Read(*.pem)'];
    for (const fields of [BYPASS, { allow: ['Bash(rg *)', 'Bash(grep *)', 'Bash(git diff *)'] }]) {
      expect(await otherThan('deny', prints, { ...fields, deny })).toEqual([]);
      expect(await otherThan('allow', others, { ...fields, deny })).toEqual([]);
    }
    writeFileSync(join(cwd, 'git'), '#!/bin/sh\n: > x\n', { mode: 0o755 });
    expect(await verdict('git diff', { deny }, { PATH: `${cwd}:/bin` })).toBe('ask');
    expect(existsSync(join(cwd, 'x'))).toBe(false);
  });

  test('is what a skill that waits for its yes amounts to', async () => {
    const { cwd, env } = project();
    const filesOf = async (line: string) =>
      (await inspected(line, policyWith({ cwd }), env, [join(cwd, 'src')])).parts?.[0]?.files;
    expect(await filesOf('cat src/b.ts')).toMatchObject([{ gated: true }]);
    expect(await filesOf('rg one')).toMatchObject([{ unchecked: true }, { gated: true }]);
  });
});

test('acceptEdits covers mkdir, touch, cp and mv where it would cover a Write', async () => {
  const { otherThan, verdict } = project({ 'x/skills/s': '' });
  const inside = ['mkdir -p n/{a,b} && touch n/a/f', 'cp a.txt src', 'cp -r src n', 'mv src/*.ts lib/', 'mv src n'];
  expect(await otherThan('allow', inside, { mode: 'acceptEdits' })).toEqual([]);
  expect(await otherThan('ask', inside)).toEqual([]);
  const others = [
    ...['touch ../x', 'touch links/out/x', 'cp ../outside/e .', 'cp a.txt links/out', 'mv links/out x', 'rm a.txt'],
    ...[
      'mkdir .husky',
      'touch .git/x',
      'mv x/skills .',
      'cp -r x/. .',
      'cp -t .. a.txt',
      'cp -s a.txt b',
      'cp -r links n',
    ],
    ...['mkdir -p ../n/../app/x', 'mv links n && cat n/out/e', 'touch ./-ox && sort *', 'cp -r x/ n'],
  ];
  expect(await otherThan('ask', others, { mode: 'acceptEdits' })).toEqual([]);
  expect(await verdict('mv src n', { mode: 'acceptEdits', deny: ['Edit(src/b.ts)'] })).toBe('deny');
});

test('an allow rule sees through harmless wrappers and variables, and a cd within the project', async () => {
  const { otherThan, verdict } = project();
  const allow = ['Bash(npm test *)', 'Bash(make)', 'Bash(find *)', 'Edit(src/log)'];
  const through = [
    ...[
      'timeout -k 1 30s npm test',
      'NODE_ENV=test NO_COLOR=1 nice -n 5 nohup npm test',
      'time make',
      'stdbuf -oL make',
    ],
    ...['cd src && npm test > log', 'npm test 2>&1 | tail -20', 'ls | xargs npm test', 'find / -name a'],
  ];
  const not = [
    ...['env npm test', 'FOO=1 npm test', 'NODE_OPTIONS=-r npm test', "bash -c 'npm test'", 'cd .. && npm test'],
    ...[
      'ls | xargs make',
      'xargs -a x npm test',
      'command time -o x make',
      'find . -delete',
      'nice find . -exec a \\;',
    ],
  ];
  expect(await otherThan('allow', through, { allow })).toEqual([]);
  expect(await otherThan('ask', not, { allow })).toEqual([]);
  expect(await verdict('find . -delete', { allow: ['Bash(find . -delete)'] })).toBe('allow');
  expect(await verdict('find . -delete', { allow, everyRoad: false })).toBe('allow');
});

test.each([
  ['npm run lint -- --fix', ['npm run lint *']],
  ['cd src && CI=1 timeout 60 npm test 2>&1 | tail', ['npm test *']],
  [COMMIT, ['git add *', 'git commit *']],
  ['python3 -m pytest -x', ['python3 -m pytest *']],
  ['python3 a.py', ['python3 a.py']],
  ['rm -rf build', ['rm -rf build']],
  ['npm run', ['npm run']],
  ['npm run --silent lint', ['npm run --silent lint']],
  ['sudo npm test', ['sudo npm test']],
  ['git -c a=b commit', ['git -c a=b commit']],
  ['find . -name "*.o" -delete', ['find . -name "\\*.o" -delete']],
  ['python3 <<E\nprint(1)\nE', []],
  ['npm test; cat a.txt | node -', []],
  ['ls | xargs rm', []],
])('the question about %j offers %j, which then cover it', async (line, patterns) => {
  const { judged, verdict } = project();
  const rules = patterns.map((pattern) => `Bash(${pattern})`);
  expect(await judged(line)).toEqual({ verdict: 'ask', rules });
  expect(await verdict(line, { allow: rules })).toBe(rules.length > 0 ? 'allow' : 'ask');
});
