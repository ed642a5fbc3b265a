import { refusal } from '../../shared/errors.ts';
import { PROMPT_BYTES } from '../../shared/limits.ts';
import type { ParamsOf } from '../../shared/protocol/methods.ts';
import type { TurnEnd } from '../../shared/protocol/views.ts';
import { endOfInterrupt } from '../formats/ends.ts';
import { type OutputFlags, type Printer, printerFor, reportEnd } from '../formats/index.ts';
import { onInterrupt } from '../io/interrupt.ts';
import { readData, readText } from '../io/stdin.ts';
import { follow, newCommandId } from '../requests/request.ts';
import { watchTurn } from './watch.ts';

/** All of a prompt's request but its text. */
export type Envelope = Omit<ParamsOf<'prompt'>, 'command' | 'text'>;

const TOO_LARGE =
  'the prompt is over the limit of 1 MB. Give a short prompt, and pipe the rest or attach it with --file.';

function checked(text: string): string {
  if (text.trim() === '') throw refusal('the prompt is empty. Give it as an argument, or on standard input.');
  if (Buffer.byteLength(text) > PROMPT_BYTES) throw refusal(TOO_LARGE);
  return text;
}

export function sendPrompt(text: string, envelope: Envelope, printer: Required<Printer>): Promise<TurnEnd> {
  return watchTurn(
    async (onItem) => follow('prompt', { ...envelope, command: newCommandId(), text: checked(text) }, onItem),
    printer,
  );
}

/** One turn. Standard input is the prompt if there is none, and otherwise data beside it. */
export async function promptOnce(
  prompt: string | undefined,
  envelope: Envelope,
  flags: OutputFlags & { stdin?: true },
): Promise<void> {
  onInterrupt(() => {
    reportEnd(flags.outputFormat, endOfInterrupt(null));
    process.exit();
  });
  const wait = flags.stdin ?? false;
  const text = checked(prompt ?? (await readText({ wait, tooLarge: TOO_LARGE })));
  const stdin = prompt === undefined ? undefined : await readData(wait);
  await sendPrompt(text, { ...envelope, stdin }, printerFor(flags));
}
