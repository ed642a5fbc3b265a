import { existsSync } from 'node:fs';
import { Readable } from 'node:stream';
import { failure, messageOf, refusal } from '../../../shared/errors.ts';
import { blobsOf, type Fact } from '../../../shared/events/index.ts';
import type { Results } from '../../../shared/protocol/methods.ts';
import { count, namedFiles } from '../../../shared/wording.ts';
import { type Caller, personOf } from '../../caller.ts';
import { forgetSecret } from '../../checkpoints/forget.ts';
import { historyOf } from '../../checkpoints/history.ts';
import { type EventStore, type Held, readEvents, type SessionRow } from '../../store/event-store.ts';
import { familyOf, rootOf, subagentsOf } from '../../store/lookup.ts';
import { decodeEvent } from '../../store/stored-event.ts';
import { discard } from '../delete.ts';
import { type Host, holdAll } from '../host.ts';
import { Progress } from '../sending.ts';
import { eventsIn } from '../tree.ts';
import { StoredLogCheck } from '../verify/stored-log.ts';
import { FileScrubber } from './scrub-files.ts';
import { scrubLog } from './scrub-log.ts';
import { Secret } from './secret.ts';

/** `owners` are the sessions whose folders it refers to: itself, and its ancestors, whose outputs outlive them. */
type Holdings = { owners: Set<string>; textBlobs: Set<string> };

/** An image is left alone: its bytes spell short words by chance, and a changed one would be refused by a model. */
function textBlobsOf(event: Fact): (string | undefined)[] {
  if (event.type === 'skill.loaded' || event.type === 'run.files_changed') return blobsOf(event);
  if (event.type === 'prompt.received') return event.data.attachments.map(({ spill }) => spill?.blob);
  return event.type === 'tool.finished' || event.type === 'hook.ended' ? [event.data.spill?.blob] : [];
}

async function holdingsOf(store: EventStore, family: readonly SessionRow[]): Promise<Holdings> {
  const holdings: Holdings = { owners: new Set(), textBlobs: new Set() };
  const types = [
    'session.created',
    'session.forked',
    'skill.loaded',
    'run.files_changed',
    'prompt.received',
    'tool.finished',
    'hook.ended',
  ];
  for (const { id } of family) {
    for await (const page of readEvents(store, id, 0, types)) {
      for (const stored of page) {
        holdings.owners.add(stored.origin);
        for (const blob of textBlobsOf(decodeEvent(stored))) if (blob) holdings.textBlobs.add(blob);
      }
    }
  }
  return holdings;
}

/** The text is searched for in hundreds of spellings, all of which are held in memory. */
const TEXT_BYTES = 32 * 1024;

/** A voucher for a payload that had been tampered with would make the change pass as a redaction. */
async function requireSound({ store }: Host, family: SessionRow[], total: number, caller: Caller): Promise<void> {
  const log = new StoredLogCheck(store, new Progress(caller, total), caller.env);
  for (const { id } of family) {
    if ((await log.check(id)).finish().ok) continue;
    const wayOut = `See "annal verify ${id}", or remove the whole session with "annal delete".`;
    throw failure(`Session ${id} does not verify, and a redaction would hide that. Nothing was changed.\n${wayOut}`);
  }
}

function warningsOf(leftIn: Set<string>, isShared: boolean): string[] {
  const types = [...leftIn].sort().join(', ');
  return [
    ...(types
      ? [`The text stays where it is part of the log's structure (a name, id or directory), in: ${types}.`]
      : []),
    ...(isShared ? ['Another session holds the text in the same skill file or data. Redact that one too.'] : []),
  ];
}

/** Checkpoints cannot be scrubbed, since the log names them by their hashes. Gives what the user is to be told. */
async function dropCheckpoints({ store, home }: Host, family: SessionRow[], owners: Set<string>, secret: Secret) {
  const { trees, isShared } = await forgetSecret(home, [...owners], (bytes) =>
    secret.isInPieces(Readable.from([bytes])),
  );
  const notices =
    trees.size > 0
      ? [
          `Dropped ${count(trees.size, 'checkpoint')} with the text. If a file of the project still has it, so will the next.`,
        ]
      : [];
  for (const { id } of trees.size > 0 ? family : []) {
    const { spans } = await historyOf(store, id);
    const lost = spans.filter(
      ({ before, after }) => before !== after && (trees.has(before ?? '') || trees.has(after ?? '')),
    );
    const turns = [...new Set(lost.map(({ turn }) => `#${turn}`))];
    if (turns.length > 0)
      notices.push(`In session ${id}, these turns can no longer be undone: ${namedFiles(turns, 20)}.`);
  }
  if (isShared)
    notices.push("Another session's checkpoints of the project hold the text too. Redact or delete that one.");
  return { dropped: trees.size, notices };
}

/** Once it has begun to write it runs to its end, whether or not the client stays. */
async function scrubFamily(
  host: Host,
  id: string,
  family: (SessionRow & Held)[],
  secret: Secret,
  caller: Caller,
): Promise<Results['redact']> {
  const { store, home } = host;
  const { owners, textBlobs } = await holdingsOf(store, family);
  const cache = host.blobsFor(id);
  const files = new FileScrubber(secret);
  for (const blob of textBlobs) await files.scrubBlob(store, cache, blob);
  const withFiles = new Set<string>();
  for (const owner of owners) if (await files.scrubFolders(home, owner)) withFiles.add(owner);

  const result: Results['redact'] = {
    sessions: [],
    events: 0,
    files: files.paths,
    maybe_spoiled: files.spoiled,
    maybe_missed: files.missed,
    checkpoints: 0,
  };
  const leftIn = new Set<string>();
  for (const session of family) {
    const log = await scrubLog({ store, secret, files, by: personOf(caller) }, session, withFiles.has(session.id));
    for (const type of log.leftIn) leftIn.add(type);
    if (log.events > 0 || withFiles.has(session.id)) result.sessions.push(session.id);
    result.events += log.events;
  }

  // A model may have been told the path of a blob's cached copy, and is now told the new one.
  for (const [before, after] of files.blobs) if (existsSync(cache.pathOf(before))) await cache.restore(after);
  await discard(host, id, caller);
  const isShared = (await Promise.all([...files.blobs.keys()].map((blob) => store.hasBlob(blob)))).includes(true);
  const checkpoints = await dropCheckpoints(host, family, owners, secret).catch((error: unknown) => {
    throw failure(`The log was scrubbed, but not the checkpoints: ${messageOf(error)}\nFix that, and redact again.`);
  });
  result.checkpoints = checkpoints.dropped;
  for (const text of [...warningsOf(leftIn, isShared), ...checkpoints.notices])
    await caller.send({ kind: 'notice', text });
  const [problem] = files.problems;
  if (problem) throw failure(`The log was scrubbed, but not every file: ${problem}.\nFix that, and redact again.`);
  return result;
}

export async function redact(
  host: Host,
  session: SessionRow,
  text: string,
  caller: Caller,
): Promise<Results['redact']> {
  if (text.trim() === '') throw refusal('There is no text to redact. Give it on standard input.');
  if (Buffer.byteLength(text) > TEXT_BYTES) throw refusal('The text to redact is over 32 kB. Redact it in parts.');
  const secret = new Secret(text.toWellFormed());
  const roots = await familyOf(host.store, await rootOf(host.store, session));
  const rows = [...roots, ...(await subagentsOf(host.store, roots))];
  // Reading a session closes the turn of a daemon that has died, which brings its half-streamed reply into the log.
  for (const { id, state } of rows) if (state === 'running') await host.sessions.recover(id);
  return holdAll(host, roots, async (held) =>
    // Only now can no more subagents begin.
    holdAll(host, await subagentsOf(host.store, roots), async (below) => {
      await requireSound(host, roots, eventsIn(rows), caller);
      // A parent records the heads that its subagents have afterwards, so they go first.
      return scrubFamily(host, session.id, [...below.reverse(), ...held], secret, caller);
    }),
  );
}
