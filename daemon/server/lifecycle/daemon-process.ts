import { existsSync, rmSync, symlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { isOnNetwork, pidPath } from '../../../shared/home.ts';
import { READY } from '../../../shared/protocol/wire.ts';
import { createService } from '../service.ts';
import type { Service } from '../socket/dispatch.ts';
import { Listener } from '../socket/listener.ts';
import type { Daemon, Request } from '../socket/peer.ts';
import { Activity } from './activity.ts';
import { explain, logFault } from './explain.ts';
import { HostClaim } from './host-claim.ts';
import { type Launch, report } from './launch.ts';
import type { Lock } from './lock.ts';
import { releaseMemory } from './release-memory.ts';

const WATCH_MS = 500;
/** How long running turns get to stop, and then clients to read their last frames. */
const CLOSE_MS = 10_000;
const FLUSH_MS = 500;

/** The life of the daemon that won the lock: it listens, opens the store, serves, and exits. */
export class DaemonProcess implements Daemon {
  readonly service: Promise<Service>;
  readonly #launch: Launch;
  readonly #lock: Lock;
  readonly #listener = new Listener(this);
  readonly #activity = new Activity();
  #claim: HostClaim | null = null;
  #started: Service | null = null;
  #stopping = false;

  constructor(launch: Launch, lock: Lock) {
    this.#launch = launch;
    this.#lock = lock;
    this.service = this.#start();
  }

  isServing(): boolean {
    if (!this.#lock.isHeld()) this.stop(false);
    return !this.#stopping;
  }

  stop(ifIdle: boolean): boolean {
    if (this.#stopping) return true;
    if (ifIdle && this.#isBusy()) return false;
    this.#stopping = true;
    void this.#shutDown();
    return true;
  }

  track(request: Request): () => void {
    return this.#activity.track(request);
  }

  explain(error: unknown): string {
    return explain(error, this.#launch.databaseUrl);
  }

  /** It listens first, so that rivals leave at once, and every client waits here for the store or for its error. */
  async #start(): Promise<Service> {
    const { home, socket, databaseUrl } = this.#launch;
    if (databaseUrl === null && isOnNetwork(home)) this.#claim = new HostClaim(home, hostname());
    await this.#listener.listen(socket);
    rmSync(pidPath(socket), { force: true });
    symlinkSync(String(process.pid), pidPath(socket));
    report(READY);
    this.#started = await createService({ home, databaseUrl });
    this.#activity.touch();
    setInterval(() => this.#watch(), WATCH_MS);
    return this.#started;
  }

  #isBusy(): boolean {
    return this.#activity.hasRequests || (this.#started?.busy() ?? false);
  }

  #watch(): void {
    const { socket, idleSeconds } = this.#launch;
    // Another host is writing to the database. Even closing it in good order could now do harm.
    if (this.#claim?.renew() === false) process.kill(process.pid, 'SIGKILL');
    if (!this.isServing()) return;
    void this.#started?.isLost().then((isLost) => isLost && this.stop(false));
    if (!existsSync(socket)) this.#listener.listen(socket).catch(() => this.stop(false));
    if (this.#isBusy()) this.#activity.touch();
    else if (this.#activity.idleSeconds >= idleSeconds && !this.#listener.hasClients()) this.stop(false);
    else if (this.#activity.beginsRest()) releaseMemory().catch(logFault);
  }

  async #shutDown(): Promise<void> {
    const closed = this.service.then(
      (service) => service.close(),
      () => {},
    );
    await Promise.race([closed.catch(logFault), sleep(CLOSE_MS)]);
    // Lets the requests that this ended send their responses.
    await sleep(0);
    await Promise.race([this.#listener.closeConnections(), sleep(FLUSH_MS)]);
    // Without the lock, the socket there is another daemon's.
    const { socket } = this.#launch;
    if (this.#lock.isHeld()) for (const path of [socket, pidPath(socket)]) rmSync(path, { force: true });
    this.#claim?.release();
    process.exit();
  }
}
