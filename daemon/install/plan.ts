// Works out what an add, update or remove would change. Nothing here writes to the target.
import { isUtf8 } from 'node:buffer';
import { dirname, join } from 'node:path';
import { AnnalError, refusal } from '../../shared/errors.ts';
import type { ParamsOf } from '../../shared/protocol/methods.ts';
import type { SkillChange } from '../../shared/protocol/views.ts';
import { count } from '../../shared/wording.ts';
import { userHome } from '../caller.ts';
import { pacer } from '../files/pace.ts';
import { RESERVED_NAMES, skillsFrom } from '../skills/catalog.ts';
import { unifiedDiff } from '../tools/diff.ts';
import { type Grant, grantsOf } from './grants.ts';
import {
  folderName,
  folderOf,
  type Installed,
  type Lock,
  type LockEntry,
  type Locked,
  lockedIn,
  readInstalled,
  readLock,
  type Target,
  targetOf,
} from './lock.ts';
import { pluginsIn, takePlugin } from './marketplace.ts';
import {
  type FoundSkill,
  type Installer,
  noSuch,
  type Offer,
  skillNamed,
  skillsIn,
  takeSkills,
  withTree,
} from './offers.ts';
import { checkedFolder, describeOrigin, originOf, parseSource, type Source, sourceOf } from './source.ts';
import { type File, hashOf, isUnder, type Tree } from './tree.ts';

export type Change = {
  view: SkillChange;
  key: string;
  /** What takes the place of the folder and the lock's entry; nothing, for a removal. */
  next?: { files: File[]; entry: LockEntry };
  /** The folder's hash when it was shown, as `Installed` has it. */
  seen: string | null | undefined;
  isEdited: boolean;
};

/** `problems` name what was asked for and is left as it is. */
export type Plan = { target: Target; lock: Lock; changes: Change[]; notes: string[]; problems: string[] };

async function emptyPlan(installer: Installer, user: boolean | undefined): Promise<Plan> {
  const target = targetOf(installer, user);
  return { target, lock: await readLock(target), changes: [], notes: [], problems: [] };
}

async function diffOf(before: readonly File[], after: readonly File[]): Promise<string> {
  const [old, next] = [before, after].map((files) => new Map(files.map((file) => [file.path, file])));
  const pause = pacer();
  let diff = '';
  for (const path of new Set([...before, ...after].map(({ path }) => path).sort())) {
    const [a, b] = [old?.get(path), next?.get(path)];
    const [from, to] = [a?.bytes ?? Buffer.alloc(0), b?.bytes ?? Buffer.alloc(0)];
    const name = JSON.stringify(path).slice(1, -1);
    if (!a || !b) diff += `${name} is ${b ? 'new' : 'removed'}\n`;
    if (b && b.executable !== (a?.executable ?? false))
      diff += `${name} is ${b.executable ? 'now' : 'no longer'} executable\n`;
    if (!b || from.equals(to)) continue;
    const isText = [from, to].every((bytes) => isUtf8(bytes) && !bytes.includes(0));
    diff += isText
      ? await unifiedDiff(name, from.toString(), to.toString())
      : `${name} is not UTF-8 text, and differs\n`;
    await pause();
  }
  return diff;
}

const EDITED = 'It differs from its lock, so it has been edited here. A copy of it as it is will be kept.';

const isEdited = (installed: Installed | undefined, locked: Locked | undefined): boolean =>
  installed !== undefined && locked !== undefined && installed.hash !== locked.entry.computedHash;

async function rivalsOf({ kind, name }: Offer, path: string, { home, cwd, env }: Installer): Promise<string[]> {
  if (kind === 'plugin') return [];
  if (RESERVED_NAMES.includes(name)) return [`It cannot be typed, as /${name} is Annal's own command.`];
  const others = (await skillsFrom(home, cwd, env)).installed.filter(
    (other) => other.name === name && other.folder !== path,
  );
  return others.map((other) => `${other.path} has the same name. annal skills says which hides the other.`);
}

async function addChange(plan: Plan, offer: Offer, source: Source, installer: Installer): Promise<void> {
  const { kind, name, files, skillPath, pluginPath, commit } = offer;
  const { target } = plan;
  const path = folderOf(target, offer);
  const locked = lockedIn(plan.lock).find((other) => other.kind === kind && other.name === name);
  const installed = await readInstalled(path, installer.signal);
  const origin = originOf(source, dirname(target.lock));
  const entry = {
    ...locked?.entry,
    sourceUrl: undefined,
    ref: undefined,
    ...origin,
    skillPath,
    pluginPath,
    computedHash: hashOf(files),
    commit,
  };
  if (source.type === 'local' && skillPath && isUnder(path, join(source.shown, dirname(skillPath))))
    throw refusal(`${name} would be installed within its own source. Run this in another project, or add --user.`);
  if (installed && !locked && installed.hash !== entry.computedHash)
    throw refusal(`${path} is there already, and is not in the lock. Move it away, or choose others with --skill.`);

  const diff = installed ? await diffOf(installed.files, files) : '';
  const [from, earlier] = [describeOrigin(origin), locked && describeOrigin(locked.entry)];
  const isPinned =
    locked?.entry.computedHash === entry.computedHash && earlier === from && (!commit || locked.entry.commit);
  if (isPinned && installed?.hash === entry.computedHash && diff === '')
    return void plan.notes.push(`${name} is up to date.`);

  const had = installed ? await grantsOf({ kind, name, files: installed.files }, installer) : [];
  const idOf = (grant: Grant): string => JSON.stringify(grant);
  const known = new Set(had.map(idOf));
  const grants = (await grantsOf(offer, installer)).map((grant) => ({ ...grant, is_new: !known.has(idOf(grant)) }));
  const edited = isEdited(installed, locked) && installed?.hash !== entry.computedHash;
  const notes = [
    ...offer.notes,
    ...(earlier && earlier !== from ? [`It takes the place of the one from ${earlier}.`] : []),
    ...(edited ? [EDITED] : []),
    ...(await rivalsOf(offer, path, installer)),
  ];
  const action = installed ? 'update' : 'add';
  const view = {
    action,
    kind,
    name,
    path,
    source: from,
    commit: commit ?? null,
    files: files.length,
    grants,
    notes,
    diff,
  } as const;
  plan.changes.push({
    view,
    key: locked?.key ?? offer.key,
    next: { files, entry },
    seen: installed?.hash,
    isEdited: edited,
  });
}

/** With no name, all that can be loaded, and the first of each name. */
async function everySkill(tree: Tree, source: Source, { notes }: Plan): Promise<FoundSkill[]> {
  const chosen = new Map<string, FoundSkill>();
  for (const skill of (await skillsIn(tree, source)).filter(({ inner }) => !inner)) {
    const first = chosen.get(folderName(skill.name));
    if (skill.broken) notes.push(`A broken skill is left out. ${skill.broken}`);
    else if (first) notes.push(`${skill.path} is left out, since ${first.path} has the same name.`);
    else chosen.set(folderName(skill.name), skill);
  }
  const plugins = await pluginsIn(tree, source).catch(() => []);
  const names = plugins.slice(0, 100).map(({ name }) => name);
  if (plugins.length > 0)
    notes.push(
      `It has ${count(plugins.length, 'plugin')}. To install one whole, with its commands, agents, hooks and servers, add --plugin and its name: ${names.join(', ')}`,
    );
  if (chosen.size > 0) return [...chosen.values()];
  const where = [source.shown, source.within].filter(Boolean).join('/');
  throw refusal(
    [`${where} has no skill to install. A skill is a folder with a SKILL.md, which is no link.`, ...notes].join('\n'),
  );
}

export async function planAdd(request: ParamsOf<'skills.add'>, installer: Installer): Promise<Plan> {
  const plan = await emptyPlan(installer, request.user);
  const source = parseSource(request.source, installer.cwd, userHome(installer.env));
  const { skills = [], plugins = [] } = request;
  const names = source.skill ? [source.skill, ...skills] : skills;
  const offers = await withTree(source, installer, async (tree) => {
    const found = names.length > 0 ? await skillsIn(tree, source) : [];
    const named = new Set(names.map((name) => skillNamed(name, found, source)));
    const offers = await takeSkills(
      tree,
      named.size + plugins.length > 0 ? [...named] : await everySkill(tree, source, plan),
    );
    for (const name of plugins) offers.push(await takePlugin(tree, source, name, installer));
    return offers;
  });
  for (const offer of new Map(offers.map((offer) => [`${offer.kind} ${offer.name}`, offer])).values())
    await addChange(plan, offer, source, installer);
  return plan;
}

/** A name stands for the skill and the plugin that have it, and `plugin:NAME` for the plugin alone. */
function lockedAs(names: readonly string[], { lock, target }: Plan): Locked[] {
  const all = lockedIn(lock);
  const named = names.flatMap((name) => {
    const found = all.filter((locked) => locked.key === name || locked.name === name);
    if (found.length > 0) return found;
    const { message } = noSuch(
      'skill or plugin',
      name,
      target.lock,
      all.map(({ name }) => name),
    );
    throw refusal(
      target.scope === 'user' ? message : `${message}\nFor one that was installed with --user, add --user.`,
    );
  });
  return [...new Set(named)];
}

/** A skill is looked for where it was, and then by its name. It keeps the name that it was installed under. */
async function offerFor(
  { kind, name, entry }: Locked,
  tree: Tree,
  source: Source,
  skills: FoundSkill[],
  installer: Installer,
): Promise<Offer[]> {
  if (kind === 'plugin')
    return [await takePlugin(tree, { ...source, within: checkedFolder(entry.pluginPath ?? '') }, name, installer)];
  const skill = skills.find(({ path }) => path === entry.skillPath) ?? skillNamed(name, skills, source);
  return takeSkills(tree, [{ ...skill, name }]);
}

export async function planUpdate({ names = [], user }: ParamsOf<'skills.update'>, installer: Installer): Promise<Plan> {
  const plan = await emptyPlan(installer, user);
  const wanted = names.length > 0 ? lockedAs(names, plan) : lockedIn(plan.lock);
  if (wanted.length === 0)
    plan.notes.push(`${plan.target.lock} names nothing to update.${user ? '' : ' For your own skills, add --user.'}`);
  // One source that fails must not hold up the others.
  const report = (group: Locked[]) => (error: unknown) => {
    if (!(error instanceof AnnalError)) throw error;
    plan.problems.push(`${group.map(({ name }) => name).join(', ')}: ${error.message}`);
  };

  async function updateFrom(origin: LockEntry, group: Locked[]): Promise<void> {
    const source = sourceOf(origin, dirname(plan.target.lock));
    await withTree(source, installer, async (tree) => {
      const skills = group.some(({ kind }) => kind === 'skill') ? await skillsIn(tree, source) : [];
      for (const locked of group) await updateOne(locked, tree, source, skills).catch(report([locked]));
    });
  }

  async function updateOne(locked: Locked, tree: Tree, source: Source, skills: FoundSkill[]): Promise<void> {
    for (const offer of await offerFor(locked, tree, source, skills, installer)) {
      const installed = await readInstalled(folderOf(plan.target, locked), installer.signal);
      if (names.length === 0 && isEdited(installed, locked) && hashOf(offer.files) === locked.entry.computedHash)
        plan.notes.push(
          `${locked.name} has been edited here, and its source has nothing new. Name it to undo the edits.`,
        );
      else await addChange(plan, offer, source, installer);
    }
  }

  const originId = ({ entry }: Locked): string =>
    JSON.stringify([entry.sourceType, entry.sourceUrl ?? entry.source, entry.ref]);
  for (const [id, { entry }] of new Map(wanted.map((locked) => [originId(locked), locked]))) {
    const group = wanted.filter((locked) => originId(locked) === id);
    await updateFrom(entry, group).catch(report(group));
  }
  return plan;
}

export async function planRemove({ names, user }: ParamsOf<'skills.remove'>, installer: Installer): Promise<Plan> {
  const plan = await emptyPlan(installer, user);
  for (const locked of lockedAs(names, plan)) {
    const { key, kind, name, entry } = locked;
    const path = folderOf(plan.target, locked);
    const installed = await readInstalled(path, installer.signal);
    const edited = isEdited(installed, locked);
    const facts = { source: describeOrigin(entry), commit: entry.commit ?? null, files: installed?.files.length ?? 0 };
    const view: SkillChange = {
      action: 'remove',
      kind,
      name,
      path,
      ...facts,
      grants: [],
      notes: edited ? [EDITED] : [],
      diff: '',
    };
    plan.changes.push({ view, key, seen: installed?.hash, isEdited: edited });
  }
  return plan;
}
