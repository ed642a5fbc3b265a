import { setImmediate } from 'node:timers/promises';

const SLICE_MS = 5;

/** Work whose length depends on a user's data. It yields wherever it may be paused. */
export type Work<T> = Generator<void, T>;

/** Paused work takes turns, so that a round of the loop has one slice however many wait. */
let lastInLine: Promise<void> = Promise.resolve();

export type Pause = () => Promise<void> | undefined;

/** For a long loop to await at each step. Now and then it lets other sessions run, and notices a cancel. */
export function pacer(signal?: AbortSignal): Pause {
  let since = performance.now();
  const rest = async (): Promise<void> => {
    lastInLine = lastInLine.then(() => setImmediate());
    await lastInLine;
    signal?.throwIfAborted();
    since = performance.now();
  };
  return () => (performance.now() - since < SLICE_MS ? undefined : rest());
}

export async function inSlices<T>(work: Work<T>, signal?: AbortSignal): Promise<T> {
  const pause = pacer(signal);
  for (let step = work.next(); ; step = work.next()) {
    if (step.done) return step.value;
    await pause();
  }
}

export function atOnce<T>(work: Work<T>): T {
  for (let step = work.next(); ; step = work.next()) if (step.done) return step.value;
}
