import { promisify } from 'node:util';
import { BUILD } from '../../../shared/installation.ts';
import { MB } from '../../../shared/limits.ts';
import type { RequestWriter, SavedRequest } from '../../models/request-writer.ts';
import type { EventStore } from '../../store/event-store.ts';
import { type Folded, nothingFolded } from './folding.ts';

/** A cache of a session's folded state and of its last request's encoding. That request's bytes follow it, on a new line. */
type Cached = Folded & { request: SavedRequest | null };

export async function saveSnapshot(
  store: EventStore,
  id: string,
  folded: Folded,
  writer: RequestWriter,
): Promise<void> {
  const cached: Cached = { ...folded, request: writer.save(folded.state.contexts.main.messages) };
  const { request } = cached;
  const json = JSON.stringify({
    ...cached,
    request: request && { ...request, body: { ...request.body, bytes: null } },
  });
  const whole = Buffer.concat([Buffer.from(`${json}\n`), request?.body.bytes ?? Buffer.alloc(0)]);
  const { brotliCompress, constants } = await import('node:zlib');
  // It holds the conversation up to three times, which only so wide a window can see.
  const params = { [constants.BROTLI_PARAM_QUALITY]: 5, [constants.BROTLI_PARAM_LGWIN]: 24 };
  const state = await promisify(brotliCompress)(whole, { params });
  await store.saveSnapshot(id, { seq: folded.state.seq, build: BUILD, state });
}

/** One that cannot be read is as good as none. */
export async function loadSnapshot(store: EventStore, id: string, writer: RequestWriter): Promise<Folded> {
  const snapshot = await store.loadSnapshot(id, BUILD);
  if (!snapshot) return nothingFolded(id);
  try {
    const { brotliDecompressSync } = await import('node:zlib');
    const whole = brotliDecompressSync(snapshot.state, { chunkSize: 16 * MB });
    const end = whole.indexOf('\n');
    // Only this very build wrote it, so it has this build's shape.
    const { state, head, request }: Cached = JSON.parse(whole.toString('utf8', 0, end));
    if (state.seq !== snapshot.seq) return nothingFolded(id);
    if (request)
      writer.restore(
        { ...request, body: { ...request.body, bytes: whole.subarray(end + 1) } },
        state.contexts.main.messages,
      );
    return { state, head };
  } catch {
    return nothingFolded(id);
  }
}
