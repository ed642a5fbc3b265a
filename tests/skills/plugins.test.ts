import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { checkSkills } from '../../daemon/skills/check.ts';
import { parseInvocation } from '../../daemon/skills/invocation.ts';
import { loadSkill } from '../../daemon/skills/load.ts';
import { Shelf } from './shelf.ts';

const hook = (command) => ({ Stop: [{ hooks: [{ type: 'command', command }] }] });
const names = ({ catalog }) => catalog.installed.map(({ name }) => name).sort();
const CLAUDE = '../home/.claude';

/** Writes a plugin's files, and returns its folder. */
function addPlugin(shelf, folder, files = {}) {
  const all = { 'skills/greet/SKILL.md': 'Greet', 'hooks/hooks.json': { hooks: hook('guard') }, ...files };
  for (const [path, content] of Object.entries(all))
    shelf.write(`${folder}/${path}`, typeof content === 'string' ? content : JSON.stringify(content));
  return join(shelf.project, folder);
}

function install(shelf, plugins, settings) {
  shelf.write(`${CLAUDE}/plugins/installed_plugins.json`, JSON.stringify({ version: 2, plugins }));
  for (const [folder, enabledPlugins] of Object.entries(settings))
    shelf.write(`${folder}/settings.json`, JSON.stringify({ enabledPlugins }));
}

test("a plugin's parts come from their usual places, and from what its manifest names or holds", async () => {
  const shelf = new Shelf();
  const root = addPlugin(shelf, '../folder', {
    '.claude-plugin/plugin.json': {
      name: 'kit',
      skills: ['./more/one', './skills'],
      commands: ['./extra.md', '../outside.md'],
      agents: './team/',
      hooks: [hook('inline'), './hooks/hooks.json'],
      mcpServers: { a: { command: 'a' } },
    },
    'more/one/SKILL.md': '---\nallowed-tools: Bash(${CLAUDE_PLUGIN_ROOT}/x *)\n---\nOne',
    'commands/ops/deep.md': 'Deep',
    'extra.md': 'Extra',
    '../outside.md': 'Outside',
    'team/rev.md': '---\ndescription: d\n---\nSee ${CLAUDE_PLUGIN_ROOT}',
    '.mcp.json': { b: { command: 'b' } },
    'bin/tool': '',
  });
  const scan = await shelf.survey({ plugin_dirs: [root] }, false);
  const data = join(shelf.project, CLAUDE, 'plugins/data/kit-inline');
  expect(names(scan)).toEqual(['kit:extra', 'kit:greet', 'kit:one', 'kit:ops:deep']);
  expect(scan).toMatchObject({
    hooks: [{ command: 'inline' }, { command: 'guard', root, data }],
    bins: [`${root}/bin`],
    warnings: [expect.stringContaining('../outside.md')],
  });
  expect(scan.agents.at(-1)).toMatchObject({ persona: { name: 'kit:rev' }, prompt: `See ${root}` });
  expect(Object.keys(scan.plugins[0].servers)).toEqual(['plugin:kit:a', 'plugin:kit:b']);
  const { skill } = await loadSkill(scan.catalog.find('one'));
  expect(skill).toMatchObject({ allowed_tools: [`Bash(${root}/x *)`], withheld: null, plugin: { root, data } });
  expect([`${root}/bin/tool`, `${root}x`].map((path) => scan.catalog.contains(path))).toEqual([true, false]);
});

test('a bare name serves where it is unique, and a name in doubt is refused', async () => {
  const shelf = new Shelf();
  shelf.add('ship');
  const kit = addPlugin(shelf, '../kit', { 'commands/ship.md': 'Ship', 'commands/only.md': 'Only' });
  const { catalog } = await shelf.survey({ plugin_dirs: [kit, addPlugin(shelf, '../other')] });
  const typed = (text) => parseInvocation(text, catalog).skills.map(({ name }) => name);
  expect(typed('/kit:greet /only /ship /kit:ship x')).toEqual(['kit:greet', 'kit:only', 'ship', 'kit:ship']);
  expect(() => typed('/greet')).toThrow('/kit:greet, /other:greet');
  expect(() => typed('/only /kit:gret')).toThrow('Did you mean /kit:greet?');
  expect(parseInvocation('/absent:thing', catalog)).toMatchObject({
    skills: [],
    notices: [expect.stringContaining('--plugin-dir')],
  });
  expect(parseInvocation('/ship /srv:data', catalog).arguments).toBe('/srv:data');
  expect(['/main.ts:12 fails', '/etc/a:b', '/note: this'].flatMap(typed)).toEqual([]);
  expect(catalog.forModel('greet')).toEqual({ problem: expect.stringContaining('other:greet') });
});

test("a plugin's skills are linted only when named, and by their own names", async () => {
  const shelf = new Shelf();
  const files = { 'skills/greet/SKILL.md': '---\nname: greet\ndescription: d\n---\nSee [this](gone.md).' };
  const { catalog } = await shelf.survey({ plugin_dirs: [addPlugin(shelf, '../kit', files)] });
  const check = async (path) => (await checkSkills({ cwd: shelf.project, path, catalog })).findings;
  expect(await check('kit:greet')).toMatchObject([{ level: 'error', message: expect.stringContaining('gone.md') }]);
  expect(await check(undefined)).toEqual([]);
});

test('installed plugins load where they are enabled, and an untrusted project starts or stops no hook', async () => {
  const shelf = new Shelf();
  const copy = (name, more) => ({ installPath: addPlugin(shelf, `../cache/${name}`), ...more });
  const plugins = {
    'mine@s': [copy('elsewhere', { projectPath: '/other' }), copy('mine')],
    'ours@s': [copy('ours', { projectPath: shelf.project })],
    'off@s': [copy('off')],
  };
  install(shelf, plugins, {
    [CLAUDE]: { 'mine@s': true, 'off@s': false, 'gone@s': true },
    '.claude': { 'mine@s': false, 'ours@s': true },
  });
  const untrusted = await shelf.survey({}, false);
  expect(names(untrusted)).toEqual(['mine:greet', 'ours:greet']);
  expect(untrusted.hooks.map(({ root }) => root)).toEqual([plugins['mine@s'][1].installPath]);
  expect(untrusted.warnings.join('\n')).toMatch(/off mine@s.*trust.*\n.*ours.*annal trust.*\n.*gone@s.*not installed/);
  const trusted = await shelf.survey();
  expect([names(trusted), trusted.hooks.length]).toEqual([['ours:greet'], 1]);
});

test("a trusted project's directory marketplace needs no install, and may list a part of a folder", async () => {
  const shelf = new Shelf();
  const plugins = [{ name: 'kit', source: './', strict: false, skills: ['./skills/one'] }];
  addPlugin(shelf, 'shop', { '.claude-plugin/marketplace.json': { plugins }, 'skills/one/SKILL.md': 'One' });
  const extraKnownMarketplaces = { shop: { source: { source: 'directory', path: './shop' } } };
  shelf.write(
    '.claude/settings.json',
    JSON.stringify({ extraKnownMarketplaces, enabledPlugins: { 'kit@shop': true } }),
  );
  expect(names(await shelf.survey())).toEqual(['kit:one']);
  const untrusted = await shelf.survey({}, false);
  expect([names(untrusted), untrusted.warnings[0]]).toEqual([[], expect.stringContaining('annal trust')]);
});

test("in .agents/plugins, the user's count at once, and an untrusted project's open no folder", async () => {
  const shelf = new Shelf();
  const mine = addPlugin(shelf, '../home/.agents/plugins/mine');
  const target = addPlugin(shelf, '../private');
  shelf.write('.agents/plugins/marketplace.json', '{}');
  symlinkSync(target, join(shelf.project, '.agents/plugins/ours'));
  const scan = await shelf.survey({}, false);
  expect([names(scan), scan.hooks.map(({ root }) => root)]).toEqual([['mine:greet', 'ours:greet'], [mine]]);
  expect(scan.catalog.contains(`${target}/key`)).toBe(false);
  expect((await shelf.survey()).hooks).toHaveLength(2);
});

test('a plugin with a broken file is refused by flag, and otherwise left out', async () => {
  const shelf = new Shelf();
  const installPath = addPlugin(shelf, '../kit', { 'hooks/hooks.json': '{"hooks":' });
  await expect(shelf.survey({ plugin_dirs: [installPath] })).rejects.toThrow('hooks.json:1: not valid JSON');
  const served = await shelf.survey({ plugin_dirs: [addPlugin(shelf, '../other', { '.mcp.json': '{' })] });
  expect([served.hooks.length, served.warnings]).toEqual([1, [expect.stringContaining('.mcp.json:1')]]);
  install(shelf, { 'kit@s': [{ installPath }] }, { [CLAUDE]: { 'kit@s': true } });
  const scan = await shelf.survey();
  expect([names(scan), scan.warnings]).toEqual([[], [expect.stringMatching(/kit@s is left out: .*hooks.json:1/)]]);
});

test('what was read is used again until a file of the plugin changes', async () => {
  const shelf = new Shelf();
  const flags = { plugin_dirs: [addPlugin(shelf, '../kit')] };
  // A file that has only just been written is never taken for unchanged.
  await sleep(50);
  const [first, second] = [await shelf.survey(flags), await shelf.survey(flags)];
  expect([second.plugins === first.plugins, second.catalog === first.catalog]).toEqual([true, true]);
  addPlugin(shelf, '../kit', { 'hooks/hooks.json': hook('new'), 'commands/b.md': 'B', 'agents/c.md': 'C' });
  const third = await shelf.survey(flags);
  await sleep(50);
  await shelf.survey(flags);
  shelf.write('../kit/bin/tool', '');
  expect((await shelf.survey(flags)).bins).toHaveLength(1);
  expect([third.hooks[0].command, names(third), third.agents.at(-1).prompt]).toEqual([
    'new',
    ['kit:b', 'kit:greet'],
    'C',
  ]);
});
