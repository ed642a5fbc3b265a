import { join } from 'node:path';
import { expect, test } from 'vitest';
import { isReadDenied } from '../../daemon/core/permissions/judge.ts';
import { readJsonFile } from '../../daemon/project/read-file.ts';
import { readSettings } from '../../daemon/project/settings.ts';
import { takesPath } from '../../daemon/tools/toolbox.ts';
import { folderWith } from './folder.ts';

const USER = 'home/.claude/settings.json';
const PROJECT = 'app/.claude/settings.json';
const LOCAL = 'app/.claude/settings.local.json';

const permissions = (fields: object): string => JSON.stringify({ permissions: fields });

async function settingsOf(
  files: Record<string, string | Buffer>,
  { trusted = false, project = 'app', cwd = project }: { trusted?: boolean; project?: string; cwd?: string } = {},
): Promise<Awaited<ReturnType<typeof readSettings>> & { root: string }> {
  const root = folderWith(files);
  const at = (name: string): string => join(root, name);
  const where = { userHome: at('home'), home: at('home/.annal'), project: at(project), cwd: at(cwd), trusted };
  return { root, ...(await readSettings(where, takesPath)) };
}

test('with no files, or empty ones, the mode is default and nothing is said', async () => {
  const { settings, warnings } = await settingsOf({ [USER]: '', [PROJECT]: '// later\n' });
  expect([settings, warnings]).toEqual([{ mode: 'default', allow: [], ask: [], deny: [] }, []]);
});

test('rules add up, and the last mode wins', async () => {
  const files = {
    [USER]: permissions({ allow: ['A'], defaultMode: 'plan' }),
    'home/.annal/settings.json': permissions({ allow: ['B'] }),
    [PROJECT]: permissions({ allow: ['C'], deny: ['D'], defaultMode: 'dontAsk' }),
    [LOCAL]: permissions({ ask: ['E'], defaultMode: 'acceptEdits' }),
  };
  const { settings } = await settingsOf(files, { trusted: true });
  expect(settings).toEqual({ mode: 'acceptEdits', allow: ['A', 'B', 'C'], ask: ['E'], deny: ['D'] });
});

test('an untrusted project denies and asks, grants nothing, and says how to trust it', async () => {
  const grant = permissions({ allow: ['Bash'], ask: ['Edit'], deny: ['Read'], defaultMode: 'bypassPermissions' });
  const { settings, warnings } = await settingsOf({ [LOCAL]: grant });
  expect(settings).toEqual({ mode: 'default', allow: [], ask: ['Edit'], deny: ['Read'] });
  expect(warnings).toEqual([expect.stringContaining('annal trust')]);
});

test('an untrusted project may choose a stricter mode', async () => {
  const files = {
    [USER]: permissions({ defaultMode: 'acceptEdits' }),
    [PROJECT]: permissions({ defaultMode: 'plan' }),
  };
  expect(await settingsOf(files)).toMatchObject({ settings: { mode: 'plan' }, warnings: [] });
});

test("in the home folder, the user's own settings need no trust", async () => {
  const files = {
    [USER]: permissions({ allow: ['A'] }),
    'home/.claude/settings.local.json': permissions({ allow: ['B'] }),
  };
  expect(await settingsOf(files, { project: 'home' })).toMatchObject({ settings: { allow: ['A', 'B'] }, warnings: [] });
});

test("a project's paths keep their meaning in a subfolder", async () => {
  const files = {
    'a[1]/.claude/settings.json': permissions({ allow: ['Edit(/docs/**)'], deny: ['Read(./.env)', 'Read(/keys)'] }),
  };
  const { root, settings } = await settingsOf(files, { trusted: true, project: 'a[1]', cwd: 'a[1]/sub' });
  const policy = { deny: settings.deny, cwd: join(root, 'a[1]/sub'), home: '/home', everyRoad: true };
  const denied = ['.env', 'sub/.env', 'keys/a', 'a'].map((name) => isReadDenied(join(root, 'a[1]', name), policy));
  expect(denied).toEqual([true, true, true, false]);
  expect(settings.allow).toEqual([`Edit(/${root}/a\\[1\\]/docs/**)`]);
});

test.each([
  ['a BOM, CRLF, comments and trailing commas', '\uFEFF{\r\n// a\r\n"permissions": {/* b */ "deny": ["Bash",],},\r\n}'],
  ['UTF-16', Buffer.from(`\uFEFF${permissions({ deny: ['Bash'] })}`, 'utf16le')],
  ['a key written twice', '{"permissions": {"deny": ["Bash"], "deny": []}, "permissions": {}}'],
])('a deny rule survives %s', async (_, content) => {
  expect((await settingsOf({ [USER]: content })).settings.deny).toEqual(['Bash']);
});

test.each([
  ['{\n"permissions": {\n"deny": ["Bash"', ':3: not valid JSON'],
  ['{\r\n"a": 1\r\n"b": 2}', ':3: not valid JSON (comma expected)'],
  ['\n[]', ':2: the settings must be an object'],
  ['{\n"permissions": ["Bash"]}', ':2: "permissions" must be an object'],
  ['{"permissions": {\n"deny": "Bash"}}', ':2: permissions.deny must be a list'],
  ['{"permissions": {"allow": [\n"Read",\n7]}}', ':3: permissions.allow must be a list'],
  ['{"permissions": {"deny": [\n"Bash(rm *"]}}', ':2: "Bash(rm *" is not a rule'],
  ['{"permissions": {\n"defaultMode": "yolo"}}', ':2: permissions.defaultMode must be one of default,'],
])('%j is refused by file and line', async (content, problem) => {
  const refusal = { code: 'refused', message: expect.stringContaining(PROJECT + problem) };
  await expect(settingsOf({ [PROJECT]: content })).rejects.toMatchObject(refusal);
});

test('a folder in place of the file is refused', async () => {
  await expect(settingsOf({ [`${USER}/a`]: '' })).rejects.toThrow('settings.json: it is not a regular file');
});

test('all that is not acted on shares one notice', async () => {
  const { warnings } = await settingsOf({
    [USER]: JSON.stringify({ $schema: 'x', hooks: { Stop: [] }, env: {}, permissions: { denny: ['Bash'] } }),
    [PROJECT]: JSON.stringify({
      sandbox: { network: { allowUnixSockets: ['/x'] } },
      permissions: { defaultMode: 'auto', allow: ['Bash('] },
    }),
  });
  expect(warnings).toEqual([
    expect.stringMatching(/: permissions.denny in .*; sandbox.network.allowUnixSockets, .*"auto", .*"Bash\("/),
  ]);
});

test('any JSON file is read in the same forgiving way', async () => {
  const root = folderWith({ 'a.json': '{"a": [1,], // b\n}' });
  expect(await readJsonFile(join(root, 'a.json'), [])).toEqual({ a: [1] });
  expect(await readJsonFile(join(root, 'a.json/absent.json'), [])).toBeUndefined();
});
