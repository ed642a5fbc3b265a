import { nearest } from '../../shared/nearest.ts';
import type { Environment } from '../../shared/protocol/frames.ts';
import type { SkillView } from '../../shared/protocol/views.ts';
import { userFolders } from '../caller.ts';
import { inSlices } from '../files/pace.ts';
import { isTrusted, projectRoot } from '../project/root.ts';
import { bundledSkills, entriesIn, rootsOf, type SkillEntry, type Whereabouts } from './discover.ts';
import { type Listing, listSkills } from './listing.ts';
import { Survey } from './survey.ts';

export type { SkillEntry };

/** Slash commands that are the daemon's own, whatever is installed. */
export const RESERVED_NAMES = ['compact', 'cancel', 'restart'];

const SCOPE_ORDER = { project: 0, user: 1, plugin: 2, bundled: 3 };

const byScopeThenName = (a: SkillEntry, b: SkillEntry): number =>
  SCOPE_ORDER[a.scope] - SCOPE_ORDER[b.scope] || (a.name < b.name ? -1 : 1);

/** Folder names come before aliases, but nothing untrusted comes before anything trusted. */
function indexByName(entries: readonly SkillEntry[]): Map<string, SkillEntry> {
  const index = new Map<string, SkillEntry>();
  for (const trusted of [true, false]) {
    const tier = entries.filter((entry) => entry.trusted === trusted);
    for (const entry of tier) if (!index.has(entry.name)) index.set(entry.name, entry);
    for (const entry of tier) {
      const { alias } = entry.summary;
      if (alias !== null && !index.has(alias)) index.set(alias, entry);
    }
  }
  return index;
}

const MOST_CAUTIONS = 20;

/** The skills seen from one directory at one moment. */
export class Catalog {
  /** The project's and the user's, hidden ones included. */
  readonly installed: readonly SkillEntry[];
  /** The variables that hold some flow's secrets. */
  readonly secrets: readonly string[];
  readonly #byName: Map<string, SkillEntry>;
  #bundled: SkillEntry[] | undefined;
  #listing: Listing | undefined;

  constructor(installed: readonly SkillEntry[]) {
    this.installed = installed;
    this.secrets = installed.flatMap(({ summary }) => summary.secrets);
    this.#byName = indexByName(installed);
  }

  find(typed: string): SkillEntry | undefined {
    const name = typed.normalize();
    return this.#byName.get(name) ?? this.#bundledSkills().find((entry) => entry.name === name);
  }

  /** Every name and alias. */
  names(): string[] {
    return [...this.#byName.keys(), ...this.#bundledSkills().map(({ name }) => name)];
  }

  /** The skill that a `Skill` call names, or what to tell the model instead. */
  forModel(asked: string): SkillEntry | { problem: string } {
    const name = asked.trim().replace(/^\//, '');
    const entry = this.find(name) ?? this.find(name.slice(name.indexOf(':') + 1));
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
      const { alias, description } = summary;
      const hasAlias = alias !== null && alias !== name && this.find(alias) === entry;
      return { name, ...(hasAlias && { alias }), description, path, scope, problems };
    });
  }

  /** Whether a path is in some skill's folder. */
  contains(realPath: string): boolean {
    const holds = ({ folder }: SkillEntry): boolean => folder !== null && `${realPath}/`.startsWith(`${folder}/`);
    return this.installed.some(holds) || this.#bundledSkills().some(holds);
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

const MOST_SCANS = 8;

/** By the folders that were searched, the latest last. */
const scans = new Map<string, { disk: Survey; catalog: Catalog }>();

/** The skills as they are on disk now. Where nothing has changed, that is the catalog of an earlier scan. */
export async function scanSkills(where: Whereabouts): Promise<Catalog> {
  const roots = rootsOf(where);
  const key = JSON.stringify([roots, where.trusted]);
  let scan = scans.get(key);
  if (!scan || !(await inSlices(scan.disk.stillHolds()))) {
    const disk = new Survey();
    scan = { disk, catalog: new Catalog(await inSlices(entriesIn(disk, roots, where.trusted))) };
  }
  scans.delete(key);
  scans.set(key, scan);
  for (const old of [...scans.keys()].slice(0, -MOST_SCANS)) scans.delete(old);
  return scan.catalog;
}

export function skillsFrom(home: string, cwd: string, env: Environment): Promise<Catalog> {
  return scanSkills({ cwd, home, ...userFolders(env, cwd), trusted: isTrusted(home, projectRoot(cwd)) });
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
