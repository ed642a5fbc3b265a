import type { Command } from 'commander';
import { describer } from '../../../shared/descriptions.ts';
import { clip, oneLine } from '../../../shared/escape.ts';
import type { Event } from '../../../shared/events/index.ts';
import type { SearchHit } from '../../../shared/protocol/views.ts';
import type { Client } from '../../connection/client.ts';
import { warn } from '../../terminal/output.ts';
import { listedId, localTime, table } from '../../terminal/table.ts';
import { nonEmpty, wholeNumber } from '../arguments/values.ts';
import { ask } from './ask.ts';
import { examples, type JsonFlag, jsonOption, sessionArgument, show } from './parts.ts';

export function defineLog(command: Command, client: Client): void {
  command
    .description("print a session's events")
    .addArgument(sessionArgument())
    .option('--after <seq>', 'only the events after this one', wholeNumber(0))
    .option('-f, --follow', 'go on printing events as they happen')
    .addOption(jsonOption())
    .addHelpText('after', examples('annal log research --follow', 'annal log research --json --after 120'))
    .action(async (session: string, flags: JsonFlag & { after?: number; follow?: true }) => {
      const linesOf = timeline();
      await client.request('log', { session, after: flags.after, follow: flags.follow }, (item) => {
        if (item.kind === 'event') show(item.event, flags, linesOf);
        if (item.kind === 'notice') warn(item.text);
      });
    });
}

/** Turns events, in order, into lines. Its columns are fixed, so that it can follow a live log. */
export function timeline(): (event: Event) => string[] {
  const describe = describer();
  let lastDay = '';
  return (event) => {
    const [day = '', time = ''] = localTime(event.time).split(' ');
    const head = day === lastDay ? [] : [day];
    lastDay = day;
    const { detail, text = '' } = describe(event);
    const words = text.trim();
    const fits = clip(words) === words;
    const columns = [String(event.seq).padStart(5), time, event.actor.padEnd(6), event.type.padEnd(17)];
    const line = [...columns, oneLine(fits && words ? `${detail}: ${words}` : detail)].join('  ').trimEnd();
    return [...head, line, ...(fits ? [] : words.split(/\r?\n/).map((more) => `${' '.repeat(7)}│ ${more}`))];
  };
}

export function defineSearch(command: Command, client: Client): void {
  command
    .description('find text in prompts, replies and skill runs')
    .argument('<text>', 'taken literally, in any letter case', nonEmpty)
    // The text may well start with a dash.
    .allowUnknownOption()
    .addOption(jsonOption())
    .addHelpText('after', examples('annal search "sales-2026.csv"'))
    .action(async (text: string, flags: JsonFlag) => show(await ask(client, 'search', { text }), flags, hitLines));
}

function hitLines(hits: SearchHit[]): string[] {
  if (hits.length === 0) return ['No match.'];
  const rows = hits.map(({ session_id, seq, snippet, root }) => [
    listedId(session_id),
    String(seq),
    root ? `(subagent of ${listedId(root)}) ${snippet}` : snippet,
  ]);
  return table([['SESSION', 'SEQ', 'TEXT'], ...rows]);
}
