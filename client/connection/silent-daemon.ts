import { readlinkSync } from 'node:fs';
import { AnnalError } from '../../shared/errors.ts';
import { pidPath } from '../../shared/home.ts';

export const SILENT_SECONDS = 7;

function pidAt(socket: string): number | null {
  try {
    return Number(readlinkSync(pidPath(socket))) || null;
  } catch {
    // The first release left none.
    return null;
  }
}

/** The daemon holds its socket and says nothing, as when it is frozen or suspended. */
export class SilentDaemon extends AnnalError {
  readonly pid: number | null;

  constructor(socket: string, pid = pidAt(socket)) {
    const wayOut = pid ? 'Try again, or end it with "annal daemon stop".' : 'Try again, or end its process.';
    super('failed', `the daemon (${pid ? `pid ${pid}` : socket}) does not answer. ${wayOut}`);
    this.pid = pid;
  }
}
