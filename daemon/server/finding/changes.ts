import type { Resources } from '../resources.ts';

/** Signals between daemons can be missed. */
const POLL_MS = 3000;

/** `poll` names the sessions that have news. It is asked at the start, and when another daemon may have written. */
type Watch = { poll(): Promise<string[]>; follow: boolean | undefined; signal: AbortSignal };

/** The sessions whose logs have changed, a batch at a time. Only names wait here, so a slow reader costs little. */
export async function* changesTo(
  { store, feed }: Pick<Resources, 'store' | 'feed'>,
  { poll, follow, signal }: Watch,
): AsyncGenerator<string[]> {
  const changed = new Set<string>();
  let [tally, isPollDue]: [string | null, boolean] = [null, true];
  let wake = (): void => {};
  const pollSoon = (): void => {
    isPollDue = true;
    wake();
  };
  const hear = (session: string): void => {
    changed.add(session);
    wake();
  };
  const unsubscribe = follow ? feed.subscribeToAll(hear) : undefined;
  const timer = follow && store.shared ? setInterval(pollSoon, POLL_MS) : undefined;
  signal.addEventListener('abort', pollSoon);
  try {
    while (!signal.aborted) {
      if (isPollDue) {
        const before: string | null = tally;
        isPollDue = false;
        tally = await store.tally();
        if (tally !== before) for (const id of await poll()) changed.add(id);
      } else if (changed.size > 0) {
        const batch = [...changed];
        changed.clear();
        yield batch;
      } else if (follow) {
        await new Promise<void>((resolve) => {
          wake = resolve;
        });
      } else break;
    }
  } finally {
    unsubscribe?.();
    clearInterval(timer);
    signal.removeEventListener('abort', pollSoon);
  }
}
