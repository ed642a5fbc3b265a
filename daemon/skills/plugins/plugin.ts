// What one plugin's folder holds.
import { mkdirSync } from 'node:fs';
import { basename, join, normalize } from 'node:path';
import { messageOf, refusal } from '../../../shared/errors.ts';
import type { Hook } from '../../../shared/events/hook.ts';
import { JsonObject } from '../../../shared/events/values.ts';
import { nestsDeeper } from '../../../shared/json.ts';
import { NESTING } from '../../../shared/limits.ts';
import { readHooks } from '../../project/hooks.ts';
import { readJsonFile } from '../../project/read-file.ts';
import { type Fields, isFields } from '../parse/yaml.ts';
import type { SkillPath, Survey } from '../survey.ts';

/** `root` is a real path. It is not `trusted` where only an untrusted project enables it. */
export type PluginPlace = { name: string; root: string; data: string; trusted: boolean };

/** One that is not trusted has no `hooks`, `servers` or `bins`. */
export type Plugin = PluginPlace & {
  skills: SkillPath[];
  commands: SkillPath[];
  agents: SkillPath[];
  hooks: Hook[];
  /** By their full names, as `plugin:kit:calc`. */
  servers: JsonObject;
  bins: string[];
};

/** `listed` is its entry in its marketplace, which may say what a manifest does. */
export type Located = { folder: SkillPath; marketplace: string; name?: string; listed?: Fields; trusted: boolean };

/** `dataFolder` holds every plugin's own. */
export type Reading = { disk: Survey; dataFolder: string; warnings: string[] };

export const MANIFEST = '.claude-plugin/plugin.json';
export const MARKETPLACE = '.claude-plugin/marketplace.json';
const DEFAULTS = {
  skills: 'skills',
  commands: 'commands',
  agents: 'agents',
  hooks: 'hooks/hooks.json',
  mcpServers: '.mcp.json',
};
type Part = keyof typeof DEFAULTS;
/** What a manifest, or a marketplace's entry, may name. */
export const PARTS = Object.keys(DEFAULTS);
const UNUSED = { lspServers: '.lsp.json', outputStyles: 'output-styles', userConfig: null, settings: 'settings.json' };

/** Undefined if there is no such file. */
export async function jsonAt(
  { disk, warnings }: Reading,
  folder: SkillPath,
  path: string,
): Promise<Fields | undefined> {
  const file = disk.reach(folder, path)?.place.path;
  const json = file && (await readJsonFile(file, warnings));
  if (json === undefined || (isFields(json) && !nestsDeeper(json, NESTING))) return json;
  throw refusal(`${file} must hold an object, in { }.`);
}

/** Null if it leads out, even to come back: a plugin must hold the same wherever it lies, as when it is shown before an install. */
export function pathBelow(written: string): string | null {
  const below = normalize(written.replace(/^\$\{CLAUDE_PLUGIN_ROOT\}/, '.'));
  return /^(\/|\.\.(\/|$))/.test(below) ? null : below.replace(/^\.\/?$|\/$/, '');
}

/** A plugin gets its data folder once something that names it is about to run. */
export function makeDataFolder(plugin: Pick<Plugin, 'data'> | undefined, text: string): void {
  if (plugin && text.includes('CLAUDE_PLUGIN_DATA')) mkdirSync(plugin.data, { recursive: true });
}

/** It throws where its manifest or a hooks file is broken, since it might then run without its guard. */
export async function readPlugin(located: Located, reading: Reading): Promise<Plugin> {
  const { folder, listed, trusted } = located;
  const { disk, warnings } = reading;
  // Its stamp then answers for all the parts that it lacks.
  disk.stats(folder);
  const manifest = await jsonAt(reading, folder, MANIFEST);
  const name = manifest?.name ?? located.name ?? basename(folder.path);
  if (typeof name !== 'string' || !/^[^\s\p{Cc}:/]+$/u.test(name))
    throw refusal(`it needs a name with no space, colon or slash. Give it one in ${folder.path}/${MANIFEST}.`);
  const root = folder.real;
  const data = join(reading.dataFolder, `${located.name ?? name}-${located.marketplace}`.replace(/[^\w-]/g, '-'));
  const warn = (problem: string): never[] => {
    warnings.push(`The plugin ${name} ${problem}.`);
    return [];
  };

  const given = (part: Part): unknown[] => [manifest?.[part] ?? [], listed?.[part] ?? []].flat();
  function pathsOf(part: Part): string[] {
    const named = given(part).flatMap((path) => {
      if (typeof path !== 'string') return [];
      const below = pathBelow(path);
      return below !== null && disk.reach(folder, below)
        ? below
        : warn(`names ${path} in "${part}", which is not in its folder`);
    });
    // Several plugins of a marketplace may share one folder, and each list its own part of it.
    // `skills add` writes such a list into a manifest, with `strict: false`.
    const isWholeList = named.length > 0 && (!manifest || manifest.strict === false);
    return [...new Set(isWholeList ? named : [DEFAULTS[part], ...named])];
  }
  function placesOf(part: Part): SkillPath[] {
    if (given(part).some((path) => typeof path !== 'string')) warn(`has "${part}" that are no paths, and are left out`);
    return pathsOf(part).flatMap((path) => disk.reach(folder, path)?.place ?? []);
  }
  /** Each is a file or written in the manifest, and has its key round it or not. */
  async function configsOf(part: Part): Promise<{ source: string; json: unknown }[]> {
    const found = given(part).flatMap((json) =>
      typeof json === 'string' ? [] : { source: `${folder.path}/${MANIFEST}`, json },
    );
    for (const path of pathsOf(part))
      found.push({ source: `${folder.path}/${path}`, json: (await jsonAt(reading, folder, path)) ?? {} });
    return found.map(({ source, json }) => ({ source, json: isFields(json) && part in json ? json[part] : json }));
  }

  const hooks = (await configsOf('hooks')).flatMap(({ source, json }) => {
    const read = readHooks(json, { source, root, data });
    warnings.push(...read.problems.map((problem) => `${source}: ${problem}.`));
    return read.hooks;
  });
  const configs = await configsOf('mcpServers').catch((error: unknown) =>
    warn(`starts no server: ${messageOf(error).replace(/\.$/, '')}`),
  );
  const servers = configs.flatMap(({ source, json }) => {
    const entries = Object.entries(JsonObject.safeParse(json).data ?? warn(`has no MCP configuration in ${source}`));
    return entries.map(([server, entry]) => [`plugin:${name}:${server}`, entry] as const);
  });
  const bin = disk.reach(folder, 'bin');
  const bins = bin?.stats.isDirectory() ? [bin.place.real] : [];
  const unused = Object.entries(UNUSED).filter(
    ([key, path]) => manifest?.[key] ?? listed?.[key] ?? (path && disk.reach(folder, path)),
  );
  if (unused.length > 0) warn(`has ${unused.map(([key]) => `"${key}"`).join(' and ')}, which Annal does not act on`);

  const skills = placesOf('skills');
  const isOneSkill = skills.length === 0 && disk.reach(folder, 'SKILL.md');
  const texts = { skills: isOneSkill ? [folder] : skills, commands: placesOf('commands'), agents: placesOf('agents') };
  const runs = hooks.length + servers.length + bins.length > 0;
  if (runs && !trusted)
    warn(
      'comes with this project, which is not trusted, so its hooks, servers and programs do not run. Run `annal trust`',
    );
  const programs = trusted
    ? { hooks, servers: Object.fromEntries(servers), bins }
    : { hooks: [], servers: {}, bins: [] };
  if (!manifest && !listed && !runs && Object.values(texts).flat().length === 0)
    warn(`has nothing in ${folder.path}. Name the folder that holds its skills, commands, agents or hooks folder`);
  return { name, root, data, trusted, ...texts, ...programs };
}
