import { setImmediate } from 'node:timers/promises';

const SLICE_MS = 10;

export type Pause = () => Promise<void> | undefined;

/** For a long loop to await at each step. Now and then it lets other sessions run, and notices a cancel. */
export function pacer(signal?: AbortSignal): Pause {
  let since = performance.now();
  const rest = async (): Promise<void> => {
    await setImmediate();
    signal?.throwIfAborted();
    since = performance.now();
  };
  return () => (performance.now() - since < SLICE_MS ? undefined : rest());
}

/** Runs work that yields wherever it can be interrupted. */
export async function inSlices<T>(work: Generator<void, T>, signal?: AbortSignal): Promise<T> {
  const pause = pacer(signal);
  for (let step = work.next(); ; step = work.next()) {
    if (step.done) return step.value;
    await pause();
  }
}
