import { test as base, expect } from 'vitest';
import { type ModelServer, type Script, startModelServer } from '../support/model-server.ts';

/** A test with a model server of its own, which fails if the server had to refuse a request. */
export const test = base.extend<{ server: ModelServer }>({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern
  server: async ({}, use) => {
    const server = await startModelServer();
    await use(server);
    await server.close();
    expect(server.refusals).toEqual([]);
  },
});

export const sending = (body: string, status = 200): Script => ({
  raw: (response) => response.writeHead(status).end(body),
});
