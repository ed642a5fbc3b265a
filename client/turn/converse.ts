import { refusal } from '../../shared/errors.ts';
import type { TurnEnd } from '../../shared/protocol/views.ts';
import { endOfError, endOfInterrupt } from '../formats/ends.ts';
import { type OutputFlags, type Printer, printerFor } from '../formats/index.ts';
import { promptsIn } from '../io/input-lines.ts';
import { onInterrupt } from '../io/interrupt.ts';
import { printJson } from '../io/output.ts';
import { type Envelope, sendPrompt } from './prompt.ts';

/** `--input-format stream-json`: a turn for each line, in one session. It exits as its first failed turn, else its last. */
export async function converse(first: Envelope, flags: OutputFlags): Promise<void> {
  // `json` is one object however many turns there are, so it is held back until the end.
  const holdsBack = flags.outputFormat === 'json';
  const printer = (): Required<Printer> => printerFor(flags, holdsBack ? { end() {} } : undefined);
  let session: string | null = null;
  let outcome: TurnEnd | undefined;

  function finish(end: TurnEnd): never {
    process.exitCode = end.exit;
    if (holdsBack) printJson(end.result);
    process.exit();
  }

  function abort(end: TurnEnd): never {
    printer().end(end);
    finish(end);
  }

  onInterrupt(() => abort(endOfInterrupt(session)));
  try {
    for await (const text of promptsIn(process.stdin)) {
      const envelope: Envelope = session === null ? first : { target: { resume: session }, options: first.options };
      const end = await sendPrompt(text, envelope, printer());
      if (end.exit === 130) finish(end);
      session ??= end.result.session_id;
      if (outcome?.exit !== 1 && outcome?.exit !== 2) outcome = end;
    }
    if (!outcome) throw refusal('standard input held no prompt. Write one JSON message a line.');
    finish(outcome);
  } catch (error) {
    abort(endOfError(error, session));
  }
}
