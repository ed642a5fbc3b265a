import type { Command } from 'commander';
import { printLines } from '../io/output.ts';
import { ask } from '../requests/ask.ts';

export function defineTrust(command: Command): void {
  command
    .description("let this project's settings and skills grant tools, and its MCP servers start")
    .option('--revoke', 'take that back')
    .action(async ({ revoke }: { revoke?: true }) => {
      const { project, trusted } = await ask('trust', { revoke });
      printLines([`${project} is ${trusted ? 'now' : 'no longer'} trusted.`]);
    });
}
