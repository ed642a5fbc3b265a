import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { onTestFinished } from 'vitest';
import type { EventStore } from '../../daemon/store/event-store.ts';
import { openStore } from '../../daemon/store/open.ts';

/** An empty database that lasts for one test. */
export type Place = {
  /** The store is closed when the test ends, if not before. */
  open(): Promise<EventStore>;
  /** Runs SQL behind the store's back. */
  tamper(statements: string): Promise<void>;
};

export type NewPlace = () => Promise<Place>;

export function temporaryHome(): string {
  const home = mkdtempSync(join(tmpdir(), 'annal-store-'));
  onTestFinished(() => rmSync(home, { recursive: true, force: true }));
  return home;
}

export async function openForTest(home: string, databaseUrl: string | null = null): Promise<EventStore> {
  const store = await openStore({ home, databaseUrl });
  onTestFinished(() => store.close());
  return store;
}

export async function sqlitePlace(): Promise<Place & { home: string; file: string }> {
  const home = temporaryHome();
  const file = join(home, 'annal.db');
  return {
    home,
    file,
    open: () => openForTest(home),
    tamper: async (statements) => void new Sqlite(file).exec(statements).close(),
  };
}
