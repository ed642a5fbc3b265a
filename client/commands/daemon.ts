import type { Command } from 'commander';
import type { DaemonView } from '../../shared/protocol/views.ts';
import { daemonStatus, startDaemon, stopDaemon } from '../connection/daemon-control.ts';
import { type JsonFlag, jsonOption, show } from './parts.ts';

const ACTIONS = [
  { name: 'start', description: 'start it, if it is not running', act: startDaemon },
  { name: 'stop', description: 'stop it, and wait until it is gone', act: stopDaemon },
  { name: 'status', description: 'say whether it runs', act: daemonStatus },
];

export function defineDaemon(command: Command): void {
  command.description('start, stop or look at the daemon; it does all that by itself');
  for (const { name, description, act } of ACTIONS) {
    command
      .command(name)
      .description(description)
      .addOption(jsonOption())
      .action(async (flags: JsonFlag) => show(await act(), flags, render));
  }
}

function render({ running, pid, socket, version }: DaemonView): string[] {
  return [
    running ? `The daemon is running: pid ${pid}, version ${version}, socket ${socket}` : 'The daemon is not running.',
  ];
}
