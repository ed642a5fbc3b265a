// Finds the plugins of a turn: those of `--plugin-dir`, and those that settings enable, where Claude Code keeps them.
import { join } from 'node:path';
import * as z from 'zod/mini';
import { messageOf, refusal } from '../../../shared/errors.ts';
import { claudeFolder, type UserFolders } from '../../project/root.ts';
import type { PluginSettings } from '../../project/settings.ts';
import { DirectoryMarketplace } from '../../project/settings-file.ts';
import { type Fields, isFields } from '../parse/yaml.ts';
import { Findings, type SkillPath } from '../survey.ts';
import { jsonAt, type Located, type Plugin, pathBelow, type Reading, readPlugin } from './plugin.ts';

type Where = UserFolders & { project: string; cwd: string };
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
    const catalog = shop
      ? Marketplace.safeParse(await this.#json(shop, '.claude-plugin/marketplace.json')).data
      : undefined;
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
    const path = shop ? pathBelow(shop, source) : null;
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

const findings = new Findings<Plugins>();

/** The first of a name counts. A broken one of `dirs` is refused; any other is left out, with a warning. */
export async function scanPlugins(
  where: Where,
  settings: PluginSettings,
  dirs: readonly string[] = [],
): Promise<Plugins> {
  if (dirs.length + settings.enabled.length === 0) return { plugins: [], warnings: [] };
  return findings.of([claudeFolder(where), where.project, where.cwd, settings, dirs], async (disk) => {
    const warnings: string[] = [];
    const reading = { disk, warnings, dataFolder: join(claudeFolder(where), 'plugins/data') };
    const found: Plugin[] = [];
    for (const path of dirs) {
      const folder = disk.follow(path);
      if (!folder || !disk.stats(folder)?.isDirectory())
        throw refusal(`--plugin-dir needs a directory, and ${path} is none.`);
      const plugin = readPlugin({ folder, marketplace: 'inline', trusted: true }, reading);
      found.push(
        await plugin.catch((error: unknown) => Promise.reject(refusal(`--plugin-dir ${path}: ${messageOf(error)}`))),
      );
    }
    const registry = new Registry(where, settings, reading);
    for (const { id, trusted } of settings.enabled.toSorted((a, b) => Number(b.trusted) - Number(a.trusted))) {
      try {
        found.push(await readPlugin(await registry.locate(id, trusted), reading));
      } catch (error) {
        warnings.push(`The plugin ${id} is left out: ${messageOf(error)}`);
      }
    }
    const plugins = found.filter((plugin, index) => {
      const first = found.find(({ name }) => name === plugin.name);
      // To try a working copy in place of the installed one is what the flag is for.
      const isMeant = first && index >= dirs.length && found.indexOf(first) < dirs.length;
      if (first?.root !== plugin.root && !isMeant)
        warnings.push(`The plugin in ${plugin.root} is left out: the one in ${first?.root} has its name.`);
      return first === plugin;
    });
    return { plugins, warnings };
  });
}
