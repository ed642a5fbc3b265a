// A run's skill as the log has it, and the files of its folder.
import { posix } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { failure, refusal } from '../../shared/errors.ts';
import type { KeptFile, Skill } from '../../shared/events/skill.ts';
import { nearest } from '../../shared/nearest.ts';
import type { Results } from '../../shared/protocol/methods.ts';
import { folderOf } from '../core/expansion/values.ts';
import { sha256 } from '../files/hash.ts';
import { type EventStore, type RunRow, readEvents } from '../store/event-store.ts';
import { decodeEvent } from '../store/stored-event.ts';

/** `skill` is as it began to execute, and `later` are the files that were stored as they changed after that. */
export async function recordedSkill(
  store: EventStore,
  { session, view }: RunRow,
): Promise<{ skill: Skill; later: KeptFile[] }> {
  let loaded: Skill | undefined;
  let skill: Skill | undefined;
  const later: KeptFile[] = [];
  const types = ['skill.loaded', 'run.started', 'run.revised', 'run.files_changed'];
  for await (const page of readEvents(store, session, 0, types)) {
    for (const { type, data } of page.map(decodeEvent)) {
      if (type === 'skill.loaded' && data.name === view.skill) loaded = data;
      if ((type === 'run.started' || type === 'run.revised') && data.run === view.id) skill = loaded;
      if (type === 'run.files_changed' && data.run === view.id) later.push(...(data.kept ?? []));
    }
  }
  if (!skill) throw failure(`the log holds no skill for run ${view.id}. Run "annal verify" to see what was changed.`);
  return { skill, later };
}

async function read(store: EventStore, blob: string): Promise<string> {
  const bytes = await buffer(store.readBlob(blob));
  if (sha256(bytes) !== blob) throw failure('The log no longer gives the skill that ran. Run "annal verify".');
  return bytes.toString('base64');
}

/** Its SKILL.md, or another `file` of its folder as the run last had it. */
export async function runSource(
  store: EventStore,
  run: RunRow,
  file: string | undefined,
  notify: (text: string) => Promise<void>,
): Promise<Results['run.source']> {
  const { view } = run;
  const name =
    file && posix.normalize(file.startsWith(`${folderOf(view)}/`) ? posix.relative(folderOf(view), file) : file);
  if (name === undefined || name === posix.basename(view.path))
    return { base64: await read(store, run.blob), redacted: run.blob !== view.skill_sha256 };

  const { skill, later } = await recordedSkill(store, run);
  const versions = [...(skill.kept ?? []), ...later].filter(({ path }) => path === name);
  const [first, last] = [skill, view].map(({ files }) => files.find(({ path }) => path === name)?.sha256);
  const kept = versions.at(-1);
  if (!kept && (last ?? first))
    throw refusal(
      `the log has only the hash of ${name}, ${last ?? first}. The run is from before files were kept, or this one is too large, looks like a credential, is denied by a rule, or lies behind a link.`,
    );
  if (!kept) {
    const meant = nearest(
      name,
      view.files.map(({ path }) => path),
    );
    throw refusal(
      `the run of /${view.skill} has no file ${name} on record. ${meant ? `Did you mean ${meant}?` : `"annal run ${view.id} --json" lists its files.`}`,
    );
  }
  if (first !== last || versions.length > 1)
    await notify(`${name} changed during the run. This is the last version that was stored.`);
  return { base64: await read(store, kept.blob), redacted: first === last && kept.blob !== last };
}
