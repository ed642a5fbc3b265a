import type { Command } from 'commander';
import { refusal } from '../../../shared/errors.ts';
import { nearest } from '../../../shared/nearest.ts';
import type { Client } from '../../connection/client.ts';
import { emptyProgram, execute, promptProgram } from '../program.ts';
import { defineAcp } from './acp.ts';
import { defineReplay, defineRequest, defineSeal, defineVerify } from './audit.ts';
import { defineCompletion } from './completion.ts';
import { defineBackup, defineDaemon, defineDoctor, defineRestore } from './daemon.ts';
import { defineExport, defineImport } from './export-import.ts';
import { defineApprove, defineInbox, defineReject } from './inbox.ts';
import { defineLog, defineSearch } from './log.ts';
import { defineDelete, defineRedact } from './redact-delete.ts';
import { defineRerun, defineResume } from './rerun-resume.ts';
import { defineRun } from './run.ts';
import { defineRuns } from './run-list.ts';
import { defineAttach, defineCancel, defineJobs, defineSessions, defineStatus } from './sessions.ts';
import { definePermissions, defineSkills, defineTrust } from './skills.ts';
import { defineProgress, defineState } from './state.ts';
import { defineTest } from './test.ts';
import { defineDiff, defineRedo, defineUndo } from './undo.ts';
import { defineWeb } from './web.ts';

/** Every command, in the order of `--help`. Those that describe the others are handed the whole program. */
const COMMANDS: Record<string, (command: Command, client: Client, whole: () => Command) => void> = {
  sessions: defineSessions,
  status: defineStatus,
  web: defineWeb,
  attach: defineAttach,
  cancel: defineCancel,
  jobs: defineJobs,
  inbox: defineInbox,
  approve: defineApprove,
  reject: defineReject,
  resume: defineResume,
  diff: defineDiff,
  undo: defineUndo,
  redo: defineRedo,
  log: defineLog,
  search: defineSearch,
  runs: defineRuns,
  run: defineRun,
  request: defineRequest,
  seal: defineSeal,
  verify: defineVerify,
  replay: defineReplay,
  rerun: defineRerun,
  export: defineExport,
  import: defineImport,
  redact: defineRedact,
  delete: defineDelete,
  state: defineState,
  progress: defineProgress,
  skills: defineSkills,
  test: defineTest,
  permissions: definePermissions,
  trust: defineTrust,
  acp: defineAcp,
  daemon: defineDaemon,
  doctor: defineDoctor,
  backup: defineBackup,
  restore: defineRestore,
  completion: defineCompletion,
  help: defineHelp,
};

function withCommands(client: Client, program: Command, names: readonly string[]): Command {
  const whole = (): Command => withCommands(client, promptProgram(client), Object.keys(COMMANDS));
  for (const name of names) COMMANDS[name]?.(program.command(name), client, whole);
  return program;
}

export function runCommand(client: Client, name: string, rest: string[]): Promise<void> {
  if (Object.hasOwn(COMMANDS, name))
    return execute(withCommands(client, emptyProgram(), [name]), [name, ...rest], `annal ${name}`);
  const near = nearest(name, Object.keys(COMMANDS));
  const hint = near ? `Did you mean "${near}"?` : 'See annal --help.';
  throw refusal(`unknown command "${name}". ${hint}\nTo send it as a prompt, put -p or -- before it.`);
}

function defineHelp(command: Command, _: Client, whole: () => Command): void {
  command
    .description("show this help, or a command's")
    .argument('[command...]', 'such as: state set')
    .action((names: string[]) => names.reduce(subcommand, whole()).outputHelp());
}

function subcommand(parent: Command, name: string): Command {
  const found = parent.commands.find((each) => each.name() === name);
  if (!found) throw refusal(`unknown command "${name}". See annal --help.`);
  return found;
}
