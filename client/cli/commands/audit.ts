import type { Command } from 'commander';
import { failure, refusal } from '../../../shared/errors.ts';
import { escapeControls } from '../../../shared/escape.ts';
import type { Verification } from '../../../shared/protocol/views.ts';
import { count } from '../../../shared/wording.ts';
import type { Client } from '../../connection/client.ts';
import { print, printLines, printNote, warn } from '../../terminal/output.ts';
import { absolutePath, sha256, wholeNumber } from '../arguments/values.ts';
import { ask } from './ask.ts';
import { examples, type JsonFlag, jsonOption, sessionArgument, show } from './parts.ts';

export function defineRequest(command: Command, client: Client): void {
  command
    .description('print the body of a model request, byte for byte as it was sent')
    .addArgument(sessionArgument())
    .argument('[n]', 'which request, from 1 (default: the last)', wholeNumber(1))
    .addHelpText('after', examples('annal request research 1 | jq .messages'))
    .action(async (session: string, number: number | undefined) => {
      const { redacted } = await ask(client, 'request', { session, number });
      if (redacted) warn('text in this request has been redacted since, so these are not the bytes that were sent.');
    });
}

type VerifyFlags = JsonFlag & { head?: string; file?: string; allowRedacted?: true };

export function defineVerify(command: Command, client: Client): void {
  command
    .description('check the hash chain and stored requests of one session, or of all')
    .addArgument(sessionArgument('[session]'))
    .option('--head <hash>', 'also require this event, with nothing up to it redacted since', sha256)
    .option('--allow-redacted', 'with --head, accept later redactions')
    .option('--file <path>', 'check an export instead of the database', absolutePath)
    .addOption(jsonOption())
    .addHelpText('after', examples('annal verify', 'annal verify --file research.jsonl --head "$(cat head.txt)"'))
    .action(async (session: string | undefined, flags: VerifyFlags) => {
      const { head, file, allowRedacted } = flags;
      if (session && file) throw refusal('--file checks the session in that export. Leave out the session, or --file.');
      const results = await ask(client, 'verify', { session, head, file, allow_redacted: allowRedacted });
      if (results.some(({ ok }) => !ok)) process.exitCode = 1;
      show(results, flags, (all) => (all.length === 0 ? ['No sessions yet.'] : all.flatMap(verdictLines)));
    });
}

function verdictLines({
  session_id,
  ok,
  count: events,
  head,
  faults,
  redacted,
  subagents = [],
}: Verification): string[] {
  return [
    `${session_id}  ${ok ? 'ok' : 'FAULT'}  ${count(events, 'event')}${head === null ? '' : `  head ${head}`}`,
    ...faults.map(({ seq, message }) => `  ${seq === null ? '' : `seq ${seq}: `}${message}`),
    ...(redacted.length > 0 ? [`  redacted: seq ${redacted.join(', ')}`] : []),
    ...subagents
      .flatMap((one) => verdictLines({ ...one, faults: [] }))
      .map((line) => `  ${line.replace(/^\b/, 'subagent ')}`),
  ];
}

export function defineReplay(command: Command, client: Client): void {
  command
    .description('decide a session again from its recorded inputs, offline, and compare')
    .addArgument(sessionArgument())
    .option('--current-skills', "expand today's skill files instead of the recorded ones")
    .addHelpText('after', examples('annal replay research --current-skills'))
    .action(async (session: string, flags: { currentSkills?: true }) => {
      const params = { session, current_skills: flags.currentSkills };
      const { turns, not_rechecked, difference } = await ask(client, 'replay', params, (text) =>
        print(escapeControls(text)),
      );
      if (difference) {
        process.exitCode = 1;
        printLines(['', difference.diff.trimEnd()]);
        throw failure(
          `the replay differs from the log at seq ${difference.seq}${difference.subagent ? ` of subagent ${difference.subagent}` : ''}.`,
        );
      }
      const skipped = not_rechecked > 0 ? ` ${count(not_rechecked, 'turn')} could not be rechecked.` : '';
      printNote(`Replayed ${count(turns, 'turn')}, with no difference.${skipped}`);
    });
}
