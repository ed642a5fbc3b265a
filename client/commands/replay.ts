import type { Command } from 'commander';
import { failure } from '../../shared/errors.ts';
import { escapeControls } from '../../shared/escape.ts';
import { count } from '../../shared/wording.ts';
import { note, print, printLines } from '../io/output.ts';
import { ask } from '../requests/ask.ts';
import { examples, sessionArgument } from './parts.ts';

export function defineReplay(command: Command): void {
  command
    .description('decide a session again from its recorded inputs, offline, and compare')
    .addArgument(sessionArgument())
    .option('--current-skills', "expand today's skill files instead of the recorded ones")
    .addHelpText('after', examples('annal replay research --current-skills'))
    .action(async (session: string, flags: { currentSkills?: true }) => {
      const params = { session, current_skills: flags.currentSkills };
      const { turns, not_rechecked, difference } = await ask('replay', params, (text) => print(escapeControls(text)));
      if (difference) {
        process.exitCode = 1;
        printLines(['', difference.diff.trimEnd()]);
        throw failure(`the replay differs from the log at seq ${difference.seq}.`);
      }
      const skipped = not_rechecked > 0 ? ` ${count(not_rechecked, 'turn')} could not be rechecked.` : '';
      note(`Replayed ${count(turns, 'turn')}, with no difference.${skipped}`);
    });
}
