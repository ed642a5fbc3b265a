import { blobsOf, EVENTS, isEventType } from '../../../shared/events/index.ts';
import type { Environment } from '../../../shared/protocol/frames.ts';
import type { Verification } from '../../../shared/protocol/views.ts';
import { hashPieces } from '../../files/hash.ts';
import type { StoredEvent } from '../../store/stored-event.ts';
import { tryDecode } from '../../store/stored-event.ts';
import type { ExportFile } from '../export/export-file.ts';
import { type ExportPass, LineFault } from '../export/export-file.ts';
import { type Anchor, type ChainCheck, checkChain } from './chain-check.ts';

/** `fingerprint` covers the events as they were read, so that a later pass can tell that it read the same. */
export type CheckedExport = { verification: Verification; blobs: string[]; fingerprint: string };

function unreadable({ type, version }: StoredEvent): string {
  if (isEventType(type) && version > EVENTS[type].version)
    return `it has schema version ${version}, from a newer Annal. Upgrade to read it`;
  return `it is not a valid ${type} event: it is damaged, or from a newer Annal`;
}

async function checkEvents(pass: ExportPass, chain: ChainCheck, blobs: Map<string, number>): Promise<void> {
  for await (const { line, event } of pass.events()) {
    chain.add(event, `line ${line}: `);
    const decoded = tryDecode(event);
    if (!decoded) chain.fault(event.seq, `line ${line}: ${unreadable(event)}`);
    for (const blob of decoded ? blobsOf(decoded) : []) if (!blobs.has(blob)) blobs.set(blob, event.seq);
  }
}

async function checkBlobs(pass: ExportPass, chain: ChainCheck, blobs: Map<string, number>): Promise<void> {
  for (const [blob, seq] of blobs) {
    const hash = await hashPieces(pass.blob(blob));
    if (hash !== blob) chain.fault(seq, `line ${pass.line}: its blob ${blob} was changed`);
  }
}

/** Checks an export as a stored log is checked, and also that it is whole and that every payload can be read. */
export async function checkExport(file: ExportFile, anchor: Anchor | null, env: Environment): Promise<CheckedExport> {
  const blobs = new Map<string, number>();
  let fingerprint = '';
  const check = await checkChain(file.session, anchor, env, async (chain) => {
    try {
      await file.read(async (pass) => {
        await checkEvents(pass, chain, blobs);
        fingerprint = pass.fingerprint();
        await checkBlobs(pass, chain, blobs);
        await pass.close();
      });
    } catch (error) {
      if (!(error instanceof LineFault)) throw error;
      chain.cutShort(error.detail);
    }
  });
  return { verification: check.finish(), blobs: [...blobs.keys()], fingerprint };
}
