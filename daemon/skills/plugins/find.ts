// Finds the plugins of a turn: those of `--plugin-dir`, those that Annal has installed, and Claude Code's that settings enable.
import { join } from 'node:path';
import * as z from 'zod/mini';
import { messageOf, refusal } from '../../../shared/errors.ts';
import { claudeFolder, foldersDownFrom, type UserFolders } from '../../project/root.ts';
import type { PluginSettings } from '../../project/settings.ts';
import { DirectoryMarketplace } from '../../project/settings-file.ts';
import { type Fields, isFields } from '../parse/yaml.ts';
import { placeOf, type SkillPath, SurveyCache } from '../survey.ts';
import { jsonAt, type Located, MARKETPLACE, type Plugin, pathBelow, type Reading, readPlugin } from './plugin.ts';

type Where = UserFolders & { project: string; cwd: string; trusted: boolean };
type Plugins = { plugins: Plugin[]; warnings: string[] };

const Install = z.object({ installPath: z.string(), projectPath: z.optional(z.string()) });
const Fetched = z.object({ installLocation: z.string() });
const Marketplace = z.object({
  plugins: z.array(z.unknown()),
  metadata: z.optional(z.object({ pluginRoot: z.optional(z.string()) })),
});

/** Claude Code's records of what it has installed, and the marketplaces. Each file is read once. */
class Registry {
  readonly #where: Where;
  readonly #directories: Map<string, string>;
  readonly #reading: Reading;
  readonly #files = new Map<string, Promise<Fields | undefined>>();

  constructor(where: Where, { marketplaces }: PluginSettings, reading: Reading) {
    this.#where = where;
    this.#directories = new Map(marketplaces);
    this.#reading = reading;
  }

  /** A directory marketplace's plugin runs from its source, and any other from its installed copy. */
  async locate(id: string, trusted: boolean): Promise<Located> {
    const [name = '', marketplace = ''] = id.split('@');
    const known = (await this.#record('known_marketplaces.json'))?.[marketplace];
    const directory = this.#directories.get(marketplace) ?? DirectoryMarketplace.safeParse(known).data?.source.path;
    const shop = directory ?? Fetched.safeParse(known).data?.installLocation;
    const catalog = shop ? Marketplace.safeParse(await this.#json(shop, MARKETPLACE)).data : undefined;
    const listed = catalog?.plugins.filter(isFields).find((entry) => entry.name === name);
    const source = directory && typeof listed?.source === 'string' && listed.source;
    const base = source && !source.startsWith('.') ? catalog?.metadata?.pluginRoot : undefined;
    const folder = (source && this.#below(directory, join(base ?? '', source))) || (await this.#installed(id));
    if (folder) return { folder, marketplace, name, ...(listed && { listed }), trusted };
    if (directory)
      throw refusal(`the marketplace in ${directory} does not hold it. Check its .claude-plugin/marketplace.json.`);
    throw refusal(`it is enabled, but not installed. Install it with Claude Code, or take it out of "enabledPlugins".`);
  }

  /** The copy for this project, or else the user's. */
  async #installed(id: string): Promise<SkillPath | undefined> {
    const { plugins } = (await this.#record('installed_plugins.json')) ?? {};
    const installs = [isFields(plugins) && plugins[id]].flat().flatMap((one) => Install.safeParse(one).data ?? []);
    const { project, cwd } = this.#where;
    const [install] = [cwd, project, undefined].flatMap((path) =>
      installs.filter(({ projectPath }) => projectPath === path),
    );
    return install && this.#reading.disk.follow(install.installPath);
  }

  #below(directory: string, source: string): SkillPath | undefined {
    const { disk } = this.#reading;
    const shop = disk.follow(directory);
    const path = pathBelow(source);
    return shop && path !== null ? disk.reach(shop, path)?.place : undefined;
  }

  #record(name: string): Promise<Fields | undefined> {
    return this.#json(claudeFolder(this.#where), `plugins/${name}`);
  }

  #json(folder: string, path: string): Promise<Fields | undefined> {
    const read = async (): Promise<Fields | undefined> => {
      const place = this.#reading.disk.follow(folder);
      return place && jsonAt(this.#reading, place, path);
    };
    const json = this.#files.get(join(folder, path)) ?? read();
    this.#files.set(join(folder, path), json);
    return json;
  }
}

/** Where `annal skills add` puts plugins: the project's folders, nearest first, and then the user's. */
function shelvesOf({ cwd, project, userHome, trusted }: Where): { place: SkillPath; trusted: boolean }[] {
  const folders = new Set([...foldersDownFrom(project, cwd).reverse(), userHome]);
  return [...folders].flatMap((folder) => {
    const place = placeOf(join(folder, '.agents/plugins'));
    return place ? { place, trusted: trusted || folder === userHome } : [];
  });
}

async function flagPlugin(path: string, reading: Reading): Promise<Plugin> {
  const folder = reading.disk.follow(path);
  if (!folder || !reading.disk.stats(folder)?.isDirectory())
    throw refusal(`--plugin-dir needs a directory, and ${path} is none.`);
  return readPlugin({ folder, marketplace: 'inline', trusted: true }, reading).catch((error: unknown) => {
    throw refusal(`--plugin-dir ${path}: ${messageOf(error)}`);
  });
}

/** One for each name. A `flagged` one replaces another in silence, since that is how a working copy is tried. */
function firstOfEach(flagged: Plugin[], others: Plugin[], warnings: string[]): Plugin[] {
  const byName = new Map<string, Plugin>();
  for (const plugin of [...flagged, ...others.toSorted((a, b) => Number(b.trusted) - Number(a.trusted))]) {
    const first = byName.get(plugin.name);
    if (!first) byName.set(plugin.name, plugin);
    else if (first.root !== plugin.root && flagged.includes(first) === flagged.includes(plugin))
      warnings.push(`The plugin in ${plugin.root} is left out, since the one in ${first.root} has its name.`);
  }
  return [...byName.values()];
}

const cache = new SurveyCache<Plugins>();

/** A broken one of `dirs` is refused; any other is left out, with a warning. */
export async function scanPlugins(
  where: Where,
  settings: PluginSettings,
  dirs: readonly string[] = [],
): Promise<Plugins> {
  const shelves = shelvesOf(where);
  if (dirs.length + shelves.length + settings.enabled.length === 0) return { plugins: [], warnings: [] };
  return cache.of([claudeFolder(where), where.project, where.cwd, settings, dirs, shelves], async (disk) => {
    const warnings: string[] = [];
    const reading = { disk, warnings, dataFolder: join(claudeFolder(where), 'plugins/data') };
    const flagged: Plugin[] = [];
    const others: Plugin[] = [];
    const add = async (label: string, located: Located | Promise<Located>): Promise<void> => {
      try {
        others.push(await readPlugin(await located, reading));
      } catch (error) {
        warnings.push(`The plugin ${label} is left out: ${messageOf(error)}`);
      }
    };
    for (const path of dirs) flagged.push(await flagPlugin(path, reading));
    for (const { place, trusted } of shelves) {
      for (const { name } of disk.children(place)) {
        const found = name.startsWith('.') ? undefined : disk.reach(place, name);
        if (found?.stats.isDirectory()) await add(name, { folder: found.place, marketplace: 'annal', trusted });
      }
    }
    const registry = new Registry(where, settings, reading);
    for (const { id, trusted } of settings.enabled) await add(id, registry.locate(id, trusted));
    return { plugins: firstOfEach(flagged, others, warnings), warnings };
  });
}
