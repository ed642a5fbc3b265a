import { EventEmitter, once } from 'node:events';
import { emptyEnd } from '../../shared/protocol/empty-end.ts';
import type { Item } from '../../shared/protocol/methods.ts';
import type { TurnEnd } from '../../shared/protocol/views.ts';
import { type Client, newCommandId } from '../connection/client.ts';
import type { Turn, TurnResult } from './types.ts';

export type Send = (onItem: (item: Item) => void) => Promise<TurnEnd | null>;

export function startTurn(client: Client, send: Send, signal: AbortSignal | undefined): Turn {
  const items: Item[] = [];
  const news = new EventEmitter();
  let isOver = false;

  /** A prompt can be cancelled only once it is stored. */
  function cancelIfAsked(): void {
    const accepted = signal?.aborted && items.findLast((item) => item.kind === 'accepted');
    if (!accepted) return;
    const params = { command: newCommandId(), session: accepted.session_id, prompt: accepted.seq };
    // The turn's own request fails for the same cause, and reports it.
    client.request('cancel', params).catch(() => {});
  }

  function take(item: Item): void {
    items.push(item);
    if (item.kind === 'accepted') cancelIfAsked();
    news.emit('news');
  }

  async function run(): Promise<TurnResult> {
    signal?.addEventListener('abort', cancelIfAsked);
    try {
      const { exit, result } =
        (!signal?.aborted && (await send(take))) || emptyEnd(130, 'cancelled.', { session_id: null });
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
