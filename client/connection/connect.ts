import { failure, refusal } from '../../shared/errors.ts';
import { BUILD } from '../../shared/installation.ts';
import { PROTOCOL_VERSION } from '../../shared/protocol/wire.ts';
import { type Address, daemonAddress } from './address.ts';
import { Connection } from './connection.ts';
import { type Daemon, greet } from './handshake.ts';

/** A daemon may leave between its start and our hello, stopped or replaced by another client. */
const ATTEMPTS = 5;

export async function connect(): Promise<Connection> {
  return new Connection((await reachDaemon(daemonAddress())).link);
}

/** The daemon of this build, started first if there is none, or in place of an idle one of another build. */
export async function reachDaemon(address: Address): Promise<Daemon> {
  for (let attempt = 0; ; attempt++) {
    const daemon = await greet(address.socket);
    if (daemon && suits(daemon)) return daemon;
    // This client may not know the database that the daemon served, and must not start one on another.
    if (!daemon && process.env.ANNAL_SOCKET) {
      throw failure(`the daemon that ran this tool is gone from ${address.socket}. Send the session a new prompt.`);
    }
    if (daemon) await retire(daemon);
    const { launchDaemon, logPath } = await import('./launch.ts');
    if (attempt === ATTEMPTS || !(await launchDaemon(address))) {
      throw failure(`the daemon stopped as it started. ${logPath(address)} may say why.`);
    }
  }
}

/** A tool keeps its daemon busy, so its client makes do with any build that speaks its protocol. */
function suits({ hello }: Daemon): boolean {
  const fromTool = Boolean(process.env.ANNAL_SOCKET || process.env.ANNAL_SESSION);
  return hello.build === BUILD || (fromTool && hello.protocol === PROTOCOL_VERSION);
}

async function retire(daemon: Daemon): Promise<void> {
  const { stop } = await import('./stop.ts');
  if (await stop(daemon, { ifIdle: true })) return;
  daemon.link.close();
  const { version, pid } = daemon.hello;
  throw refusal(
    `a daemon of another build (version ${version}, pid ${pid}) is busy with a turn or command.\n` +
      'Try again when that has finished, or cut it short with `annal daemon stop`.',
  );
}
