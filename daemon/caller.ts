import { homedir, hostname, userInfo } from 'node:os';
import { resolve } from 'node:path';
import type { Conditions } from '../shared/conditions.ts';
import { refusal } from '../shared/errors.ts';
import type { Person } from '../shared/events/values.ts';
import type { Environment } from '../shared/protocol/frames.ts';
import type { Item } from '../shared/protocol/methods.ts';
import { expandHome, realPath } from './files/real-path.ts';
import type { UserFolders } from './project/root.ts';

/** The client behind a request. */
export type Caller = {
  cwd: string;
  env: Environment;
  conditions: Conditions;
  /** Aborted when its connection closes. */
  signal: AbortSignal;
  /** Resolves once the client has room for more, so a stream that awaits it holds little in memory. */
  send(item: Item): Promise<void>;
};

let known: Person | undefined;

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container's user often has no entry in the password file.
    return `uid ${process.getuid?.()}`;
  }
}

/** The socket is private, so whoever reaches it is the daemon's own user. A tool is known by its variables. */
export function personOf({ env }: Pick<Caller, 'env'>): Person {
  known ??= { user: userName(), host: hostname() };
  const { ANNAL_SESSION: session_id, ANNAL_TOOL_CALL: call = null } = env;
  return session_id ? { ...known, by_tool: { session_id, call } } : known;
}

export const userHome = (env: Environment): string => env.HOME || homedir();

export function userFolders(env: Environment, cwd: string): UserFolders {
  const [home, config] = [realPath(userHome(env)), env.CLAUDE_CONFIG_DIR?.trim()];
  return { userHome: home, config: config ? realPath(resolve(cwd, expandHome(config, home))) : undefined };
}

export function refuseFromTool(caller: Caller, action: string): void {
  if (caller.env.ANNAL_SESSION) throw refusal(`a session's tool cannot ${action}. Run this from your own terminal.`);
}
