import { spawn } from 'node:child_process';
import { once } from 'node:events';

const ROUNDS = 11;

/** One measurement, in milliseconds. */
export type Measure = () => Promise<number>;

/** A figure for the table. `peer` is Claude Code's. */
export type Row = {
  name: string;
  unit: 'x' | 'times the file' | 'times the text' | 'MB' | 'kB' | 'ms' | 'turns/s';
  value: number;
  target?: number;
  peer?: number;
};

export async function timed(action: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await action();
  return performance.now() - start;
}

export const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;

export const bareNode: Measure = () =>
  timed(() => once(spawn(process.execPath, ['-e', '0'], { stdio: 'ignore', env: {} }), 'close'));

/** Each measure's median as a multiple of `node -e 0`. They take turns, so that a slow minute slows all alike. */
export async function multiples(measures: Measure[], rounds = ROUNDS): Promise<number[]> {
  const all = [bareNode, ...measures];
  const samples = all.map((): number[] => []);
  for (let round = 0; round <= rounds; round++) {
    for (const [index, measure] of all.entries()) {
      const ms = await measure();
      if (round > 0) samples[index]?.push(ms);
    }
  }
  const [floor = Number.NaN, ...medians] = samples.map(median);
  return medians.map((ms) => ms / floor);
}
