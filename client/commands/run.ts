import { type Command, Option } from 'commander';
import type { Event, EventType } from '../../shared/events/index.ts';
import type { RunView } from '../../shared/protocol/views.ts';
import { runsOf } from '../../shared/runs.ts';
import { printLines, printRecorded } from '../io/output.ts';
import { runLines } from '../render/run.ts';
import { section } from '../render/table.ts';
import { timeline } from '../render/timeline.ts';
import { ask } from '../requests/ask.ts';
import { follow } from '../requests/request.ts';
import { examples, type JsonFlag, jsonOption, runArgument, show } from './parts.ts';

export function defineRun(command: Command): void {
  command
    .description('show one run in full')
    .addArgument(runArgument())
    .addOption(new Option('--source', 'print only the SKILL.md that ran, byte for byte').conflicts('json'))
    .addOption(jsonOption())
    .addHelpText('after', examples('annal run 3f2a', 'annal run 3f2a --source | diff - skills/analyze/SKILL.md'))
    .action(async (run: string, flags: JsonFlag & { source?: true }) => {
      if (flags.source) return printRecorded(Buffer.from((await ask('run.source', { run })).base64, 'base64'));
      const view = await ask('run', { run });
      show(view, flags, runLines);
      if (!flags.json) printLines(section('Timeline', (await eventsOf(view)).flatMap(timeline())));
    });
}

/** These name no run, and belong to whichever is open. */
const DURING_A_RUN: EventType[] = [
  'question.asked',
  'question.answered',
  'tool.started',
  'tool.finished',
  'tool.refused',
];

/** The events about a run and its questions and tool calls, each after the prompt that led to it. */
async function eventsOf({ id, session_id: session }: RunView): Promise<Event[]> {
  const events: Event[] = [];
  const queued = new Map<number, Event>();
  let cause: Event | undefined;
  let isOpen = false;
  await follow('log', { session }, (item) => {
    if (item.kind !== 'event') return;
    const { event } = item;
    if (event.type === 'prompt.received') queued.set(event.seq, event);
    if (event.type === 'turn.started' || event.type === 'turn.resumed') {
      cause = queued.get(event.data.prompt);
      queued.delete(event.data.prompt);
    }
    if (!runsOf(event).includes(id) && !(isOpen && DURING_A_RUN.includes(event.type))) return;
    if (event.type === 'run.started' || event.type === 'run.ended') isOpen = event.type === 'run.started';
    events.push(...(cause ? [cause] : []), event);
    cause = undefined;
  });
  return events;
}
