import type { Command } from 'commander';
import { wholeNumber } from '../arguments/values.ts';
import { warn } from '../io/output.ts';
import { timeline } from '../render/timeline.ts';
import { follow } from '../requests/request.ts';
import { examples, type JsonFlag, jsonOption, sessionArgument, show } from './parts.ts';

export function defineLog(command: Command): void {
  command
    .description("print a session's events")
    .addArgument(sessionArgument())
    .option('--after <seq>', 'only the events after this one', wholeNumber(0))
    .option('-f, --follow', 'go on printing events as they happen')
    .addOption(jsonOption())
    .addHelpText('after', examples('annal log research --follow', 'annal log research --json --after 120'))
    .action(async (session: string, flags: JsonFlag & { after?: number; follow?: true }) => {
      const linesOf = timeline();
      await follow('log', { session, after: flags.after, follow: flags.follow }, (item) => {
        if (item.kind === 'event') show(item.event, flags, linesOf);
        if (item.kind === 'notice') warn(item.text);
      });
    });
}
