import type { EventStore } from './event-store.ts';

/** Only the engine in use is loaded. */
export async function openStore({
  home,
  databaseUrl,
}: {
  home: string;
  databaseUrl: string | null;
}): Promise<EventStore> {
  if (databaseUrl === null) return (await import('./sqlite/open.ts')).openSqlite(home);
  return (await import('./postgres/open.ts')).openPostgres(home, databaseUrl);
}
