import { randomUUID } from 'node:crypto';
import { BlobCache } from '../files/blob-cache.ts';
import { realPath } from '../files/real-path.ts';
import { McpServers } from '../mcp/servers.ts';
import { openStore } from '../store/open.ts';
import { stopLeftovers } from '../tools/leftovers.ts';
import { Commands } from './commands.ts';
import { Feed } from './feed.ts';
import { Jobs } from './jobs.ts';
import { auditMethods } from './methods/audit.ts';
import { findingMethods } from './methods/finding.ts';
import { inboxMethods } from './methods/inbox.ts';
import { installMethods } from './methods/install.ts';
import { projectMethods } from './methods/project.ts';
import { promptMethods } from './methods/prompts.ts';
import { sessionMethods } from './methods/sessions.ts';
import { stateMethods } from './methods/state.ts';
import { turnMethods } from './methods/turn.ts';
import { undoMethods } from './methods/undo.ts';
import type { Resources } from './resources.ts';
import { Sessions } from './sessions/sessions.ts';
import { serveCommand } from './socket/command-socket.ts';
import type { Handlers, Service } from './socket/dispatch.ts';

/** Opens the log, closes whatever the last daemon left open, and returns what the socket serves. */
export async function createService(options: { home: string; databaseUrl: string | null }): Promise<Service> {
  const home = realPath(options.home);
  await stopLeftovers(home);
  const store = await openStore({ home, databaseUrl: options.databaseUrl });
  const resources: Resources = {
    store,
    home,
    blobsFor: (session) => new BlobCache(store, home, session),
    recover: (session) => sessions.recover(session),
    serveCommand: (...args) => serveCommand(handlers, ...args),
    mcp: new McpServers(),
    jobs: new Jobs(home, {
      after: (id, call) => sessions.afterCall(id, call),
      record: (id, input) =>
        sessions.interject(
          id,
          randomUUID(),
          () => input,
          async () => {},
        ),
    }),
    feed: new Feed(),
    live: new Map(),
    quirks: new Map(),
  };
  const sessions: Sessions = new Sessions(resources);
  const runtime = { ...resources, sessions, commands: new Commands(store) };
  await sessions.recoverAll();
  const abandoned = await store.sessions({ ephemeral: true });
  if (abandoned.length > 0) await (await import('./prompts/ephemeral.ts')).eraseAbandoned(runtime, abandoned);

  const handlers: Handlers = {
    ...promptMethods(runtime),
    ...inboxMethods(runtime),
    ...sessionMethods(runtime),
    ...turnMethods(runtime),
    ...stateMethods(runtime),
    ...projectMethods(runtime),
    ...installMethods(runtime),
    ...auditMethods(runtime),
    ...findingMethods(runtime),
    ...undoMethods(runtime),
  };
  return {
    handlers,
    isLost: store.isLost,
    takeNotices: store.takeNotices,
    busy: () => sessions.busy() || runtime.jobs.isBusy,
    async close() {
      await runtime.jobs.close();
      await sessions.close();
      await runtime.mcp.close();
      await store.close();
    },
  };
}
