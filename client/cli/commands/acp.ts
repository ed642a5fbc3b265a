import { Command } from 'commander';
import type { Client } from '../../connection/client.ts';
import { addTurnFlags, type TurnFlags, turnOptions } from '../arguments/turn-flags.ts';

/** The turn flags that can hold for every prompt of an editor. */
const FLAGS = [
  ...['model', 'provider', 'fallbackModel', 'effort', 'appendSystemPrompt', 'maxTurns', 'maxBudgetUsd'],
  ...['settings', 'agent', 'pluginDir', 'permissionMode', 'allowedTools', 'disallowedTools', 'addDir'],
  ...['sandbox', 'mcpConfig'],
];

export function defineAcp(command: Command, client: Client): void {
  for (const option of addTurnFlags(new Command()).options)
    if (FLAGS.includes(option.attributeName())) command.addOption(option);
  command
    .description('serve an editor: the Agent Client Protocol, on stdin and stdout')
    .action(async (flags: TurnFlags) => {
      const { serveEditor } = await import('../../acp/agent.ts');
      await serveEditor(client.place.env, await turnOptions(flags));
    });
}
