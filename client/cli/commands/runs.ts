import { type Command, Option } from 'commander';
import { AnnalError } from '../../../shared/errors.ts';
import type { Event, EventType } from '../../../shared/events/index.ts';
import type { Item, ParamsOf } from '../../../shared/protocol/methods.ts';
import type { RunView, TurnEnd } from '../../../shared/protocol/views.ts';
import { runsOf } from '../../../shared/runs.ts';
import { FILES_DIFFER } from '../../../shared/wording.ts';
import type { Client } from '../../connection/client.ts';
import { newCommandId } from '../../connection/client.ts';
import { printLines, printRecorded, warn } from '../../terminal/output.ts';
import { section } from '../../terminal/table.ts';
import { runLines } from '../../terminal/views.ts';
import { addNewSessionFlags, type NewSessionFlags, targetOf } from '../arguments/session-flags.ts';
import { addOutputFlags, addTurnFlags, type TurnFlags, turnOptions } from '../arguments/turn-flags.ts';
import { folder, nonEmpty } from '../arguments/values.ts';
import { itemsFor, printerFor } from '../print/printer.ts';
import { watchTurn } from '../print/turn.ts';
import { readData } from '../stdin.ts';
import { ask } from './ask.ts';
import { timeline } from './log.ts';
import { examples, type JsonFlag, jsonOption, requireYes, runArgument, show } from './parts.ts';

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

type RerunFlags = NewSessionFlags & TurnFlags & { currentSkills?: true };

export function defineRerun(command: Command, client: Client): void {
  command
    .description('run a skill again, live, in a fork made just before that run')
    .addArgument(runArgument())
    .option('--current-skills', "use today's skill and scripts instead of the recorded ones")
    .addOption(new Option('-p, --print').hideHelp())
    .addHelpText('after', examples('annal rerun 3f2a --yes --model opus'));
  addOutputFlags(addTurnFlags(addNewSessionFlags(command))).action(async (run: string, flags: RerunFlags) => {
    const params = { ...(await turnParams(flags)), run, current_skills: flags.currentSkills };
    await watchTurn(client, (via, onItem) => rerun(via, params, onItem), printerFor(flags), params);
  });
}

/** It takes a file as it is today only with a yes. */
async function rerun(client: Client, params: ParamsOf<'rerun'>, onItem: (item: Item) => void): Promise<TurnEnd | null> {
  try {
    return await client.request('rerun', { ...params, only_recorded: !params.options?.yes }, onItem);
  } catch (error) {
    if (!(error instanceof AnnalError && error.message.startsWith(FILES_DIFFER))) throw error;
    warn(error.message);
    await requireYes("run it with today's", async () => "Run it with today's?");
    const isRepeat = (item: Item): boolean => item.kind === 'notice' && item.text.startsWith(`${error.message}\n`);
    return client.request('rerun', params, (item) => (isRepeat(item) ? undefined : onItem(item)));
  }
}

export function defineResume(command: Command, client: Client): void {
  command
    .description("go on with a flow's steps, after an approval or at the step that failed")
    .addArgument(runArgument())
    .addOption(new Option('-p, --print').hideHelp())
    .option('--cwd <dir>', "move the run's session to this directory", folder)
    .addHelpText('after', examples('annal resume 3f2a', 'annal resume 3f2a --wait'));
  addOutputFlags(addTurnFlags(command)).action(async (run: string, flags: RerunFlags) => {
    const params = { ...(await turnParams(flags)), run, target: { cwd: flags.cwd } };
    await watchTurn(client, (via, onItem) => via.request('resume', params, onItem), printerFor(flags), params);
  });
}

async function turnParams(flags: RerunFlags): Promise<Omit<ParamsOf<'resume'>, 'run'>> {
  return {
    command: newCommandId(),
    target: targetOf(flags),
    options: await turnOptions(flags),
    ...itemsFor(flags),
    files: flags.file,
    stdin: flags.stdin && (await readData(true)),
    detach: flags.detach,
    cancel_on_exit: flags.cancelOnExit,
  };
}
