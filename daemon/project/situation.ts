// What the model is told of the day and the repository.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Environment } from '../../shared/protocol/frames.ts';
import { isFile } from '../files/real-path.ts';
import { gitIn, hasHarmlessSettings } from './git.ts';

const STATUS_LINES = 20;
const LINE_LENGTH = 200;

/** As `2026-03-01`, in the caller's time zone. */
export function callerDay({ TZ }: Environment): string {
  const now = new Date();
  try {
    if (TZ) return now.toLocaleDateString('sv', { timeZone: TZ.replace(/^:/, '') });
  } catch {
    // It is a POSIX rule or a file, and no zone's name.
  }
  return new Date(now.getTime() - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

/** Null outside a repository. Whatever git cannot tell at once is left out. */
export async function describeGit(
  { cwd, project, trusted }: { cwd: string; project: string; trusted: boolean },
  env: Environment,
): Promise<string | null> {
  if (!existsSync(join(project, '.git/HEAD')) && !isFile(join(project, '.git'))) return null;
  const git = gitIn(cwd, { PATH: env.PATH, HOME: env.HOME });
  const isHarmless = trusted || (await hasHarmlessSettings(git));
  const status = isHarmless
    ? await git('status', '--short', '--branch', '--ignore-submodules=all', '--no-ahead-behind')
    : null;
  const lines = (status ?? (await git('branch', '--show-current')))?.split('\n');
  if (!lines) return 'This is a git repository.';
  const shown = lines.slice(0, STATUS_LINES).map((line) => line.slice(0, LINE_LENGTH).toWellFormed());
  const more = lines.length > STATUS_LINES ? [`(and ${lines.length - STATUS_LINES} more)`] : [];
  const heading = `This is a git repository. Its ${status === null ? 'branch' : 'status'} when the session began:`;
  return [heading, ...shown, ...more].join('\n');
}
