import { spawn } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { failure, messageOf, refusal } from '../../shared/errors.ts';
import { programPath } from '../../shared/installation.ts';
import { READY, REPORT_FD } from '../../shared/protocol/wire.ts';
import { type Address, createPrivateFolders } from './address.ts';

const DEFAULT_IDLE_SECONDS = '900';
/** What Node needs in order to start, and the switch for crash tests. */
const ALWAYS_PASSED = /^(LD_LIBRARY_PATH|DYLD_LIBRARY_PATH|ANNAL_FAULT_POINT)$/;
/** What completes a PostgreSQL URL: the default user, `~/.pgpass` and certificates. */
const PASSED_FOR_POSTGRES = /^(PG[A-Z_]+|USER|HOME|NODE_EXTRA_CA_CERTS)$/;

/**
 * Starts a daemon, and waits until it, or a rival that won the lock, is ready. False if it died without a word.
 * It gets none of this client's pipes, directory or credentials.
 */
export async function launchDaemon(address: Address): Promise<boolean> {
  const env = daemonEnvironment(address);
  createPrivateFolders(address);
  const log = openLog(address);
  const child = spawn(process.execPath, [programPath('daemon')], {
    cwd: '/',
    env,
    detached: true,
    stdio: ['pipe', 'ignore', log, 'pipe'],
  });
  closeSync(log);
  child.unref();
  const report = await new Promise<string>((resolve) => {
    const parts: Buffer[] = [];
    child.on('error', (error) => resolve(`cannot start the daemon: ${messageOf(error)}`));
    child.stdin?.on('error', () => {}).end(process.env.ANNAL_DATABASE_URL ?? '');
    child.stdio?.[REPORT_FD]
      ?.on('data', (part: Buffer) => parts.push(part))
      .on('error', () => {})
      .on('close', () => resolve(Buffer.concat(parts).toString()));
  });
  if (report !== READY && report !== '') throw failure(report);
  return report === READY;
}

export const logPath = ({ home }: Address): string => join(home, 'daemon.log');

function openLog(address: Address): number {
  try {
    return openSync(logPath(address), 'a', 0o600);
  } catch (error) {
    throw failure(`cannot start the daemon: ${messageOf(error)}. ANNAL_HOME must be writable and have free space.`);
  }
}

function daemonEnvironment({ home, socket }: Address): NodeJS.ProcessEnv {
  const { env } = process;
  const idleSeconds = env.ANNAL_IDLE_SECONDS?.trim() || DEFAULT_IDLE_SECONDS;
  if (!(Number(idleSeconds) >= 0)) {
    throw refusal(`ANNAL_IDLE_SECONDS is ${JSON.stringify(idleSeconds)}. Set it to a number of seconds, such as 900.`);
  }
  const passed = Object.entries(env).filter(
    ([name]) => ALWAYS_PASSED.test(name) || (env.ANNAL_DATABASE_URL && PASSED_FOR_POSTGRES.test(name)),
  );
  return { ...Object.fromEntries(passed), ANNAL_HOME: home, ANNAL_SOCKET: socket, ANNAL_IDLE_SECONDS: idleSeconds };
}
