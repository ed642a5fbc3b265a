import { type Command, Option } from 'commander';
import { addNewSessionFlags, type NewSessionFlags, targetOf } from '../arguments/session-flags.ts';
import { addOutputFlags, addTurnFlags, type TurnFlags, turnOptions } from '../arguments/turn-flags.ts';
import { printerFor } from '../formats/index.ts';
import { readData } from '../io/stdin.ts';
import { follow, newCommandId } from '../requests/request.ts';
import { watchTurn } from '../turn/watch.ts';
import { examples, runArgument } from './parts.ts';

type Flags = NewSessionFlags & TurnFlags & { currentSkills?: true };

export function defineRerun(command: Command): void {
  command
    .description('run a skill again, live, in a fork made just before that run')
    .addArgument(runArgument())
    .option('--current-skills', "use today's skill file instead of the recorded one")
    .addOption(new Option('-p, --print').hideHelp())
    .addHelpText('after', examples('annal rerun 3f2a --yes --model opus'));
  addOutputFlags(addTurnFlags(addNewSessionFlags(command))).action(async (run: string, flags: Flags) => {
    const params = {
      command: newCommandId(),
      run,
      current_skills: flags.currentSkills,
      target: targetOf(flags),
      options: turnOptions(flags),
      files: flags.file,
      stdin: flags.stdin && (await readData(true)),
      detach: flags.detach,
    };
    await watchTurn((onItem) => follow('rerun', params, onItem), printerFor(flags));
  });
}
