// The files that a recorded run started from, for its case.
import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { refusal } from '../../shared/errors.ts';
import type { Event } from '../../shared/events/index.ts';
import type { Attachment } from '../../shared/events/turn.ts';
import { MB, RECORDED_CASE_BYTES } from '../../shared/limits.ts';
import type { RunView } from '../../shared/protocol/views.ts';
import { filesGiven } from '../../shared/runs.ts';
import { textOf } from '../../shared/wording.ts';
import { isInside } from './case.ts';
import { ofType, placesIn, setupIn } from './log.ts';

/** A longer text is a fixture, so that the case stays readable. */
const INLINE_BYTES = 8000;

type Inputs = {
  texts: Record<string, string>;
  fixtures: Map<string, { bytes: Buffer; mode: number | undefined }>;
  /** Each file from outside the project, and where the case has it. */
  moved: [string, string][];
  cautions: string[];
};

/** `shown` is what the log has of its text. */
type Sighting = { path: string; sha256?: string; shown?: string; isWritten?: boolean };

export const unframed = ({ parts }: Attachment): string => textOf(parts).replace(/^<.*>\n|<\/[\w-]+>$/g, '');

/** The program of a command, or the script that it gives to an interpreter. */
const SCRIPT = /^(?:(?:(?:ba|z)?sh|node|python[\d.]*|ruby|perl) +|(?=\.\/))([\w./-]+)(?: |$)/;

function sightingsIn(event: Event, cwd: string): Sighting[] {
  if (event.type === 'prompt.received')
    return event.data.attachments.flatMap((one) => (one.file ? { ...one.file, shown: unframed(one) } : []));
  if (event.type === 'params.resolved') return filesGiven(event.data.params);
  if (event.type === 'tool.finished' && event.data.file) {
    const { file, name, parts } = event.data;
    return [name === 'Read' ? { ...file, shown: textOf(parts) } : { ...file, isWritten: true }];
  }
  if (event.type !== 'tool.inspected' || event.data.access.kind !== 'shell') return [];
  const { commands, parts = [], inputs = [], writes } = event.data.access;
  return [
    ...commands.flatMap((command) => SCRIPT.exec(command)?.[1] ?? []).map((path) => ({ path: resolve(cwd, path) })),
    ...[...inputs, ...parts.flatMap(({ files = [] }) => files)].flatMap(({ path, use }) =>
      path && use === 'read' ? { path } : [],
    ),
    ...writes.flatMap(({ path }) => (path ? { path, isWritten: true } : [])),
  ];
}

const pathsFrom = (folder: string): string[] => [
  folder,
  ...readdirSync(folder, { withFileTypes: true })
    .filter(({ name }) => !name.startsWith('.') && name !== 'node_modules')
    .flatMap((entry) =>
      entry.isDirectory() ? pathsFrom(join(folder, entry.name)) : entry.isFile() ? join(folder, entry.name) : [],
    ),
];

/** Each folder that was mentioned or given as a value, and the files of one that lies below `cwd`. */
function foldersIn(events: Event[], run: RunView, cwd: string): Sighting[] {
  const mentioned = ofType(events, 'prompt.received').flatMap(({ data }) =>
    data.attachments.map(({ folder }) => folder),
  );
  return [...mentioned, ...Object.values(run.params).map(({ value }) => value)].flat().flatMap((path) => {
    if (typeof path !== 'string' || !isAbsolute(path) || !existsSync(path) || !statSync(path).isDirectory()) return [];
    return (path.startsWith(`${cwd}/`) ? pathsFrom(path) : [path]).map((one) => ({ path: one }));
  });
}

const hashOf = (bytes: Buffer): string => createHash('sha256').update(bytes).digest('hex');

/** A file counts if the run met it before writing it. One that has changed since is taken from the log, if that has all of it. */
export function inputsOf(events: Event[], run: RunView, whole: Event[]): Inputs {
  const { cwd = '', folders } = setupIn(whole);
  const inputs: Inputs = { texts: {}, fixtures: new Map(), moved: [], cautions: [] };
  const sightings = [...events.flatMap((event) => sightingsIn(event, cwd)), ...foldersIn(events, run, cwd)];
  const attached = ofType(events, 'prompt.received').flatMap(({ data }) =>
    data.attachments.flatMap(({ file }) => file ?? []),
  );
  const given = [...attached, ...filesGiven(run.params)].map(({ path }) => path);
  const { CLAUDE_PROJECT_DIR: _, ...places } = placesIn(whole, run.skill);
  // A part of another skill among the files would hide the whole of it.
  const skills = ofType(events, 'run.started').flatMap(({ data }) =>
    basename(data.path) === 'SKILL.md' ? dirname(data.path) : [],
  );
  const provided = [...Object.values(places), ...skills, folders?.outputs, folders?.blobs];
  const added = ofType(events, 'prompt.received').flatMap(({ data }) => data.options.add_dirs ?? []);
  const asked = JSON.stringify(
    ofType(events, 'question.asked').map(({ data }) => data.kind === 'permission' && data.tool),
  );
  const isIn = (folder: string | undefined, path: string): boolean =>
    folder !== undefined && isInside(relative(folder, path));
  let uploads = 0;
  let room = RECORDED_CASE_BYTES;
  const byPath = new Map<string, Sighting[]>();
  for (const one of sightings) byPath.set(one.path, [...(byPath.get(one.path) ?? []), one]);
  for (const [path, own] of byPath) {
    if (provided.some((folder) => isIn(folder, path))) continue;
    const isOutside = !isIn(cwd, path);
    // Moved into the project, a file that was asked about would no longer be.
    const isLost = given.includes(path)
      ? asked.includes(path)
      : [folders?.project, folders?.home, ...added].some((folder) => isIn(folder, path));
    if (isOutside && isLost)
      throw refusal(
        `the run used ${path}, and a case has nothing outside its own folder. Record one that stays within ${cwd}.`,
      );
    if (own[0]?.isWritten || (isOutside && !given.includes(path))) continue;
    const stats = existsSync(path) ? statSync(path) : undefined;
    if (stats?.isDirectory() && readdirSync(path).length === 0) inputs.texts[join(relative(cwd, path), '.keep')] = '';
    room -= stats?.isFile() ? stats.size : 0;
    if (room < 0)
      throw refusal(
        `with ${path}, the run's files pass the limit of ${RECORDED_CASE_BYTES / MB} MB. Record a smaller run.`,
      );
    const now = stats?.isFile() ? readFileSync(path) : undefined;
    const sha256 = own.find((one) => one.sha256 && !one.isWritten)?.sha256;
    // An attachment's frame may have added a line break.
    const logged = own.flatMap(({ shown }) => (shown === undefined ? [] : [shown, shown.slice(0, -1)]));
    const then = [now ?? [], ...logged.map((text) => Buffer.from(text))]
      .flat()
      .find((bytes) => hashOf(bytes) === sha256);
    const bytes = then ?? now;
    if (!bytes && sha256)
      throw refusal(`${path} is gone, and the log does not hold all of it. Put it back, and record again.`);
    if (!bytes) continue;
    if (!then && sha256) inputs.cautions.push(`${path} has changed since the run. The case has it as it is now.`);
    const name = isOutside ? `uploads/${++uploads}/${basename(path)}` : relative(cwd, path);
    if (isOutside) inputs.moved.push([path, `\${CLAUDE_PROJECT_DIR}/${name}`], [relative(cwd, path), name]);
    const mode = stats && stats.mode & 0o100 ? 0o777 : undefined;
    if (!mode && bytes.length <= INLINE_BYTES && isUtf8(bytes) && !bytes.includes(0))
      inputs.texts[name] = bytes.toString();
    else inputs.fixtures.set(name, { bytes, mode });
  }
  return inputs;
}
