import type { Command } from 'commander';
import { refusal } from '../../shared/errors.ts';

export function defineHelp(command: Command, whole: () => Command): void {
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
