import { setTimeout as sleep } from 'node:timers/promises';
import { Argument, type Command } from 'commander';
import { refusal } from '../../../shared/errors.ts';
import { glimpse } from '../../../shared/escape.ts';
import type { InboxEntry } from '../../../shared/protocol/views.ts';
import { sign } from '../../../shared/signatures.ts';
import { signedText } from '../../../shared/steps.ts';
import { count } from '../../../shared/wording.ts';
import { type Client, newCommandId } from '../../connection/client.ts';
import { printNote } from '../../terminal/output.ts';
import { listedId, listing, localTime, table } from '../../terminal/table.ts';
import { absolutePath, nonEmpty } from '../arguments/values.ts';
import { ask } from './ask.ts';
import { examples, type JsonFlag, jsonOption, show } from './parts.ts';

const POLL_MS = 1000;

const questionArgument = (name = '<question>'): Argument =>
  new Argument(name, "a question's id, or a unique prefix of it").argParser(nonEmpty);

const rowOf = ({ id, kind, asked, session_id, text }: InboxEntry): string[] => [
  id,
  kind,
  localTime(asked),
  listedId(session_id),
  glimpse(text),
];

function entryLines(entries: InboxEntry[], isWhole: boolean): string[] {
  if (isWhole) return entries.flatMap(({ text }) => text.split('\n'));
  return listing(['QUESTION', 'KIND', 'ASKED', 'SESSION', 'TEXT'], entries.map(rowOf), 'No question is open.');
}

export function defineInbox(command: Command, client: Client): void {
  command
    .description('list the open questions of all sessions, or show one in full')
    .addArgument(questionArgument('[question]'))
    .option('-f, --follow', 'go on, with a line for each new one')
    .addOption(jsonOption())
    .addHelpText(
      'after',
      examples('annal inbox 9c41', 'annal inbox --follow --json | while read -r question; do …; done'),
    )
    .action(async (question: string | undefined, flags: JsonFlag & { follow?: true }) => {
      if (flags.follow && question) throw refusal('--follow is for all questions. Leave out one of the two.');
      if (flags.follow) return follow(client, flags);
      show(await ask(client, 'inbox', { question }), flags, (entries) => entryLines(entries, question !== undefined));
    });
}

/** It asks again and again, since a question may come from any machine and the daemon may be replaced meanwhile. */
async function follow(client: Client, flags: JsonFlag): Promise<never> {
  let entries = await ask(client, 'inbox', {});
  const observer = client.observer(() => {});
  for (let shown = new Set<string>(); ; entries = await observer.request('inbox', {})) {
    for (const entry of entries) if (!shown.has(entry.id)) show(entry, flags, () => table([rowOf(entry)]));
    shown = new Set(entries.map(({ id }) => id));
    await sleep(POLL_MS);
  }
}

export function defineApprove(command: Command, client: Client): void {
  command
    .description("approve a flow's step; this runs nothing")
    .addArgument(questionArgument())
    .option('--reason <text>', 'why, for the record', nonEmpty)
    .option('--key <file>', 'sign with this SSH key, where the step lists signers', absolutePath)
    .addOption(jsonOption())
    .addHelpText(
      'after',
      examples('annal inbox 9c41', 'annal approve 9c41 --key ~/.ssh/id_ed25519 --reason "notes read"'),
    )
    .action(async (typed: string, { reason, key, ...flags }: JsonFlag & { reason?: string; key?: string }) => {
      const [entry] = await ask(client, 'inbox', { question: typed });
      if (entry && !flags.json) printNote(`${entry.text}\n`);
      const signature = entry && key ? sign(signedText(entry, reason ?? null), key) : undefined;
      const verdict = await ask(client, 'approve', {
        command: newCommandId(),
        question: entry?.id ?? typed,
        reason,
        signature,
      });
      show(verdict, flags, ({ missing, run }) => [
        missing > 0
          ? `Approved. It needs ${count(missing, 'more approval')}.`
          : `Approved. Unless a client is waiting, go on with: annal resume ${run}`,
      ]);
    });
}

export function defineReject(command: Command, client: Client): void {
  command
    .description("reject a flow's step, which cancels its run")
    .addArgument(questionArgument())
    .requiredOption('--reason <text>', 'why, for whoever started the run', nonEmpty)
    .addOption(jsonOption())
    .action(async (question: string, { reason, ...flags }: JsonFlag & { reason: string }) =>
      show(await ask(client, 'reject', { command: newCommandId(), question, reason }), flags, ({ run }) => [
        `Rejected. Run ${run} is cancelled.`,
      ]),
    );
}
