import { blobsOf, EVENTS, type Event, isEventType } from '../../../shared/events/index.ts';
import type { Environment } from '../../../shared/protocol/frames.ts';
import type { Verification } from '../../../shared/protocol/views.ts';
import { hashPieces } from '../../files/hash.ts';
import { type StoredEvent, tryDecode } from '../../store/stored-event.ts';
import { type ExportFile, type ExportPass, LineFault } from '../export/export-file.ts';
import type { ChainCheck } from './chain-check.ts';
import type { Anchor, Sealed } from './ties.ts';
import { checkTree, type TreeCheck } from './tree-check.ts';

export type CheckedExport = {
  verification: Verification;
  blobs: string[];
  /** The subagents that it names, and has no event of. */
  absent: string[];
  /** Why its session would be in no list, and could not be gone on with. */
  unlisted: string | null;
  /** It covers the events as they were read, so that a later pass can tell that it read the same. */
  fingerprint: string;
};

/** Each blob, with the event that needed it first. */
type Needs = Map<string, { chain: ChainCheck; seq: number }>;

function unreadable({ type, version }: StoredEvent): string {
  if (isEventType(type) && version > EVENTS[type].version)
    return `it has schema version ${version}, from a newer Annal. Upgrade to read it`;
  return `it is not a valid ${type} event: it is damaged, or from a newer Annal`;
}

function unlistedBy({ type, data }: Event): string | null {
  if (type === 'session.created' && data.owner)
    return `holds only a subagent. Export the session that began it, ${data.owner}`;
  const isEphemeral = (type === 'session.created' || type === 'session.forked') && data.ephemeral;
  return isEphemeral ? 'holds a session that was begun with --no-session-persistence' : null;
}

async function checkEvents(pass: ExportPass, chain: ChainCheck, blobs: Needs): Promise<CheckedExport['unlisted']> {
  let unlisted: string | null = null;
  for await (const { line, event } of pass.events(chain.session)) {
    chain.add(event, `line ${line}: `);
    const decoded = tryDecode(event);
    if (!decoded) chain.fault(event.seq, `line ${line}: ${unreadable(event)}`);
    for (const blob of decoded ? blobsOf(decoded) : [])
      if (!blobs.has(blob)) blobs.set(blob, { chain, seq: event.seq });
    unlisted ??= decoded && unlistedBy(decoded);
  }
  return unlisted;
}

async function checkBlobs(pass: ExportPass, blobs: Needs): Promise<void> {
  for (const [blob, { chain, seq }] of blobs) {
    const hash = await hashPieces(pass.blob(blob));
    if (hash !== blob) chain.fault(seq, `line ${pass.line}: its blob ${blob} was changed`);
  }
}

/** Checks an export as a stored log is checked, and also that it is whole and that every payload can be read. */
export async function checkExport(
  file: ExportFile,
  anchor: Anchor | null,
  env: Environment,
  sealed?: Sealed,
): Promise<CheckedExport> {
  const blobs: Needs = new Map();
  let fingerprint = '';
  let unlisted: string | null = null;
  const feed = async (tree: TreeCheck): Promise<void> => {
    blobs.clear();
    try {
      await file.read(async (pass) => {
        unlisted = await checkEvents(pass, tree.root, blobs);
        for (let id = await pass.nextSubagent(); id; id = await pass.nextSubagent()) {
          const chain = tree.begin(id);
          if (!chain)
            throw pass.fault(`no agent.started before it names subagent ${id}, or its events are out of order`);
          await checkEvents(pass, chain, blobs);
        }
        fingerprint = pass.fingerprint();
        await checkBlobs(pass, blobs);
        await pass.close();
      });
    } catch (error) {
      if (!(error instanceof LineFault)) throw error;
      tree.root.cutShort(error.detail);
    }
  };
  const tree = await checkTree(file.session, anchor, env, feed, sealed);
  return { verification: tree.finish(), blobs: [...blobs.keys()], absent: tree.absent, unlisted, fingerprint };
}
