// Which worktree a prompt means. Nothing is made here.
import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { refusal } from '../../../shared/errors.ts';
import { clip } from '../../../shared/escape.ts';
import type { Target } from '../../../shared/protocol/methods.ts';
import { projectRoot, repositoryOf, type Worktree, worktreeAround, worktreeOf } from '../../project/root.ts';

const NAME = /^(?!.*(\.\.|\.$|\.lock$))[\p{L}\p{N}_][\p{L}\p{N}._-]{0,63}$/u;

export const isGenerated = ({ name }: Worktree): boolean => /^annal-[0-9a-f]{8}$/.test(name);

/** `from` is the checkout whose HEAD it starts at. One that is not `asked` for is where the session was already. */
export type WantedWorktree = Worktree & { from: string; asked: boolean };

/** What `--worktree` names, seen from `cwd`. Given in a worktree, it names one beside that. */
export function namedWorktree(given: string | true, cwd: string): WantedWorktree {
  const name = given === true ? `annal-${randomBytes(4).toString('hex')}` : given.normalize();
  if (!NAME.test(name))
    throw refusal(
      `--worktree needs a name such as fix-login, and "${clip(name)}" is none. Use up to 64 letters, digits, "-", "_" and ".", as in a branch's name, with no "/".`,
    );
  const from = projectRoot(cwd);
  if (!existsSync(join(from, '.git')))
    throw refusal(
      `--worktree needs a git repository, and ${cwd} is in none. Run "git init" and commit, or leave it out.`,
    );
  return { ...worktreeOf(repositoryOf(from), name), from, asked: true };
}

/** `cwd` is where the prompt would run without the flag. A session that `goesOn` in a worktree needs no second one. */
export function wantedWorktree({ worktree }: Target, cwd: string, goesOn: boolean): WantedWorktree | null {
  const around = worktreeAround(cwd);
  if (worktree !== undefined && !(worktree === true && around && goesOn)) return namedWorktree(worktree, cwd);
  const isWanted = around && (worktree || isGenerated(around)) && existsSync(join(around.repository, '.git'));
  return isWanted ? { ...around, from: around.repository, asked: worktree === true } : null;
}
