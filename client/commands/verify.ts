import type { Command } from 'commander';
import { refusal } from '../../shared/errors.ts';
import type { Verification } from '../../shared/protocol/views.ts';
import { count } from '../../shared/wording.ts';
import { absolutePath, sha256 } from '../arguments/values.ts';
import { ask } from '../requests/ask.ts';
import { examples, type JsonFlag, jsonOption, sessionArgument, show } from './parts.ts';

type Flags = JsonFlag & { head?: string; file?: string; allowRedacted?: true };

export function defineVerify(command: Command): void {
  command
    .description('check the hash chain and stored requests of one session, or of all')
    .addArgument(sessionArgument('[session]'))
    .option('--head <hash>', 'also require this event, with nothing up to it redacted since', sha256)
    .option('--allow-redacted', 'with --head, accept later redactions')
    .option('--file <path>', 'check an export instead of the database', absolutePath)
    .addOption(jsonOption())
    .addHelpText('after', examples('annal verify', 'annal verify --file research.jsonl --head "$(cat head.txt)"'))
    .action(async (session: string | undefined, flags: Flags) => {
      const { head, file, allowRedacted } = flags;
      if (session && file) throw refusal('--file checks the session in that export. Leave out the session, or --file.');
      const results = await ask('verify', { session, head, file, allow_redacted: allowRedacted });
      if (results.some(({ ok }) => !ok)) process.exitCode = 1;
      show(results, flags, (all) => (all.length === 0 ? ['No sessions yet.'] : all.flatMap(render)));
    });
}

function render({ session_id, ok, count: events, head, faults, redacted }: Verification): string[] {
  return [
    `${session_id}  ${ok ? 'ok' : 'FAULT'}  ${count(events, 'event')}${head === null ? '' : `  head ${head}`}`,
    ...faults.map(({ seq, message }) => `  ${seq === null ? '' : `seq ${seq}: `}${message}`),
    ...(redacted.length > 0 ? [`  redacted: seq ${redacted.join(', ')}`] : []),
  ];
}
