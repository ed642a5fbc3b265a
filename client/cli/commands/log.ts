import type { Command } from 'commander';
import { describer } from '../../../shared/descriptions.ts';
import { refusal } from '../../../shared/errors.ts';
import { clip, oneLine } from '../../../shared/escape.ts';
import type { Event } from '../../../shared/events/index.ts';
import type { SessionEvent } from '../../../shared/protocol/methods.ts';
import type { SearchHit } from '../../../shared/protocol/views.ts';
import type { Client } from '../../connection/client.ts';
import { warn } from '../../terminal/output.ts';
import { listedId, localTime, table } from '../../terminal/table.ts';
import { parseSince } from '../arguments/times.ts';
import { nonEmpty, wholeNumber } from '../arguments/values.ts';
import { patiently } from '../patiently.ts';
import { ask } from './ask.ts';
import { examples, type JsonFlag, jsonOption, sessionArgument, show } from './parts.ts';

type LogFlags = JsonFlag & { all?: true; since?: string; after?: number; follow?: true };

export function defineLog(command: Command, client: Client): void {
  command
    .description("print a session's events, or those of all")
    .addArgument(sessionArgument('[session]'))
    .option('--after <seq>', 'only the events after this one', wholeNumber(0))
    .option('--all', "every session's events, each line with its session")
    .option('--since <when>', 'with --all: from a date on, or a span such as 2h', (when) =>
      parseSince(when, new Date()),
    )
    .option('-f, --follow', 'go on printing events as they happen')
    .addOption(jsonOption())
    .addHelpText(
      'after',
      examples(
        'annal log research --follow',
        'annal log research --json --after 120',
        'annal log --all --follow --json --since 1h',
      ),
    )
    .action(async (session: string | undefined, flags: LogFlags) => {
      if (Boolean(flags.all) === (session !== undefined))
        throw refusal('give either a session or --all. "annal sessions" lists them.');
      if (flags.all && flags.after !== undefined) throw refusal('--after is for one session. With --all, use --since.');
      if (session === undefined) return printAll(client, flags);
      if (flags.since) throw refusal('--since goes with --all. For one session, use --after.');
      const linesOf = timeline();
      await client.request('log', { session, after: flags.after, follow: flags.follow }, (item) => {
        if (item.kind === 'event') show(item.event, flags, linesOf);
        if (item.kind === 'notice') warn(item.text);
      });
    });
}

async function printAll(client: Client, { since, follow, json }: LogFlags): Promise<void> {
  const timelines = new Map<string, (event: Event) => string[]>();
  const linesOf = (event: SessionEvent): string[] => {
    const own = timelines.get(event.session_id) ?? timeline();
    timelines.set(event.session_id, own);
    return own(event).map((line) => `${listedId(event.session_id)}  ${line}`);
  };
  const send = (via: Client): Promise<null> =>
    via.request('log.all', { since, follow }, (item) => {
      if (item.kind === 'logged') for (const event of item.events) show(event, { json }, linesOf);
      if (item.kind === 'notice') warn(item.text);
    });
  await (follow ? patiently(client, send) : send(client));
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
    .description('find text in prompts, replies, skill runs, commands, paths, URLs and the start of tool output')
    .argument('<text>', 'taken literally, in any letter case', nonEmpty)
    // The text may well start with a dash.
    .allowUnknownOption()
    .addOption(jsonOption())
    .addHelpText('after', examples('annal search "sales-2026.csv"'))
    .action(async (text: string, flags: JsonFlag) => show(await ask(client, 'search', { text }), flags, hitLines));
}

function hitLines(hits: SearchHit[]): string[] {
  if (hits.length === 0) return ['No match.'];
  const rows = hits.map(({ session_id, seq, snippet, kind, root }) => [
    listedId(session_id),
    String(seq),
    kind,
    root ? `(subagent of ${listedId(root)}) ${snippet}` : snippet,
  ]);
  return table([['SESSION', 'SEQ', 'KIND', 'TEXT'], ...rows]);
}
