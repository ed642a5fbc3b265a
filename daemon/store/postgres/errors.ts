import pg from 'pg';
import { type AnnalError, codeOf, failure, messageOf } from '../../../shared/errors.ts';

/** A shutdown, a start-up, a transaction left idle, too many connections, or a broken one. */
const OUTAGE = /^(57P0[1-3]|25P03|53300|08...)$/;
/** Another transaction got there first, which a second attempt will see. */
const CONFLICT = /^(23505|40001|40P01)$/;

/** A fault of the server or the connection, as against one that a transaction's own work threw. */
export class DriverError extends Error {
  readonly #state: string | undefined;

  constructor(cause: unknown) {
    super(messageOf(cause) || codeOf(cause));
    this.#state = cause instanceof pg.DatabaseError ? cause.code : undefined;
  }

  get isOutage(): boolean {
    return this.#state === undefined || OUTAGE.test(this.#state);
  }

  get isConflict(): boolean {
    return CONFLICT.test(this.#state ?? '');
  }

  explained(label: string): AnnalError {
    if (this.isOutage)
      return failure(`cannot reach ${label}: ${this.message}.\nCheck that it is running, and ANNAL_DATABASE_URL.`);
    return failure(`cannot use ${label}: ${this.message}.\n${wayOut(this.#state ?? '')}`);
  }
}

function wayOut(state: string): string {
  if (/^(28|3D)/.test(state)) return 'Check the user, password and database in ANNAL_DATABASE_URL.';
  if (state === '42501') return 'The user in ANNAL_DATABASE_URL should own the database.';
  if (state === '53100') return 'What was recorded is safe. Free some space on the server and try again.';
  return "The server's log may say more.";
}

export function rethrowAsDriverError(error: unknown): never {
  throw new DriverError(error);
}
