import type { Command } from 'commander';
import { runProgram } from '../program.ts';

export function define(command: Command): void {
  command
    .description("show this help, or a command's")
    .argument('[command...]', 'such as: state set')
    .action((names: string[]) => runProgram([...names, '--help']));
}
