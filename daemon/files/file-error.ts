import { codeOf, messageOf } from '../../shared/errors.ts';

const CAUSES: Record<string, string> = {
  ENOENT: 'does not exist',
  ENOTDIR: 'has a file where a folder should be',
  EEXIST: 'is a file where a folder should be',
  EACCES: 'is not accessible: permission denied',
  EPERM: 'is not accessible: operation not permitted',
  ELOOP: 'is a loop of symbolic links',
  EROFS: 'is on a read-only file system',
};

/** An error's message, in plain words where it is the file system's. */
export function explainFileError(error: unknown): string {
  const cause = CAUSES[codeOf(error) ?? ''];
  return cause && error instanceof Error && 'path' in error ? `${error.path} ${cause}.` : messageOf(error);
}
