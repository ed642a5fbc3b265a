// The files that a recorded run started from, for its case.
import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { basename, relative } from 'node:path';
import { refusal } from '../../shared/errors.ts';
import type { Event } from '../../shared/events/index.ts';
import type { Attachment } from '../../shared/events/turn.ts';
import { MB, RECORDED_CASE_BYTES } from '../../shared/limits.ts';
import type { RunView } from '../../shared/protocol/views.ts';
import { filesGiven } from '../../shared/runs.ts';
import { textOf } from '../../shared/wording.ts';
import { isInside } from './case.ts';
import { ofType, type Places } from './record-of.ts';

/** A longer text is a fixture, so that the case stays readable. */
const INLINE_BYTES = 8000;

export type Inputs = {
  texts: Record<string, string>;
  fixtures: Map<string, Buffer>;
  /** Each file from outside the project, and where the case has it. */
  moved: [string, string][];
  cautions: string[];
};

/** `shown` is what the log has of its text. */
type Sighting = { path: string; sha256?: string; shown?: string; isWritten?: boolean };

export const unframed = ({ parts }: Attachment): string => textOf(parts).replace(/^<.*>\n|<\/[\w-]+>$/g, '');

function sightingsIn(event: Event): Sighting[] {
  if (event.type === 'prompt.received')
    return event.data.attachments.flatMap((one) => (one.file ? { ...one.file, shown: unframed(one) } : []));
  if (event.type === 'params.resolved') return filesGiven(event.data.params);
  if (event.type === 'tool.finished' && event.data.file) {
    const { file, name, parts } = event.data;
    return [name === 'Read' ? { ...file, shown: textOf(parts) } : { ...file, isWritten: true }];
  }
  if (event.type !== 'tool.inspected' || event.data.access.kind !== 'shell') return [];
  const { parts = [], inputs = [], writes } = event.data.access;
  return [
    ...[...inputs, ...parts.flatMap(({ files = [] }) => files)].flatMap(({ path, use }) =>
      path && use === 'read' ? { path } : [],
    ),
    ...writes.flatMap(({ path }) => (path ? { path, isWritten: true } : [])),
  ];
}

const hashOf = (bytes: Buffer): string => createHash('sha256').update(bytes).digest('hex');

/** A file counts if the run met it before writing it. One that has changed since is taken from the log, if that has all of it. */
export function inputsOf(events: Event[], run: RunView, cwd: string, places: Places): Inputs {
  const inputs: Inputs = { texts: {}, fixtures: new Map(), moved: [], cautions: [] };
  const sightings = events.flatMap(sightingsIn);
  const attached = ofType(events, 'prompt.received').flatMap(({ data }) =>
    data.attachments.flatMap(({ file }) => file ?? []),
  );
  const given = [...attached, ...filesGiven(run.params)].map(({ path }) => path);
  const { CLAUDE_PROJECT_DIR: _, ...annals } = places;
  const isIn = (folder: string | undefined, path: string): boolean =>
    folder !== undefined && isInside(relative(folder, path));
  let room = RECORDED_CASE_BYTES;
  for (const path of new Set(sightings.map((one) => one.path))) {
    const own = sightings.filter((one) => one.path === path);
    if (own[0]?.isWritten || Object.values(annals).some((folder) => isIn(folder, path))) continue;
    if (!isIn(cwd, path) && !given.includes(path)) continue;
    const stats = existsSync(path) ? statSync(path) : undefined;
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
    const name = isIn(cwd, path) ? relative(cwd, path) : `uploads/${inputs.moved.length + 1}/${basename(path)}`;
    if (!isIn(cwd, path)) inputs.moved.push([path, `\${CLAUDE_PROJECT_DIR}/${name}`]);
    if (bytes.length <= INLINE_BYTES && isUtf8(bytes) && !bytes.includes(0)) inputs.texts[name] = bytes.toString();
    else inputs.fixtures.set(name, bytes);
  }
  return inputs;
}
