import { statSync } from 'node:fs';
import type { Command } from 'commander';
import { messageOf, refusal } from '../../../shared/errors.ts';
import type { DaemonView, Diagnosis } from '../../../shared/protocol/views.ts';
import { count } from '../../../shared/wording.ts';
import { daemonAddress } from '../../connection/address.ts';
import type { Client } from '../../connection/client.ts';
import { endDaemon, restoreBackup } from '../../connection/daemon-process.ts';
import { type Daemon, greet } from '../../connection/handshake.ts';
import { printLines } from '../../terminal/output.ts';
import { table } from '../../terminal/table.ts';
import { absolutePath } from '../arguments/values.ts';
import { ask } from './ask.ts';
import { type JsonFlag, jsonOption, requireYes, show } from './parts.ts';

/** Each gives the hello of the daemon that runs afterwards, if one does. */
type Action = (client: Client, socket: string) => Promise<Daemon['hello'] | undefined>;

const start: Action = (client) => client.connect();
const status: Action = async ({ place }, socket) => (await greet(socket, place))?.hello;
const stop: Action = ({ place }) => endDaemon(daemonAddress(place.env), place).then(() => undefined);

const ACTIONS = [
  { name: 'start', description: 'start it, if it is not running', act: start },
  { name: 'stop', description: 'stop it, and wait until it is gone', act: stop },
  { name: 'status', description: 'say whether it runs', act: status },
];

export function defineDaemon(command: Command, client: Client): void {
  command.description('start, stop or look at the daemon; it does all that by itself');
  for (const { name, description, act } of ACTIONS) {
    command
      .command(name)
      .description(description)
      .addOption(jsonOption())
      .action(async (flags: JsonFlag) => {
        const { socket } = daemonAddress(client.place.env);
        const { pid = null, version = null } = (await act(client, socket)) ?? {};
        show(
          { running: pid !== null, pid, socket, version },
          flags,
          name === 'stop' ? () => ['The daemon is stopped.'] : daemonLines,
        );
      });
  }
}

function daemonLines({ running, pid, socket, version }: DaemonView): string[] {
  return [
    running ? `The daemon is running: pid ${pid}, version ${version}, socket ${socket}` : 'The daemon is not running.',
  ];
}

export function defineDoctor(command: Command, client: Client): void {
  command
    .description('check the set-up; exit 1 on an error')
    .addOption(jsonOption())
    .action(async (flags: JsonFlag) => {
      const diagnoses = await ask(client, 'doctor', {}).catch(unreachable);
      if (diagnoses.some(({ level }) => level === 'error')) process.exitCode = 1;
      show(diagnoses, flags, diagnosisLines);
    });
}

/** A daemon that cannot start is the first thing that a doctor is called for. */
const unreachable = (error: unknown): Diagnosis[] => [{ name: 'daemon', level: 'error', detail: messageOf(error) }];

function diagnosisLines(diagnoses: Diagnosis[]): string[] {
  return table(diagnoses.map(({ level, name, detail }) => [level, name, detail.replaceAll('\n', ' ')]));
}

export function defineBackup(command: Command, client: Client): void {
  command
    .description('take a consistent copy of the database')
    .argument('<path>', 'the file to write', absolutePath)
    .action(async (file: string) => printLines([`Wrote ${(await ask(client, 'backup', { file })).file}`]));
}

export function defineRestore(command: Command, { place }: Client): void {
  command
    .description("check a backup and put it in the log's place; the old log is kept")
    .argument('<path>', 'a file that annal backup wrote', absolutePath)
    .option('-y, --yes', 'do not ask')
    .action(async (file: string, { yes }: { yes?: true }) => {
      const { env } = place;
      if (env.ANNAL_SESSION) throw refusal("a session's tool cannot restore. Run this from your own terminal.");
      if (env.ANNAL_DATABASE_URL)
        throw refusal('the log is in PostgreSQL. Use pg_restore, or unset ANNAL_DATABASE_URL to restore a SQLite log.');
      if (!statSync(file, { throwIfNoEntry: false })?.isFile()) throw refusal(`there is no file ${file}.`);
      const address = daemonAddress(env);
      if (!yes)
        await requireYes(
          'restore it',
          async () => `Stop the daemon, and replace the log in ${address.home} with ${file}?`,
        );
      const { sessions, kept } = await restoreBackup(address, place, file);
      printLines([
        `Restored ${count(sessions, 'session')} from ${file}.`,
        ...(kept ? [`The log that it replaced is kept as ${kept}`] : []),
      ]);
    });
}
