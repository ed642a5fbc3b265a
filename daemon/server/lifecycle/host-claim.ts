import { readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf, failure } from '../../../shared/errors.ts';

const RENEW_MS = 10_000;
/** Long enough to outlast a network file system's attribute cache, and clocks that disagree a little. */
const LAPSE_MINUTES = 5;

/**
 * SQLite's write-ahead log is unsafe across hosts, and file locks may not reach across them. So a home on a network
 * file system names the host that uses it, in a file which that host's daemon keeps fresh.
 */
export class HostClaim {
  readonly #path: string;
  readonly #host: string;
  #renewed = Date.now();

  /** Throws if another host's daemon may be alive. */
  constructor(home: string, host: string) {
    this.#path = join(home, 'host');
    this.#host = host;
    while (!this.#create()) {
      const holder = this.#holder();
      if (holder !== null && holder !== host && this.#isFresh()) {
        throw failure(
          `${home} is on a network file system, and in use by the host ${holder.trim() || '(unknown)'}.\n` +
            'Set ANNAL_HOME to a local folder, or share one log through PostgreSQL with ANNAL_DATABASE_URL. ' +
            `A crashed host's claim lapses in ${LAPSE_MINUTES} minutes.`,
        );
      }
      if (holder !== null) rmSync(this.#path, { force: true });
    }
  }

  /** False if another host took over, while this one was asleep or cut off. */
  renew(): boolean {
    const now = new Date();
    if (now.getTime() - this.#renewed < RENEW_MS) return true;
    if (this.#holder() !== this.#host) return false;
    utimesSync(this.#path, now, now);
    this.#renewed = now.getTime();
    return true;
  }

  release(): void {
    if (this.#holder() === this.#host) rmSync(this.#path, { force: true });
  }

  #create(): boolean {
    try {
      writeFileSync(this.#path, this.#host, { flag: 'wx', mode: 0o600 });
      return true;
    } catch (error) {
      if (codeOf(error) === 'EEXIST') return false;
      throw error;
    }
  }

  #holder(): string | null {
    try {
      return readFileSync(this.#path, 'utf8');
    } catch (error) {
      if (codeOf(error) === 'ENOENT') return null;
      throw error;
    }
  }

  #isFresh(): boolean {
    return Date.now() - (statSync(this.#path, { throwIfNoEntry: false })?.mtimeMs ?? 0) < LAPSE_MINUTES * 60_000;
  }
}
