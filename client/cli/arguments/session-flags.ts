import { type Command, Option } from 'commander';
import { refusal } from '../../../shared/errors.ts';
import type { Target } from '../../../shared/protocol/methods.ts';
import { folder, nonEmpty, uuid, wholeNumber } from './values.ts';

export type NewSessionFlags = { sessionId?: string; name?: string; cwd?: string; worktree?: string | true };

export type SessionFlags = NewSessionFlags & {
  continue?: true;
  /** True with no session named: the user is to pick one. */
  resume?: string | true;
  answer?: string;
  forkSession?: true;
  at?: number;
};

export function addNewSessionFlags(command: Command): Command {
  return command
    .optionsGroup('Session:')
    .option('-n, --name <name>', 'a name for the new session', nonEmpty)
    .option('--session-id <uuid>', 'an id for the new session', uuid)
    .option('--cwd <dir>', 'move the session to this directory', folder)
    .option('-w, --worktree [name]', 'work in a git worktree of its own, in .claude/worktrees', nonEmpty);
}

export function addSessionFlags(command: Command): Command {
  command
    .optionsGroup('Session:')
    .addOption(new Option('-c, --continue', "go on in this directory's latest session").conflicts('resume'))
    .option('-r, --resume [session]', 'go on in a session, by id, id prefix or name', nonEmpty)
    .option('--answer <question>', 'the prompt answers that question', nonEmpty)
    .addOption(new Option('--fork-session', 'with -c or -r, go on in a copy').conflicts('answer'))
    .option('--at <seq>', 'end the copy before the turn that holds this event', wholeNumber(1));
  return addNewSessionFlags(command);
}

export function targetOf(flags: SessionFlags): Target {
  const { resume, answer, forkSession: fork, at, sessionId: id, name, cwd, worktree } = flags;
  const existing = flags.continue || resume || answer;
  if (fork && !existing) throw refusal('--fork-session needs a session to copy. Add -c, or -r SESSION.');
  if (at !== undefined && !fork) throw refusal('--at says where a copy ends, so it needs --fork-session.');
  if ((id || name) && existing && !fork) {
    throw refusal(`${id ? '--session-id' : '--name'} is for a new session. Leave it out, or add --fork-session.`);
  }
  return {
    resume: resume === true ? undefined : resume,
    continue: flags.continue,
    answer,
    fork,
    at,
    id,
    name,
    cwd,
    worktree,
  };
}
