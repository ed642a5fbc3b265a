import { type StdioOptions, spawn } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { failure, messageOf, refusal } from '../../shared/errors.ts';
import { programPath } from '../../shared/installation.ts';
import type { Restored } from '../../shared/protocol/views.ts';
import { READY, REPORT_FD, RESTORE } from '../../shared/protocol/wire.ts';
import { type Address, createPrivateFolders, type Place } from './address.ts';
import { type Daemon, greet } from './handshake.ts';
import { SilentDaemon } from './silent-daemon.ts';

const DEFAULT_IDLE_SECONDS = '900';
const STOP_SECONDS = 30;
/** What Node needs in order to start, and the switch for crash tests. */
const ALWAYS_PASSED = /^(LD_LIBRARY_PATH|DYLD_LIBRARY_PATH|ANNAL_FAULT_POINT)$/;
/** What completes a PostgreSQL URL: the default user, `~/.pgpass` and certificates. */
const PASSED_FOR_POSTGRES = /^(PG[A-Z_]+|USER|HOME|NODE_EXTRA_CA_CERTS)$/;

/**
 * Starts a daemon, and greets it or a rival that won the lock. Null if that has left again.
 * It gets none of this client's pipes, directory or credentials.
 */
export async function launchDaemon(address: Address, place: Place): Promise<Daemon | null> {
  const env = daemonEnvironment(address, place.env);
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
  child.stdin?.on('error', () => {}).end(place.env.ANNAL_DATABASE_URL ?? '');
  const pipe = child.stdio?.[REPORT_FD];
  const listening = new Promise((resolve) => pipe?.once('data', resolve));
  const ended = new Promise<string>((resolve) => {
    const parts: Buffer[] = [];
    child.on('error', (error) => resolve(`cannot start the daemon: ${messageOf(error)}`));
    pipe
      ?.on('data', (part: Buffer) => parts.push(part))
      .on('error', () => {})
      .on('close', () => resolve(Buffer.concat(parts).toString()));
  });
  // ws loads while the daemon does, and the handshake begins while it opens its database.
  await Promise.all([import('./link.ts'), Promise.race([listening, ended])]);
  const [daemon, report] = await Promise.all([greet(address.socket, place, ended), ended]);
  if (daemon || report === READY) return daemon;
  throw report === ''
    ? stoppedAtStart(address)
    : failure(report.startsWith(READY) ? report.slice(READY.length) : report);
}

const logPath = ({ home }: Address): string => join(home, 'daemon.log');

export const stoppedAtStart = (address: Address): Error =>
  failure(`the daemon stopped as it started. ${logPath(address)} may say why.`);

function openLog(address: Address): number {
  try {
    return openSync(logPath(address), 'a', 0o600);
  } catch (error) {
    throw failure(`cannot start the daemon: ${messageOf(error)}. ANNAL_HOME must be writable and have free space.`);
  }
}

function daemonEnvironment({ home, socket }: Address, env: Place['env']): NodeJS.ProcessEnv {
  const idleSeconds = env.ANNAL_IDLE_SECONDS?.trim() || DEFAULT_IDLE_SECONDS;
  if (!(Number(idleSeconds) >= 0)) {
    throw refusal(`ANNAL_IDLE_SECONDS is ${JSON.stringify(idleSeconds)}. Set it to a number of seconds, such as 900.`);
  }
  const passed = Object.entries(env).filter(
    ([name]) => ALWAYS_PASSED.test(name) || (env.ANNAL_DATABASE_URL && PASSED_FOR_POSTGRES.test(name)),
  );
  return { ...Object.fromEntries(passed), ANNAL_HOME: home, ANNAL_SOCKET: socket, ANNAL_IDLE_SECONDS: idleSeconds };
}

/** Stops whatever daemon is there, by force if it does not answer. */
export async function endDaemon({ socket }: Address, place: Place): Promise<void> {
  try {
    const daemon = await greet(socket, place);
    if (daemon) await stopDaemon(daemon, { ifIdle: false });
  } catch (error) {
    if (!(error instanceof SilentDaemon && error.pid)) throw error;
    // Its turns are recovered as after any crash.
    process.kill(error.pid, 'SIGKILL');
    if (!(await hasEnded(error.pid)))
      throw failure(`the daemon (pid ${error.pid}) cannot be ended. Its disk may be stuck.`);
  }
}

/** Has a backup checked, stops the daemon, and has the backup put in its log's place. */
export function restoreBackup(address: Address, place: Place, file: string): Promise<Restored> {
  createPrivateFolders(address);
  const env = daemonEnvironment(address, place.env);
  const stdio: StdioOptions = ['ignore', 'ignore', 'inherit', 'ipc'];
  const child = spawn(process.execPath, [programPath('daemon'), RESTORE, file], { cwd: '/', env, stdio });
  return new Promise((resolve, reject) => {
    child.on('error', reject).on('close', () => reject(failure('the restore was cut short. Run it again.')));
    child.on('message', (message: typeof READY | { restored: Restored } | { error: string }) => {
      if (message === READY) endDaemon(address, place).then(() => child.send(READY), reject);
      else if ('error' in message) reject(failure(message.error));
      else resolve(message.restored);
    });
  });
}

/** Stops a daemon of any version, and returns once its process is gone. False if `ifIdle` found it busy. */
export async function stopDaemon({ link, hello }: Daemon, { ifIdle }: { ifIdle: boolean }): Promise<boolean> {
  link.send(JSON.stringify({ type: 'stop', if_idle: ifIdle }));
  if ((await link.next())?.type === 'busy') return false;
  if (link.wentSilent || !(await hasEnded(hello.pid))) throw new SilentDaemon('', hello.pid);
  return true;
}

async function hasEnded(pid: number): Promise<boolean> {
  const deadline = performance.now() + STOP_SECONDS * 1000;
  while (isAlive(pid) && performance.now() < deadline) await sleep(2);
  return !isAlive(pid);
}

function isAlive(pid: number): boolean {
  try {
    process.kill(pid, 0);
    // In a container with no init, a process that has exited stays a zombie, and signals still reach it.
    return process.platform !== 'linux' || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'latin1'));
  } catch {
    return false;
  }
}
