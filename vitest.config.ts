import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

const patience = { testTimeout: 60_000, hookTimeout: 60_000 };

export default defineConfig({
  test: {
    // Tests spend much of their time waiting for processes, so vitest's one for each spare core leaves the machine idle.
    maxWorkers: availableParallelism(),
    projects: [
      {
        test: {
          ...patience,
          name: 'default',
          include: ['tests/**/*.test.ts'],
          exclude: ['tests/postgres/**', '**/node_modules/**'],
        },
      },
      { test: { ...patience, name: 'postgres', include: ['tests/postgres/**/*.test.ts'] } },
    ],
  },
});
