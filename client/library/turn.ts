import { EventEmitter, once } from 'node:events';
import { emptyEnd } from '../../shared/protocol/empty-end.ts';
import type { Item } from '../../shared/protocol/methods.ts';
import type { TurnEnd } from '../../shared/protocol/views.ts';
import { type Accepted, cancelPrompt } from '../connection/cancelling.ts';
import type { Client } from '../connection/client.ts';
import type { Turn, TurnResult } from './types.ts';

/** A request that waits through questions ends only when `leave` is aborted. */
type Send = (onItem: (item: Item) => void, leave: AbortSignal) => Promise<TurnEnd | null>;

/** Once a prompt is stored, what its turn has spent is not known here. */
const cancelledEnd = (session_id: string | null): TurnEnd =>
  emptyEnd(130, 'cancelled.', { session_id, total_cost_usd: session_id === null ? 0 : null });

export function startTurn(canceller: Client, given: AbortSignal | undefined, send: Send): Turn {
  // Node warns of a leak at a signal's eleventh listener, and a batch of turns may share one.
  const signal = given && AbortSignal.any([given]);
  const items: Item[] = [];
  const news = new EventEmitter();
  const leave = new AbortController();
  let accepted: Accepted | undefined;
  let cancelling: Promise<boolean> | undefined;
  let isOver = false;

  /** A prompt can be cancelled only once it is stored. */
  function cancelIfAsked(): void {
    if (!signal?.aborted || !accepted) return;
    cancelling = cancelPrompt(canceller, accepted);
    // With no turn to cancel, it was only waiting, and the question stays open for whoever is to answer it.
    void cancelling.then((cancelled) => cancelled || leave.abort());
  }

  function take(item: Item): void {
    items.push(item);
    if (item.kind === 'accepted') {
      accepted = item;
      cancelIfAsked();
    }
    news.emit('news');
  }

  async function reported(): Promise<TurnEnd | null> {
    try {
      const end = await send(take, leave.signal);
      // The turn may have paused for a question just before the cancel reached it.
      return end?.exit === 3 && (await cancelling) ? null : end;
    } catch (error) {
      if (error === leave.signal.reason) return null;
      throw error;
    }
  }

  async function run(): Promise<TurnResult> {
    signal?.addEventListener('abort', cancelIfAsked);
    try {
      const end = signal?.aborted ? null : await reported();
      const { exit, result } = end ?? cancelledEnd(accepted?.session_id ?? null);
      return { ...result, exit };
    } finally {
      signal?.removeEventListener('abort', cancelIfAsked);
      isOver = true;
      news.emit('news');
    }
  }

  const result = run();
  // Whoever only reads the items meets the error there.
  result.catch(() => {});
  return {
    result,
    async *[Symbol.asyncIterator]() {
      for (let read = 0; read < items.length || !isOver; ) {
        const item = items[read];
        if (!item) await once(news, 'news');
        else {
          read++;
          yield item;
        }
      }
      await result;
    },
  };
}
