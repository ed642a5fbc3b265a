import type { DaemonView } from '../../shared/protocol/views.ts';
import { daemonAddress } from './address.ts';
import { reachDaemon } from './connect.ts';
import { type Daemon, greet } from './handshake.ts';
import { stop } from './stop.ts';

export async function daemonStatus(): Promise<DaemonView> {
  const { socket } = daemonAddress();
  return leave(await greet(socket), socket);
}

export async function startDaemon(): Promise<DaemonView> {
  const address = daemonAddress();
  return leave(await reachDaemon(address), address.socket);
}

export async function stopDaemon(): Promise<DaemonView> {
  const { socket } = daemonAddress();
  const daemon = await greet(socket);
  if (daemon) await stop(daemon, { ifIdle: false });
  return leave(null, socket);
}

function leave(daemon: Daemon | null, socket: string): DaemonView {
  daemon?.link.close();
  return { running: daemon !== null, pid: daemon?.hello.pid ?? null, socket, version: daemon?.hello.version ?? null };
}
