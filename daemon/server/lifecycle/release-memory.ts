import { setTimeout as sleep } from 'node:timers/promises';

const WORTH_IT_BYTES = 72 * 1024 * 1024;
const FINALIZERS_MS = 50;

/**
 * Has V8 give back the heap that a burst of work grew, which it would otherwise keep. The inspector is the one way to
 * ask without a V8 flag, and any such flag voids Node's own code cache. It is used in-process, and opens no port.
 */
export async function releaseMemory(): Promise<void> {
  if (process.memoryUsage.rss() < WORTH_IT_BYTES || !process.features.inspector) return;
  const { Session } = await import('node:inspector/promises');
  const session = new Session();
  session.connect();
  await session.post('HeapProfiler.collectGarbage');
  // What finalizers held, as they do for every response's stream, can only go in a second collection.
  await sleep(FINALIZERS_MS);
  await session.post('HeapProfiler.collectGarbage');
  session.disconnect();
}
