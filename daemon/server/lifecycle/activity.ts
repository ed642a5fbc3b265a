import type { Request } from '../socket/peer.ts';

const REST_SECONDS = 1;

/** A request that follows never ends by itself, and loses nothing if it is cut and sent again. */
const isFollower = ({ method, params }: Request): boolean =>
  ['log', 'log.all', 'sessions'].includes(method) &&
  typeof params === 'object' &&
  params !== null &&
  'follow' in params &&
  params.follow === true;

/** When the daemon last had work. A bare handshake is none, so that asking for its status does not keep it alive. */
export class Activity {
  #requests = 0;
  #last = performance.now();
  #rested = false;

  /** Whether stopping would cut a request short. */
  get hasRequests(): boolean {
    return this.#requests > 0;
  }

  get idleSeconds(): number {
    return (performance.now() - this.#last) / 1000;
  }

  touch(): void {
    this.#last = performance.now();
    this.#rested = false;
  }

  /** True once in each pause that is long enough for tidying up. */
  beginsRest(): boolean {
    if (this.#rested || this.idleSeconds < REST_SECONDS) return false;
    this.#rested = true;
    return true;
  }

  track(request: Request): () => void {
    const weight = isFollower(request) ? 0 : 1;
    this.#requests += weight;
    return () => {
      this.#requests -= weight;
      this.touch();
    };
  }
}
