import { type Command, InvalidArgumentError, Option } from 'commander';
import { refusal } from '../../../shared/errors.ts';
import { clip } from '../../../shared/escape.ts';
import { describeProgress } from '../../../shared/wording.ts';
import { type Client, newCommandId } from '../../connection/client.ts';
import { printJson, printNote } from '../../terminal/output.ts';
import { nonEmpty, wholeNumber } from '../arguments/values.ts';
import { ask } from './ask.ts';
import { examples } from './parts.ts';

export function defineState(command: Command, client: Client): void {
  command
    .description("read and write a run's saved state, from a skill's scripts")
    .option('--skill <skill>', "act on this skill's latest run, not the session's", nonEmpty)
    .addOption(new Option('--session <session>', 'the session; tools are given it').env('ANNAL_SESSION'))
    .addHelpText(
      'after',
      examples(`annal state set step '{"done": 2}'`, 'annal state get step', 'annal state fail "the file has no rows"'),
    );

  function run(): { session: string; skill?: string } {
    const { session, skill } = command.opts<{ session?: string; skill?: string }>();
    if (!session) throw refusal("state is for a skill's scripts, which have ANNAL_SESSION. Elsewhere, give --session.");
    return { session, skill };
  }

  command
    .command('get')
    .description('print the state, or one key of it, as JSON')
    .argument('[key]', 'one that is not set prints null')
    .addOption(new Option('--json').hideHelp())
    .action(async (key: string | undefined) => {
      const state = await ask(client, 'state.get', run());
      printJson(key === undefined ? state : (new Map(Object.entries(state)).get(key) ?? null));
    });
  command
    .command('set')
    .description('save a value')
    .argument('<key>', 'its name', nonEmpty)
    .argument('<json>', 'its value', json)
    .action(async (key: string, value: unknown) => {
      await ask(client, 'state.set', { ...run(), command: newCommandId(), key, value });
    });
  command
    .command('clear')
    .description('empty the state')
    .action(async () => {
      await ask(client, 'state.clear', { ...run(), command: newCommandId() });
    });
  command
    .command('fail')
    .description('end the run as failed')
    .argument('<reason>', 'why', nonEmpty)
    .action(async (reason: string) => {
      await ask(client, 'state.fail', { ...run(), command: newCommandId(), reason });
    });
}

function json(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new InvalidArgumentError(`It must be JSON, so a string needs quotes of its own: '"text"'.`);
  }
}

export function defineProgress(command: Command, client: Client): void {
  command
    .description("report how far a skill's script has come")
    .argument('<text>', 'what it is doing', nonEmpty)
    .option('--done <n>', 'how much is done', wholeNumber(0))
    .option('--total <n>', 'how much there is', wholeNumber(0))
    .addHelpText('after', examples('annal progress "Reading rows" --done 40 --total 100'))
    .action(async (words: string, amounts: { done?: number; total?: number }) => {
      const progress = { text: clip(words), ...amounts };
      const session = client.place.env.ANNAL_SESSION;
      // A script that is run by hand, or in the background, reports to its own output.
      const { shown } = session ? await ask(client, 'progress', { session, ...progress }) : { shown: false };
      if (!shown) printNote(describeProgress(progress));
    });
}
