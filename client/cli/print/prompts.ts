import { refusal } from '../../../shared/errors.ts';
import { clip } from '../../../shared/escape.ts';
import { isObject } from '../../../shared/json.ts';
import { PROMPT_BYTES } from '../../../shared/limits.ts';
import type { TurnEnd } from '../../../shared/protocol/views.ts';
import { REPLACED_NOTE } from '../../../shared/text.ts';
import { type Client, newCommandId } from '../../connection/client.ts';
import { leaveSession } from '../../connection/leaving.ts';
import { onInterrupt } from '../../terminal/interrupt.ts';
import { printJson, warn } from '../../terminal/output.ts';
import type { HostFlags } from '../arguments/sdk-flags.ts';
import { readData, readText } from '../stdin.ts';
import { inputLines, nextPrompt, promptIn } from './input-lines.ts';
import { type OutputFlags, type Printer, printerFor, reportEnd } from './printer.ts';
import { endOfError, endOfInterrupt, type PromptParams, watchTurn } from './turn.ts';

const TOO_LARGE =
  'the prompt is over the limit of 1 MB. Give a short prompt, and pipe the rest or attach it with --file.';

function checked(text: string): string {
  if (text.trim() === '') throw refusal('the prompt is empty. Give it as an argument, or on standard input.');
  if (Buffer.byteLength(text) > PROMPT_BYTES) throw refusal(TOO_LARGE);
  return text;
}

function sendPrompt(client: Client, text: string, params: PromptParams, printer: Printer): Promise<TurnEnd> {
  if (text.includes('\uFFFD')) warn(`the prompt may be garbled. ${REPLACED_NOTE}`);
  const command = newCommandId();
  return watchTurn(
    client,
    async (via, onItem) => via.request('prompt', { ...params, command, text: checked(text) }, onItem),
    printer,
    params,
  );
}

/** One turn. Standard input is the prompt if there is none, and otherwise data beside it. */
export async function promptOnce(
  client: Client,
  prompt: string | undefined,
  params: PromptParams,
  flags: OutputFlags & { stdin?: true },
): Promise<void> {
  onInterrupt(() => {
    reportEnd(flags.outputFormat, endOfInterrupt(null));
    process.exit();
  });
  const wait = flags.stdin ?? false;
  const given = prompt ?? (await readText({ wait, tooLarge: TOO_LARGE }));
  const worktree = params.target?.worktree;
  if (given.trim() === '' && typeof worktree === 'string')
    throw refusal(
      `the prompt is empty: "${clip(worktree)}" names the worktree. If it is the prompt, put it before -w.`,
    );
  const text = checked(given);
  const stdin = prompt === undefined ? undefined : await readData(wait);
  await sendPrompt(client, text, { ...params, stdin }, printerFor(flags));
}

/** `--input-format stream-json`: a turn for each line, in one session. It exits as its first failed turn, else its last. */
export async function promptEachLine(client: Client, first: PromptParams, flags: HostFlags): Promise<void> {
  // `json` is one object however many turns there are, so it is held back until the end.
  const holdsBack = flags.outputFormat === 'json';
  const printer = (): Printer => printerFor(flags, holdsBack ? {} : undefined);
  const stays = !first.options?.ephemeral;
  let session: string | null = null;
  let outcome: TurnEnd | undefined;

  async function finish(end: TurnEnd): Promise<never> {
    process.exitCode = end.exit;
    if (holdsBack) printJson(end.result);
    onInterrupt(() => process.exit());
    if (session && stays) await leaveSession(client, session, 'other', first.options ?? {});
    process.exit();
  }

  function abort(end: TurnEnd): Promise<never> {
    printer().end(end);
    return finish(end);
  }

  onInterrupt(() => abort(endOfInterrupt(session)));
  try {
    const lines = inputLines(process.stdin);
    for await (const line of lines) {
      if (!outcome && (flags.permissionPromptTool || (isObject(line.value) && line.value.type === 'control_request'))) {
        const { Host } = await import('./sdk-host.ts');
        const host = new Host(client, first, flags);
        onInterrupt(() => abort(endOfInterrupt(host.session)));
        const last = await host.serve(line, lines);
        session = host.session;
        await finish(last);
      }
      const text = promptIn(line);
      const end = await sendPrompt(client, text, nextPrompt(first, session), printer());
      session ??= end.result.session_id;
      if (end.exit === 130) await finish(end);
      if (outcome?.exit !== 1 && outcome?.exit !== 2) outcome = end;
    }
    if (!outcome) throw refusal('standard input held no prompt. Write one JSON message a line.');
    await finish(outcome);
  } catch (error) {
    await abort(endOfError(error, session));
  }
}
