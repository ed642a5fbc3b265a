import { AnnalError, codeOf, messageOf } from '../../../shared/errors.ts';
import { maskerFor } from '../../files/mask.ts';

const DISK_FULL = ['ENOSPC', 'EDQUOT', 'SQLITE_FULL'];

/** An error in words for the user. An unforeseen one also leaves its stack in the daemon's log. */
export function explain(error: unknown, databaseUrl: string | null): string {
  const message = maskerFor({ ANNAL_DATABASE_URL: databaseUrl ?? '' }).text(messageOf(error));
  if (error instanceof AnnalError) return message;
  const [cause] = message.split('\n');
  if (DISK_FULL.includes(codeOf(error) ?? '')) return `the disk is full (${cause}). Free some space, and try again.`;
  logFault(error);
  return `the daemon failed: ${cause}. daemon.log in ANNAL_HOME says where.`;
}

/** The message is left out. It may quote a secret, and `redact` does not reach the log. */
export function logFault(error: unknown): void {
  const name = error instanceof Error ? error.name : typeof error;
  const stack = error instanceof Error ? (error.stack ?? '').replace(error.message, '') : '';
  const frames = stack.split('\n').filter((line) => /^\s+at /.test(line));
  console.error([`${new Date().toISOString()} ${name} ${codeOf(error) ?? ''}`, ...frames].join('\n'));
}
