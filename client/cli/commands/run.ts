import { type Command, Option } from 'commander';
import type { Event, EventType } from '../../../shared/events/index.ts';
import type { RunView } from '../../../shared/protocol/views.ts';
import { runsOf } from '../../../shared/runs.ts';
import type { Client } from '../../connection/client.ts';
import { printLines, printRecorded, warn } from '../../terminal/output.ts';
import { section } from '../../terminal/table.ts';
import { runLines } from '../../terminal/views.ts';
import { nonEmpty } from '../arguments/values.ts';
import { ask } from './ask.ts';
import { timeline } from './log.ts';
import { examples, type JsonFlag, jsonOption, runArgument, show } from './parts.ts';

export function defineRun(command: Command, client: Client): void {
  command
    .description('show one run in full')
    .addArgument(runArgument())
    .addOption(new Option('--source', 'print only the SKILL.md that ran, byte for byte').conflicts('json'))
    .addOption(
      new Option('--file <path>', "print only this file of the skill's folder, as it ran")
        .argParser(nonEmpty)
        .conflicts(['json', 'source']),
    )
    .addOption(jsonOption())
    .addHelpText(
      'after',
      examples(
        'annal run 3f2a',
        'annal run 3f2a --source | diff - skills/analyze/SKILL.md',
        'annal run 3f2a --file scripts/load.py',
      ),
    )
    .action(async (run: string, flags: JsonFlag & { source?: true; file?: string }) => {
      if (flags.source || flags.file) return printSource(client, run, flags.file);
      const view = await ask(client, 'run', { run });
      show(view, flags, runLines);
      if (!flags.json) printLines(section('Timeline', (await eventsOf(client, view)).flatMap(timeline())));
    });
}

async function printSource(client: Client, run: string, file?: string): Promise<void> {
  const { base64, redacted } = await ask(client, 'run.source', { run, file });
  printRecorded(Buffer.from(base64, 'base64'));
  if (redacted) warn("text in this skill has been masked or redacted, so these bytes do not have the run's hash.");
}

/** These name no run, and belong to whichever is open. */
const DURING_A_RUN: EventType[] = [
  'question.asked',
  'question.answered',
  'tool.started',
  'tool.finished',
  'tool.refused',
  'agent.started',
  'agent.reported',
];

/** The events about a run and its questions and tool calls, each after the prompt that led to it. */
async function eventsOf(client: Client, { id, session_id: session }: RunView): Promise<Event[]> {
  const events: Event[] = [];
  const queued = new Map<number, Event>();
  let cause: Event | undefined;
  let isOpen = false;
  await client.request('log', { session }, (item) => {
    if (item.kind !== 'event') return;
    const { event } = item;
    if (event.type === 'prompt.received') queued.set(event.seq, event);
    if (event.type === 'turn.started' || event.type === 'turn.resumed') {
      cause = queued.get(event.data.prompt);
      queued.delete(event.data.prompt);
    }
    if (!runsOf(event).includes(id) && !(isOpen && DURING_A_RUN.includes(event.type))) return;
    if (['run.started', 'run.resumed', 'run.ended'].includes(event.type)) isOpen = event.type !== 'run.ended';
    events.push(...(cause ? [cause] : []), event);
    cause = undefined;
  });
  return events;
}
