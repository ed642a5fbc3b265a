import { type Command, InvalidArgumentError, Option } from 'commander';
import { refusal } from '../../../shared/errors.ts';
import type { OutputFlags } from '../print/printer.ts';

export type HostFlags = OutputFlags & {
  inputFormat: string;
  permissionPromptTool?: string;
  permissionPrompts?: 'host' | 'none';
  allowDangerouslySkipPermissions?: true;
  awaitInitialize?: true;
};

function everySource(text: string): string {
  if (['user', 'project', 'local'].every((source) => text.split(',').includes(source))) return text;
  throw new InvalidArgumentError(
    "Annal always reads the user's, the project's and local settings. Name all three, or leave it out.",
  );
}

/** What only the Agent SDK sends, with the values that Annal obeys. Its other flags are refused as unknown. */
export function addSdkFlags(command: Command): Command {
  const options = [
    new Option('--permission-prompt-tool <tool>').choices(['stdio']),
    new Option('--permission-prompts <who>').choices(['host', 'none']),
    new Option('--allow-dangerously-skip-permissions'),
    new Option('--await-initialize'),
    new Option('--initialize-fields <names>').choices(['settings']),
    // Were it unknown, its value would be taken for a command.
    new Option('--managed-settings <json>').argParser(() => {
      throw refusal('Annal has no managed settings. Give them as settings.');
    }),
    new Option('--setting-sources <sources>').argParser(everySource),
    new Option('--thinking <kind>').choices(['adaptive']),
  ];
  for (const option of options) command.addOption(option.hideHelp());
  return command;
}

export function checkSdkFlags({
  permissionPromptTool,
  permissionPrompts,
  awaitInitialize,
  inputFormat,
}: HostFlags): void {
  if ((permissionPromptTool || permissionPrompts || awaitInitialize) && inputFormat !== 'stream-json')
    throw refusal("the Agent SDK's flags need --input-format stream-json. Add it, or leave them out.");
}
