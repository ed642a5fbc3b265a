import { dirname } from 'node:path';
import { AnnalError, refusal } from '../../shared/errors.ts';
import type { ParamsOf } from '../../shared/protocol/methods.ts';
import type { SkillChange } from '../../shared/protocol/views.ts';
import { folderOf, type LockEntry, type Locked, lockedIn, readInstalled } from './lock.ts';
import { takePlugin } from './marketplace.ts';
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
import { addChange, EDITED, emptyPlan, isEdited, type Plan } from './plan.ts';
import { checkedFolder, describeOrigin, type Source, sourceOf } from './source.ts';
import { hashOf, type Tree } from './tree.ts';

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
