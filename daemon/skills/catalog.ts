import { messageOf } from '../../shared/errors.ts';
import type { TurnOptions } from '../../shared/events/turn.ts';
import { nearest } from '../../shared/nearest.ts';
import type { Environment } from '../../shared/protocol/frames.ts';
import type { SkillView } from '../../shared/protocol/views.ts';
import { userFolders } from '../caller.ts';
import { inSlices } from '../files/pace.ts';
import { projectRoot } from '../project/root.ts';
import { readSettings } from '../project/settings.ts';
import { isTrusted } from '../project/trust.ts';
import { bundledSkills, entriesIn, pluginRoots, rootsOf, type SkillEntry, type Whereabouts } from './discover.ts';
import { type Listing, listSkills } from './listing.ts';
import { scanPlugins } from './plugins/find.ts';
import type { Plugin } from './plugins/plugin.ts';
import { SurveyCache } from './survey.ts';

export type { SkillEntry };

/** Slash commands that are the daemon's own, whatever is installed. */
export const RESERVED_NAMES = ['compact', 'cancel', 'restart'];

const SCOPE_ORDER = { project: 0, user: 1, plugin: 2, bundled: 3 };

const byScopeThenName = (a: SkillEntry, b: SkillEntry): number =>
  SCOPE_ORDER[a.scope] - SCOPE_ORDER[b.scope] || (a.name < b.name ? -1 : 1);

/** A plugin's names stay under its own. */
const aliasOf = ({ summary: { alias }, plugin }: SkillEntry): string | null =>
  alias === null || !plugin || alias.startsWith(`${plugin.name}:`) ? alias : `${plugin.name}:${alias}`;

const withoutPlugin = (name: string): string => name.slice(name.indexOf(':') + 1);

/** Folder names come before aliases, but nothing untrusted comes before anything trusted. */
function indexByName(entries: readonly SkillEntry[]): Map<string, SkillEntry> {
  const index = new Map<string, SkillEntry>();
  for (const trusted of [true, false]) {
    const tier = entries.filter((entry) => entry.trusted === trusted);
    for (const entry of tier) if (!index.has(entry.name)) index.set(entry.name, entry);
    for (const entry of tier) {
      const alias = aliasOf(entry);
      if (alias !== null && !index.has(alias)) index.set(alias, entry);
    }
  }
  return index;
}

const MOST_CAUTIONS = 20;

/** The skills seen from one directory at one moment. */
export class Catalog {
  /** The project's, the user's and the plugins', hidden ones included. */
  readonly installed: readonly SkillEntry[];
  /** The variables that hold some flow's secrets. */
  readonly secrets: readonly string[];
  readonly #byName: Map<string, SkillEntry>;
  /** The plugins' skills, by their names less the plugin's. */
  readonly #byBareName = new Map<string, Set<SkillEntry>>();
  readonly #pluginFolders: readonly string[];
  #bundled: SkillEntry[] | undefined;
  #listing: Listing | undefined;

  constructor(installed: readonly SkillEntry[], pluginFolders: readonly string[]) {
    this.#pluginFolders = pluginFolders;
    this.installed = installed;
    this.secrets = installed.flatMap(({ summary }) => summary.secrets);
    this.#byName = indexByName(installed);
    for (const [name, entry] of this.#byName) {
      const bare = withoutPlugin(name);
      if (entry.plugin) this.#byBareName.set(bare, (this.#byBareName.get(bare) ?? new Set<SkillEntry>()).add(entry));
    }
  }

  find(typed: string): SkillEntry | undefined {
    const name = typed.normalize();
    const [only, another] = this.#byBareName.get(name) ?? [];
    return (
      this.#byName.get(name) ??
      this.#bundledSkills().find((entry) => entry.name === name) ??
      (another ? undefined : only)
    );
  }

  /** The full names of the plugins' skills that have this one. */
  inPlugins(bare: string): string[] {
    return [...(this.#byBareName.get(bare.normalize()) ?? [])].map(({ name }) => name);
  }

  /** Every name and alias. */
  names(): string[] {
    return [...this.#byName.keys(), ...this.#byBareName.keys(), ...this.#bundledSkills().map(({ name }) => name)];
  }

  /** The skill that a `Skill` call names, or what to tell the model instead. */
  forModel(asked: string): SkillEntry | { problem: string } {
    const name = asked.trim().replace(/^\//, '');
    const entry = this.find(name) ?? this.find(withoutPlugin(name));
    const several = entry ? [] : this.inPlugins(name);
    if (several.length > 0) return { problem: `Several plugins have "${name}". Name one of: ${several.join(', ')}.` };
    if (!entry) return { problem: this.#unknown(name) };
    if (entry.summary.broken) return { problem: `The skill "${name}" is broken: ${entry.summary.broken}` };
    if (entry.summary.modelInvocable) return entry;
    return { problem: `The skill "${name}" has disable-model-invocation: only the user can start it, with /${name}.` };
  }

  listing(): Listing {
    if (!this.#listing) {
      const skills = this.#listed();
      const listing = listSkills(skills);
      const cautions = skills.flatMap(({ summary }) => summary.cautions).slice(0, MOST_CAUTIONS);
      this.#listing = { ...listing, warnings: [...listing.warnings, ...cautions] };
    }
    return this.#listing;
  }

  views(): SkillView[] {
    const all = [...this.installed, ...this.#bundledSkills()];
    const hiddenBy = new Map<SkillEntry | undefined, string[]>();
    for (const entry of all) {
      const first = this.find(entry.name);
      if (first === entry) continue;
      const hidden = hiddenBy.get(first) ?? [];
      hiddenBy.set(first, hidden);
      hidden.push(`hides ${entry.path}`);
    }
    const visible = all.filter((entry) => this.find(entry.name) === entry);
    return visible.sort(byScopeThenName).map((entry) => {
      const { name, path, scope, summary } = entry;
      const problems = [
        ...(summary.broken ? [summary.broken] : [...summary.cautions, ...summary.caveats]),
        ...(RESERVED_NAMES.includes(name) ? [`cannot be typed, as /${name} is Annal's own command`] : []),
        ...(hiddenBy.get(entry) ?? []),
      ];
      const others = [entry.plugin ? withoutPlugin(name) : null, aliasOf(entry)];
      const alias = others.find((other) => other !== null && other !== name && this.find(other) === entry);
      return { name, ...(alias && { alias }), description: summary.description, path, scope, problems };
    });
  }

  /** The real folders of all that can be used, by name. */
  folders(): Map<string, string> {
    const all = [...this.installed, ...this.#bundledSkills()];
    return new Map(
      all.flatMap((entry) => (entry.folder && this.find(entry.name) === entry ? [[entry.name, entry.folder]] : [])),
    );
  }

  /** Whether a path is in some skill's folder, or a trusted plugin's. */
  contains(realPath: string): boolean {
    const holds = (folder: string | null): boolean => folder !== null && `${realPath}/`.startsWith(`${folder}/`);
    const has = ({ folder }: SkillEntry): boolean => holds(folder);
    return this.installed.some(has) || this.#pluginFolders.some(holds) || this.#bundledSkills().some(has);
  }

  /** Most turns need none of them. */
  #bundledSkills(): SkillEntry[] {
    this.#bundled ??= bundledSkills();
    return this.#bundled;
  }

  #listed(): SkillEntry[] {
    return this.installed
      .filter((entry) => entry.summary.modelInvocable && this.#byName.get(entry.name) === entry)
      .sort(byScopeThenName);
  }

  #unknown(name: string): string {
    const lines = similarSkills(name, this.#listed()).map(
      (skill) => `- ${skill.name}: ${skill.summary.description.slice(0, 500).toWellFormed()}`,
    );
    const unknown = `There is no skill "${name}"`;
    return lines.length > 0 ? [`${unknown}. The nearest are:`, ...lines].join('\n') : `${unknown}, nor any like it.`;
  }
}

const catalogs = new SurveyCache<Catalog>();

/** The skills as they are on disk now. Where nothing has changed, that is the catalog of an earlier scan. */
export function scanSkills(where: Whereabouts, plugins: readonly Plugin[] = []): Promise<Catalog> {
  const roots = [...rootsOf(where), ...pluginRoots(plugins)];
  // An untrusted project's plugin could be a link to any folder.
  const readable = plugins.filter(({ trusted }) => trusted).map(({ root }) => root);
  return catalogs.of(
    [roots, readable, where.trusted],
    async (disk) => new Catalog(await inSlices(entriesIn(disk, roots, where.trusted)), readable),
  );
}

/** For what is no turn. Broken settings hide only the plugins that they enable. `warnings` gains what is said of plugins. */
export async function skillsFrom(
  home: string,
  cwd: string,
  env: Environment,
  { plugin_dirs, settings }: Pick<TurnOptions, 'plugin_dirs' | 'settings'> = {},
  warnings: string[] = [],
): Promise<Catalog> {
  const project = projectRoot(cwd);
  const where = { cwd, home, project, ...userFolders(env, cwd), trusted: isTrusted(home, project) };
  const read = await readSettings(where, () => false, settings).catch(
    (error: unknown) => void warnings.push(messageOf(error)),
  );
  const found = await scanPlugins(where, read?.pluginSettings ?? { enabled: [], marketplaces: [] }, plugin_dirs);
  warnings.push(...found.warnings);
  return scanSkills(where, found.plugins);
}

const SHOWN = 5;
const KEYWORDS = 16;
/** As much of a description as Agent Skills allows. */
const SEARCHED = 1024;

function likeness({ name, summary }: SkillEntry, query: string, keywords: readonly string[]): number {
  const description = summary.description.slice(0, SEARCHED).toLowerCase();
  const inName = keywords.filter((word) => name.toLowerCase().includes(word));
  const inDescription = keywords.filter((word) => description.includes(word));
  return (nearest(query, [name]) === undefined ? 0 : 4) + 2 * inName.length + inDescription.length;
}

/** The skills that a model may have meant by `query`, going by their names and descriptions. */
function similarSkills(query: string, skills: readonly SkillEntry[]): SkillEntry[] {
  const keywords = (query.toLowerCase().match(/[\p{L}\p{N}]{2,}/gu) ?? []).slice(0, KEYWORDS);
  return skills
    .map((skill) => ({ skill, score: likeness(skill, query, keywords) }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .slice(0, SHOWN)
    .map(({ skill }) => skill);
}
