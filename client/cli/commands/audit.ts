import type { Command } from 'commander';
import { failure, refusal } from '../../../shared/errors.ts';
import { escapeControls, oneLine } from '../../../shared/escape.ts';
import type { Seal, Verification } from '../../../shared/protocol/views.ts';
import { count, deletion, grouped } from '../../../shared/wording.ts';
import type { Client } from '../../connection/client.ts';
import { print, printLines, printNote, warn } from '../../terminal/output.ts';
import { absolutePath, sha256, wholeNumber } from '../arguments/values.ts';
import { readSeal, writeSeal } from '../seal-file.ts';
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

export function defineSeal(command: Command, client: Client): void {
  command
    .description("write a signed list of every session's head, to keep elsewhere")
    .argument('<file>', 'a new file; the signature goes in FILE.sig', absolutePath)
    .requiredOption('--key <file>', 'sign with this SSH key', absolutePath)
    .addHelpText('after', examples('annal seal "seal-$(date +%F).txt" --key ~/.ssh/id_ed25519'))
    .action(async (file: string, { key }: { key: string }) => {
      const seal = await ask(client, 'seal', {});
      writeSeal(file, seal, key);
      printLines([`Sealed ${count(seal.sessions.length, 'session')} in ${file}. Keep it and its .sig somewhere else.`]);
    });
}

type VerifyFlags = JsonFlag & {
  head?: string;
  file?: string;
  seal?: string;
  signers?: string;
  allowRedacted?: true;
  allowDeleted?: true;
  files?: true;
};

/** The seal that the flags name, once its signature has been checked and told. */
async function sealOf({ seal: file, signers, allowDeleted, json }: VerifyFlags): Promise<Seal | undefined> {
  if (!file && (signers || allowDeleted))
    throw refusal(`${signers ? '--signers' : '--allow-deleted'} needs --seal FILE.`);
  if (!file) return undefined;
  if (!signers) throw refusal('--seal needs --signers FILE, which lists the keys that you trust.');
  const { seal, signed } = await readSeal(file, signers);
  const told = `Seal of ${count(seal.sessions.length, 'session')} at ${seal.time}, signed by ${signed.principal} (${signed.fingerprint}).`;
  if (json) printNote(told);
  else printLines([told]);
  return seal;
}

export function defineVerify(command: Command, client: Client): void {
  command
    .description('check the hash chain and stored requests of one session, or of all')
    .addArgument(sessionArgument('[session]'))
    .option('--head <hash>', 'also require this event, with nothing up to it redacted since', sha256)
    .option('--seal <file>', 'also require every session of this seal, up to its head', absolutePath)
    .option('--signers <file>', "the keys that may have signed it, as in OpenSSH's allowed_signers", absolutePath)
    .option('--allow-redacted', 'with --head or --seal, accept later redactions')
    .option('--allow-deleted', 'with --seal, accept sessions that "annal delete" removed')
    .option('--files', 'also compare the outputs on disk with their recorded hashes')
    .option('--file <path>', 'check an export instead of the database', absolutePath)
    .addOption(jsonOption())
    .addHelpText(
      'after',
      examples(
        'annal verify',
        'annal verify --seal seal.txt --signers allowed_signers --files',
        'annal verify --file research.jsonl --head "$(cat head.txt)"',
      ),
    )
    .action(async (session: string | undefined, flags: VerifyFlags) => {
      const { head, file, files, allowRedacted: allow_redacted, allowDeleted: allow_deleted } = flags;
      if (session && file) throw refusal('--file checks the session in that export. Leave out the session, or --file.');
      const seal = await sealOf(flags);
      const results = await ask(client, 'verify', { session, head, file, files, seal, allow_redacted, allow_deleted });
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
  sealed,
  deleted,
  outputs,
}: Verification): string[] {
  const size = `${count(events, 'event')}${sealed ? `, ${grouped(sealed)} sealed` : ''}`;
  return [
    `${session_id}  ${ok ? 'ok' : 'FAULT'}  ${deleted ? oneLine(deletion(deleted)) : size}${head === null ? '' : `  head ${head}`}`,
    ...faults.map(({ seq, message }) => `  ${seq === null ? '' : `seq ${seq}: `}${oneLine(message)}`),
    ...(redacted.length > 0 ? [`  redacted: seq ${redacted.join(', ')}`] : []),
    ...(outputs?.matched ? [`  ${count(outputs.matched, 'output')} as recorded`] : []),
    ...(outputs?.unchecked ?? []).map((path) => `  not checked, since it was not written here: ${oneLine(path)}`),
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
