import { BUILD } from '../../../shared/installation.ts';
import type { RequestWriter, SavedDraft } from '../../models/request-writer.ts';
import type { EventStore } from '../../store/event-store.ts';
import { type Folded, nothingFolded } from './folding.ts';

/** A cache of a session's folded state and of its last request's encoding. */
type Cached = Folded & { draft: SavedDraft | null };

export function saveSnapshot(store: EventStore, id: string, folded: Folded, writer: RequestWriter): Promise<void> {
  const cached: Cached = { ...folded, draft: writer.save(folded.state.contexts.main.messages) };
  return store.saveSnapshot(id, { seq: folded.state.seq, build: BUILD, state: JSON.stringify(cached) });
}

/** One that cannot be read is as good as none. */
export async function loadSnapshot(store: EventStore, id: string, writer: RequestWriter): Promise<Folded> {
  const snapshot = await store.loadSnapshot(id, BUILD);
  if (!snapshot) return nothingFolded(id);
  try {
    // Only this very build wrote it, so it has this build's shape.
    const { state, head, draft }: Cached = JSON.parse(snapshot.state);
    if (state.seq !== snapshot.seq) return nothingFolded(id);
    if (draft) writer.restore(draft, state.contexts.main.messages);
    return { state, head };
  } catch {
    return nothingFolded(id);
  }
}
