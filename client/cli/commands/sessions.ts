import type { Command } from 'commander';
import type { JobView, SessionView } from '../../../shared/protocol/views.ts';
import { type Client, newCommandId } from '../../connection/client.ts';
import { printLines } from '../../terminal/output.ts';
import { listedId, listing, localTime } from '../../terminal/table.ts';
import { statusLines } from '../../terminal/views.ts';
import { addOutputFlags } from '../arguments/turn-flags.ts';
import { itemsFor, type OutputFlags, printerFor } from '../print/printer.ts';
import { watchTurn } from '../print/turn.ts';
import { ask } from './ask.ts';
import { examples, type JsonFlag, jsonOption, sessionArgument, show } from './parts.ts';
import { atTerminal, openTerminalUi } from './prompt.ts';

export function defineSessions(command: Command, client: Client): void {
  command
    .description('list every session, newest first')
    .addOption(jsonOption())
    .action(async (flags: JsonFlag) => show(await ask(client, 'sessions', {}), flags, sessionLines));
}

function fromHome(path: string): string {
  const home = process.env.HOME;
  return home && `${path}/`.startsWith(`${home}/`) ? `~${path.slice(home.length)}` : path;
}

function sessionLines(sessions: SessionView[]): string[] {
  return listing(
    ['SESSION', 'NAME', 'STATE', 'UPDATED', 'DIRECTORY', 'TITLE'],
    sessions.map(({ id, name, state, updated, cwd, title }) => [
      listedId(id),
      name ?? '',
      state,
      localTime(updated),
      fromHome(cwd),
      title,
    ]),
    'No sessions yet.',
  );
}

export function defineStatus(command: Command, client: Client): void {
  command
    .description('show where a session stands')
    .addArgument(sessionArgument())
    .addOption(jsonOption())
    .action(async (session: string, flags: JsonFlag) =>
      show(await ask(client, 'status', { session }), flags, statusLines),
    );
}

export function defineAttach(command: Command, client: Client): void {
  addOutputFlags(command)
    .description("join a session; off a terminal, print its running or latest turn's reply")
    .addArgument(sessionArgument())
    .addHelpText('after', examples('id=$(annal -p "run the tests" --detach)', 'annal attach "$id" > reply.txt'))
    .action(async (session: string, flags: OutputFlags) => {
      if (atTerminal() && flags.outputFormat === 'text') {
        await openTerminalUi(client, { target: { resume: session }, options: {}, files: [], pick: false });
      } else
        await watchTurn(
          client,
          (via, onItem) => via.request('attach', { session, ...itemsFor(flags) }, onItem),
          printerFor(flags),
        );
    });
}

export function defineCancel(command: Command, client: Client): void {
  command
    .description("stop a session's turn and its tools, and close any open question")
    .addArgument(sessionArgument())
    .action(async (session: string) => {
      const { cancelled } = await ask(client, 'cancel', { command: newCommandId(), session });
      printLines([cancelled ? 'Cancelled.' : 'Nothing was running or waiting.']);
    });
}

export function defineJobs(command: Command, client: Client): void {
  command
    .description("list a session's background jobs, or stop one")
    .addArgument(sessionArgument())
    .option('--stop <job>', 'stop this job and all that it started')
    .addOption(jsonOption())
    .action(async (session: string, flags: JsonFlag & { stop?: string }) =>
      show(await ask(client, 'jobs', { session, stop: flags.stop }), flags, jobLines),
    );
}

function jobLines(jobs: JobView[]): string[] {
  const rows = jobs.map(({ id, state, started, output, command }) => [
    id,
    state,
    localTime(started),
    fromHome(output),
    command,
  ]);
  return listing(['JOB', 'STATE', 'STARTED', 'OUTPUT', 'COMMAND'], rows, 'No jobs.');
}
