// What an add, update or remove would change. Nothing here writes to the target.
import { isUtf8 } from 'node:buffer';
import { dirname, join } from 'node:path';
import { refusal } from '../../shared/errors.ts';
import type { SkillChange } from '../../shared/protocol/views.ts';
import { pacer } from '../files/pace.ts';
import { RESERVED_NAMES, skillsFrom } from '../skills/catalog.ts';
import { unifiedDiff } from '../tools/change/diff.ts';
import { type Grant, inspect } from './inspect.ts';
import {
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
import type { Installer, Offer } from './offers.ts';
import { describeOrigin, originOf, type Source } from './source.ts';
import { type File, hashOf, isUnder } from './tree.ts';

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
export type Plan = {
  target: Target;
  lock: Lock;
  changes: Change[];
  current: string[];
  notes: string[];
  problems: string[];
};

export async function emptyPlan(installer: Installer, user: boolean | undefined): Promise<Plan> {
  const target = targetOf(installer, user);
  return { target, lock: await readLock(target), changes: [], current: [], notes: [], problems: [] };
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

export const EDITED = 'It differs from its lock, so it has been edited here. A copy of it as it is will be kept.';

const moved = ({ entry: { commit } }: Locked): string =>
  `It is not what the lock pins.${commit ? ` For that, add its source with #${commit}` : ''}`;

export const isEdited = (installed: Installed | undefined, locked: Locked | undefined): boolean =>
  installed !== undefined && locked !== undefined && installed.hash !== locked.entry.computedHash;

async function rivalsOf({ kind, name }: Offer, path: string, { home, cwd, env }: Installer): Promise<string[]> {
  if (kind === 'plugin') return [];
  if (RESERVED_NAMES.includes(name)) return [`It cannot be typed, as /${name} is Annal's own command.`];
  const others = (await skillsFrom(home, cwd, env)).installed.filter(
    (other) => other.name === name && other.folder !== path,
  );
  return others.map((other) => `${other.path} has the same name. annal skills says which hides the other.`);
}

export async function addChange(plan: Plan, offer: Offer, source: Source, installer: Installer): Promise<void> {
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
  if (source.type === 'local' && !commit && isUnder(path, join(source.shown, offer.folder)))
    throw refusal(`${name} would be installed within its own source. Run this in another project, or add --user.`);
  if (installed && !locked && installed.hash !== entry.computedHash)
    throw refusal(`${path} is there already, and is not in the lock. Move it away, or choose others with --skill.`);

  const diff = installed ? await diffOf(installed.files, files) : '';
  const [from, earlier] = [describeOrigin(origin), locked && describeOrigin(locked.entry)];
  const isPinned =
    locked?.entry.computedHash === entry.computedHash && earlier === from && (!commit || locked.entry.commit);
  if (isPinned && installed?.hash === entry.computedHash && diff === '') return void plan.current.push(name);

  const had = installed ? (await inspect({ kind, name, files: installed.files }, installer)).grants : [];
  const idOf = (grant: Grant): string => JSON.stringify(grant);
  const known = new Set(had.map(idOf));
  const found = await inspect(offer, installer);
  if (found.broken) throw refusal(`the ${kind} ${name} is broken: ${found.broken}`);
  const grants = found.grants.map((grant) => ({ ...grant, is_new: !known.has(idOf(grant)) }));
  const edited = isEdited(installed, locked) && installed?.hash !== entry.computedHash;
  const notes = [
    ...found.notes,
    ...offer.notes,
    ...(earlier && earlier !== from ? [`It takes the place of the one from ${earlier}.`] : []),
    ...(edited ? [EDITED] : []),
    ...(installed?.hash === entry.computedHash && !diff ? ['Its files stay the same. Only the lock changes.'] : []),
    ...(!installed && locked && locked.entry.computedHash !== entry.computedHash ? [moved(locked)] : []),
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
