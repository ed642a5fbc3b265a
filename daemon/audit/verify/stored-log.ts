import { blobsOf } from '../../../shared/events/index.ts';
import type { Environment } from '../../../shared/protocol/frames.ts';
import { hashPieces } from '../../files/hash.ts';
import type { EventStore } from '../../store/event-store.ts';
import { type StoredEvent, tryDecode } from '../../store/stored-event.ts';
import type { Progress } from '../sending.ts';
import type { ChainCheck } from './chain-check.ts';
import type { Anchor, Sealed } from './ties.ts';
import { checkTree, type TreeCheck } from './tree-check.ts';

/** Adds the blobs that an event names to `found`, each with the `seq` that named it first. */
export function collectBlobs(found: Map<string, number>, stored: StoredEvent): void {
  // Few events name a blob, and decoding the others would double the time that a pass over the log takes.
  const event = stored.payload.includes('"blob"') ? tryDecode(stored) : null;
  for (const blob of event ? blobsOf(event) : []) if (!found.has(blob)) found.set(blob, stored.seq);
}

/** Checks sessions as the store holds them. A blob that several of them share is read once. */
export class StoredLogCheck {
  readonly #store: EventStore;
  readonly #progress: Progress;
  readonly #env: Environment;
  readonly #soundBlobs = new Set<string>();

  constructor(store: EventStore, progress: Progress, env: Environment) {
    this.#env = env;
    this.#store = store;
    this.#progress = progress;
  }

  /** With its subagents. */
  check(session: string, anchor: Anchor | null = null, sealed?: Sealed): Promise<TreeCheck> {
    const feed = async (tree: TreeCheck): Promise<void> => {
      await this.#feed(tree.root);
      for (const chain of tree.subagents()) await this.#feed(chain);
    };
    return checkTree(session, anchor, this.#env, feed, sealed);
  }

  async #feed(check: ChainCheck): Promise<void> {
    // The list of sessions is no part of the log, and can only add a fault.
    const listed = (await this.#store.sessions({ id: check.session }))[0]?.lastSeq ?? 0;
    const blobs = new Map<string, number>();
    for await (const page of this.#progress.read(this.#store, check.session)) {
      for (const event of page) {
        check.add(event);
        collectBlobs(blobs, event);
      }
    }
    if (check.lastSeq > 0 && check.lastSeq < listed) {
      check.fault(check.lastSeq + 1, `the log ends at event ${check.lastSeq}, but ${listed} were recorded`);
    }
    for (const [blob, seq] of blobs) {
      const problem = await this.#blobProblem(blob);
      if (problem) check.fault(seq, `its blob ${blob} ${problem}`);
    }
  }

  async #blobProblem(blob: string): Promise<string | null> {
    if (this.#soundBlobs.has(blob)) return null;
    if (!(await this.#store.hasBlob(blob))) return 'is missing';
    if ((await hashPieces(this.#store.readBlob(blob))) !== blob) return 'was changed';
    this.#soundBlobs.add(blob);
    return null;
  }
}
