import type { Command } from 'commander';
import { refusal } from '../../shared/errors.ts';
import { nearest } from '../../shared/nearest.ts';
import { emptyProgram, execute, promptProgram } from '../program.ts';
import { defineAttach } from './attach.ts';
import { defineBackup } from './backup.ts';
import { defineCancel } from './cancel.ts';
import { defineCompletion } from './completion.ts';
import { defineDaemon } from './daemon.ts';
import { defineDelete } from './delete.ts';
import { defineDoctor } from './doctor.ts';
import { defineExport } from './export.ts';
import { defineHelp } from './help.ts';
import { defineImport } from './import.ts';
import { defineLog } from './log.ts';
import { defineRedact } from './redact.ts';
import { defineReplay } from './replay.ts';
import { defineRequest } from './request.ts';
import { defineRerun } from './rerun.ts';
import { defineRun } from './run.ts';
import { defineRuns } from './runs.ts';
import { defineSearch } from './search.ts';
import { defineSessions } from './sessions.ts';
import { defineSkills } from './skills.ts';
import { defineState } from './state.ts';
import { defineStatus } from './status.ts';
import { defineTrust } from './trust.ts';
import { defineVerify } from './verify.ts';

/** Every command, in the order of `--help`. Those that describe the others are handed the whole program. */
const COMMANDS: Record<string, (command: Command, whole: () => Command) => void> = {
  sessions: defineSessions,
  status: defineStatus,
  attach: defineAttach,
  cancel: defineCancel,
  log: defineLog,
  search: defineSearch,
  runs: defineRuns,
  run: defineRun,
  request: defineRequest,
  verify: defineVerify,
  replay: defineReplay,
  rerun: defineRerun,
  export: defineExport,
  import: defineImport,
  redact: defineRedact,
  delete: defineDelete,
  state: defineState,
  skills: defineSkills,
  trust: defineTrust,
  daemon: defineDaemon,
  doctor: defineDoctor,
  backup: defineBackup,
  completion: defineCompletion,
  help: defineHelp,
};

function withCommands(program: Command, names: readonly string[]): Command {
  for (const name of names) COMMANDS[name]?.(program.command(name), wholeProgram);
  return program;
}

const wholeProgram = (): Command => withCommands(promptProgram(), Object.keys(COMMANDS));

export function runCommand(name: string, rest: string[]): Promise<void> {
  if (Object.hasOwn(COMMANDS, name))
    return execute(withCommands(emptyProgram(), [name]), [name, ...rest], `annal ${name}`);
  const near = nearest(name, Object.keys(COMMANDS));
  const hint = near ? `Did you mean "${near}"?` : 'See annal --help.';
  throw refusal(`unknown command "${name}". ${hint}\nTo send it as a prompt, put -p or -- before it.`);
}
