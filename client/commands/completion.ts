import { Argument, type Command, Option } from 'commander';
import { candidates } from '../completion/candidates.ts';
import { SCRIPTS } from '../completion/scripts.ts';
import { print, printLines } from '../io/output.ts';
import { examples } from './parts.ts';

export function defineCompletion(command: Command, whole: () => Command): void {
  command
    .description('print a script that completes commands, flags, skills and sessions')
    .addArgument(new Argument('<shell>', 'the shell to complete in').choices(Object.keys(SCRIPTS)))
    // The scripts call back with the command line up to the cursor.
    .addOption(new Option('--line <text>').hideHelp())
    .addHelpText(
      'after',
      examples(
        'eval "$(annal completion bash)"   # in ~/.bashrc',
        'eval "$(annal completion zsh)"    # in ~/.zshrc, after compinit',
      ),
    )
    .action(async (shell: keyof typeof SCRIPTS, { line }: { line?: string }) => {
      if (line === undefined) print(SCRIPTS[shell]);
      else printLines(await candidates(whole(), line));
    });
}
