import { type AnnalError, codeOf, failure, messageOf } from '../../../shared/errors.ts';

export function damaged(file: string, cause: string): AnnalError {
  return failure(
    `the database ${file} is damaged (${cause}), and was left as it is.\nRun "annal restore BACKUP", or move it away with its -wal file to start afresh.`,
  );
}

/** Puts a fault of the disk or the file in the user's terms. Any other error is passed on. */
export function explained(error: unknown, file: string): unknown {
  const code = codeOf(error) ?? '';
  const cause = messageOf(error);
  if (/^SQLITE_(CORRUPT|NOTADB)/.test(code)) return damaged(file, cause);
  if (/^(SQLITE_FULL|ENOSPC|EDQUOT)/.test(code)) {
    return failure(
      `cannot write to ${file}: the disk is full. What was recorded is safe. Free some space and try again.`,
    );
  }
  if (/^(SQLITE_IOERR|EFBIG|EIO)/.test(code)) {
    return failure(`cannot read or write ${file} (${cause}). The disk may be full, over its quota or failing.`);
  }
  if (/^(SQLITE_(CANTOPEN|READONLY|PERM)|EACCES|EPERM|EROFS)/.test(code)) {
    return failure(
      `cannot open ${file} for writing (${cause}). Check its permissions, or set ANNAL_HOME to another folder.`,
    );
  }
  if (code.startsWith('SQLITE_BUSY')) {
    return failure(`the database ${file} is locked by another program. Close that program and try again.`);
  }
  return error;
}
