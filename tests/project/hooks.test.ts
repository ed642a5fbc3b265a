import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readHooks } from '../../daemon/project/hooks.ts';
import { scanProject } from '../../daemon/server/project-scan.ts';
import { folderWith } from './folder.ts';

const run = (command, more = {}) => ({ type: 'command', command, ...more });
const stop = (command, more = {}) => JSON.stringify({ hooks: { Stop: [{ hooks: [run(command)] }] }, ...more });
const USER = 'home/.claude/settings.json';
const PROJECT = 'app/.claude/settings.json';

async function scan(files, trusted, flags = {}) {
  const root = folderWith({ 'app/.git/HEAD': '', ...files });
  const found = await scanProject(join(root, 'data'), join(root, 'app'), { HOME: join(root, 'home') }, flags, trusted);
  return { ...found, commands: found.hooks.map(({ command }) => command), said: found.warnings.join('\n') };
}

test("each type is read, with frontmatter's texts as with JSON's values", () => {
  const http = { type: 'http', url: 'http://127.0.0.1:1/', headers: { a: '$A' }, allowedEnvVars: ['A'], once: true };
  const guard = run('g', { timeout: '0.5', async: 'false', if: 'Bash(git *)', onFailure: 'block', args: ['-x'] });
  const written = {
    PreToolUse: [{ matcher: '*', hooks: [guard, http] }],
    SessionEnd: [{ hooks: [{ type: 'prompt', prompt: 'p', statusMessage: 'busy' }] }],
  };
  const { hooks, problems } = readHooks(written, { source: 's', root: '/r' });
  expect(problems).toEqual([]);
  expect(hooks).toMatchObject([
    { matcher: '', root: '/r', timeout_ms: 500, if: 'Bash(git *)', fails_closed: true, args: ['-x'] },
    { type: 'http', timeout_ms: 600_000, variables: ['A'], once: true },
    { event: 'SessionEnd', prompt: 'p', timeout_ms: 1500 },
  ]);
  expect(hooks[0].async).toBeUndefined();
});

test.each([
  [{ PreTooluse: [] }, /^hooks.PreTooluse does not run.*has PreToolUse/],
  [{ Setup: {} }, /no such event$/],
  [{ PreCompact: {} }, /must be a list/],
  [{ PreToolUse: [run('a')] }, /PreToolUse\[0\] does not run: "hooks" must be a list/],
  [{ PreToolUse: [{ matcher: 'Bash(', hooks: [run('a')] }] }, /"Bash\(" is no valid regular/],
  [{ PreToolUse: [{ hooks: ['a'] }] }, /hooks\[0\] does not run: it must be a map/],
  [{ PreToolUse: [{ hooks: [{ type: 'agent', prompt: 'p' }] }] }, /"type" must be one of/],
  [{ PreToolUse: [{ hooks: [run(' ')] }] }, /"command" must be a text/],
  [{ PreToolUse: [{ hooks: [run('a', { timeout: '5s' })] }] }, /"timeout" must be a number of seconds/],
  [{ PreToolUse: [{ hooks: [run('a', { if: 'Bash(git' })] }] }, /in "if", "Bash\(git" is not a rule/],
  [{ PreToolUse: [{ hooks: [{ type: 'http', url: 'file:///x' }] }] }, /"url" must be an http/],
  [{ PreCompact: [{ hooks: [run('a', { if: 'Bash' })] }] }, /PreCompact has none/],
  [{ PreCompact: [{ hooks: [{ type: 'prompt', prompt: 'p', async: true }] }] }, /cannot be async/],
  [{ Notification: [{ hooks: [{ type: 'prompt', prompt: 'p' }] }] }, /cannot be on Notification/],
])('%j is named, and spoils no other hook', (written, problem) => {
  const read = readHooks({ ...written, Stop: [{ hooks: [run('good')] }] }, { source: 's' });
  expect(read).toEqual({
    hooks: [expect.objectContaining({ command: 'good' })],
    problems: [expect.stringMatching(problem)],
  });
});

test('a misspelt key is named, and its hook runs', () => {
  const read = readHooks({ Stop: [{ hooks: [run('a', { onfailure: 'block' })] }] }, { source: 's' });
  expect([read.hooks.length, read.problems]).toEqual([1, [expect.stringContaining('"onfailure"')]]);
});

test("hooks add up, and a project's wait for trust", async () => {
  const files = { [USER]: stop('user'), [PROJECT]: stop('project'), 'app/.claude/settings.local.json': stop('local') };
  const flags = { settings: stop('flag') };
  expect(await scan(files, true, flags)).toMatchObject({ commands: ['user', 'project', 'local', 'flag'], said: '' });
  const { commands, said } = await scan(files, false, flags);
  expect(commands).toEqual(['user', 'flag']);
  expect(said).toMatch(/settings.json do not run.*annal trust.*\n.*settings.local.json do not run/);
});

test("only a trusted project can switch off the user's hooks, and --settings outranks it", async () => {
  const files = { [USER]: stop('user'), [PROJECT]: '{"disableAllHooks": true}' };
  expect(await scan(files, false)).toMatchObject({ commands: ['user'], said: expect.stringContaining('trust') });
  expect((await scan(files, true)).commands).toEqual([]);
  expect((await scan(files, true, { settings: '{"disableAllHooks": false}' })).commands).toEqual(['user']);
});

test('an event that is written twice keeps both lists, and a problem names its file', async () => {
  const list = (command) => JSON.stringify([{ hooks: [run(command)] }]);
  const { commands, said } = await scan({ [USER]: `{"hooks": {"Stop": ${list('a')}, "Stop": ${list('b')}, "X": []}}` });
  expect([commands, said]).toEqual([['a', 'b'], expect.stringContaining('settings.json: hooks.X does not run')]);
});
