import { ownConditions, withheld } from '../../shared/conditions.ts';
import { failure, isRefusal, refusal } from '../../shared/errors.ts';
import { BUILD } from '../../shared/installation.ts';
import type { Item, Method, ParamsOf, Results } from '../../shared/protocol/methods.ts';
import { CLOSE, PROTOCOL_VERSION, REMOVED_BUILD } from '../../shared/protocol/wire.ts';
import { daemonAddress, type Place } from './address.ts';
import { Connection, ConnectionLost } from './connection.ts';
import { type Daemon, greet } from './handshake.ts';
import { Received } from './received.ts';
import { SilentDaemon } from './silent-daemon.ts';

/** A daemon may leave between its start and our hello, stopped or replaced by another client. */
const LAUNCHES = 5;
const RETRY_MS = 500;
/** These change something and carry no command id, so they are never sent again. */
const UNREPEATABLE: Method[] = ['import', 'redact', 'delete', 'backup', 'skills.new', 'skills.apply'];

type Open = { hello: Daemon['hello']; connection: Connection };

/** Told why a request is waiting, and then null once it has been sent again. */
export type OnOutage = (cause: unknown) => void;

/** Unique enough to tell commands apart, without the cost of loading `node:crypto`. */
export function newCommandId(): string {
  return [Date.now(), process.pid, Math.random() * 2 ** 53].map((part) => Math.floor(part).toString(36)).join('-');
}

/** The way to the daemon. It connects at first use and again after a loss, and starts a daemon if there is none. */
export class Client {
  readonly place: Place;
  #open: Promise<Open> | undefined;
  /** Only a first connection replaces another build: a client that outlives an upgrade must not put its own back. */
  #hasConnected = false;
  /** The last daemon was told to stop, or none could be started. */
  #daemonStopped = false;
  #onOutage: OnOutage | undefined;
  #closed = false;
  /** The daemon gives some notices only once, so those of a request that takes no items wait for one that does. */
  readonly #notices: Item[] = [];

  /** It serves a program or a page: it may be older than the user's `annal`, and nobody is there to run it again. */
  readonly #isGuest: boolean;
  /** Turn options that the daemon must know. An older one would pass over `sandbox`, say, and run the turn without. */
  readonly #needs: readonly string[];

  constructor(place: Place, { isGuest = false, needs = [] }: { isGuest?: boolean; needs?: readonly string[] } = {}) {
    this.place = place;
    this.#isGuest = isGuest;
    this.#needs = needs;
  }

  /**
   * A second client, for following a session across daemons. Its requests wait out every failure but a refusal. Nobody
   * is asking for them just then, so it leaves a stopped daemon stopped. Closing it is what ends its streams.
   */
  observer(onOutage: OnOutage): Client {
    const observer = new Client(this.place);
    observer.#hasConnected = true;
    observer.#onOutage = onOutage;
    return observer;
  }

  /** Connects now, rather than at the first request. */
  async connect(): Promise<Daemon['hello']> {
    return (await this.#opened()).hello;
  }

  /**
   * Sends the request again, from where its stream had come to, if the daemon shed this client for reading too slowly or
   * had left before the request was made. Commands carry an id, so none takes effect twice, and no event or text is given twice.
   */
  async request<M extends Method>(method: M, params: ParamsOf<M>, onItem?: (item: Item) => void): Promise<Results[M]> {
    const received = new Received();
    if (onItem) for (const notice of this.#notices.splice(0)) onItem(notice);
    for (let retries = 0; ; retries++) {
      let mayHaveLeft = this.#open !== undefined;
      try {
        const { connection } = await this.#opened();
        if (retries > 0) this.#onOutage?.(null);
        return await connection.request(method, received.resuming(params), (item) => {
          mayHaveLeft = false;
          const news = received.newIn(item);
          if (news) onItem?.(news);
          if (news?.kind === 'notice' && !onItem) this.#notices.push(news);
        });
      } catch (error) {
        if (this.#closed || !received.canResume || UNREPEATABLE.includes(method)) throw error;
        const outlivesCrash = this.#isGuest && !this.#daemonStopped && retries < LAUNCHES;
        if (error instanceof ConnectionLost && (error.dropped || mayHaveLeft || outlivesCrash)) continue;
        if (!this.#onOutage || isRefusal(error)) throw error;
        this.#onOutage(error);
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    }
  }

  /** Open requests fail, and so do later ones. A running turn goes on. */
  close(): void {
    this.#closed = true;
    this.#open?.then(({ connection }) => connection.close()).catch(() => {});
  }

  #opened(): Promise<Open> {
    if (this.#closed) throw failure('this client has been closed.');
    this.#open ??= this.#reachDaemon().then(
      ({ link, hello }) => {
        this.#hasConnected = true;
        const connection = new Connection(link, () => {
          this.#open = undefined;
          this.#daemonStopped = link.closeCode === CLOSE.stopping;
          return link.wentSilent ? new SilentDaemon('', hello.pid) : null;
        });
        return { hello, connection };
      },
      (error: unknown) => {
        this.#open = undefined;
        this.#daemonStopped = true;
        throw error;
      },
    );
    return this.#open;
  }

  async #reachDaemon(): Promise<Daemon> {
    const { env } = this.place;
    const address = daemonAddress(env);
    let daemon = await greet(address.socket, this.place);
    for (let launches = 0; ; launches++) {
      if (daemon && !this.#suits(daemon)) await this.#retire(daemon);
      else if (daemon && (launches > 0 || !(await this.#retireIfTighter(daemon)))) return daemon;
      else if (!daemon && this.#onOutage && this.#daemonStopped) {
        throw failure('The daemon is not running. The next prompt starts it.');
      } else if (!daemon && env.ANNAL_SOCKET) {
        // This client may not know the database that the daemon served, and must not start one on another.
        throw failure(`the daemon that ran this tool is gone from ${address.socket}. Send the session a new prompt.`);
      }
      const { launchDaemon, stoppedAtStart } = await import('./daemon-process.ts');
      if (launches === LAUNCHES) throw stoppedAtStart(address);
      daemon = await launchDaemon(address, this.place);
    }
  }

  /** A tool keeps its daemon busy, so its client too makes do with any build that speaks its protocol. */
  #suits({ hello }: Daemon): boolean {
    if (!this.#needs.every((name) => hello.options?.includes(name))) return false;
    const { ANNAL_SOCKET, ANNAL_SESSION } = this.place.env;
    const makesDo = Boolean(ANNAL_SOCKET || ANNAL_SESSION) || (this.#isGuest && hello.build !== REMOVED_BUILD);
    const takesAnyBuild = this.#hasConnected || makesDo;
    return hello.build === BUILD || (takesAnyBuild && hello.protocol === PROTOCOL_VERSION);
  }

  /** A daemon that was started under `nice` or a `ulimit` gives way, unless it is busy. */
  async #retireIfTighter(daemon: Daemon): Promise<boolean> {
    const { conditions } = daemon.hello;
    if (this.#hasConnected || !conditions || withheld(conditions, ownConditions()).length === 0) return false;
    return (await import('./daemon-process.ts')).stopDaemon(daemon, { ifIdle: true });
  }

  async #retire(daemon: Daemon): Promise<void> {
    const { stopDaemon } = await import('./daemon-process.ts');
    if (!this.#hasConnected && (await stopDaemon(daemon, { ifIdle: true }))) return;
    daemon.link.close();
    const { version, pid } = daemon.hello;
    if (this.#hasConnected) throw failure(`The daemon is now version ${version}. Leave, and resume the session.`);
    throw refusal(
      `a daemon of another build (version ${version}, pid ${pid}) is busy with a turn or command.\n` +
        'Try again when that has finished, or cut it short with `annal daemon stop`.',
    );
  }
}
