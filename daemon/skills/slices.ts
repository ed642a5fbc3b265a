import { setImmediate } from 'node:timers/promises';

/** Work whose length depends on a user's files. It yields wherever it may be paused. */
export type Work<T> = Generator<void, T>;

const SLICE_MS = 5;

/** Paused work takes turns, so that a round of the loop has one slice however many wait. */
let lastInLine: Promise<void> = Promise.resolve();

export async function inSlices<T>(work: Work<T>): Promise<T> {
  let pauseAt = performance.now() + SLICE_MS;
  for (;;) {
    const step = work.next();
    if (step.done) return step.value;
    if (performance.now() < pauseAt) continue;
    lastInLine = lastInLine.then(() => setImmediate());
    await lastInLine;
    pauseAt = performance.now() + SLICE_MS;
  }
}

export function atOnce<T>(work: Work<T>): T {
  for (;;) {
    const step = work.next();
    if (step.done) return step.value;
  }
}
