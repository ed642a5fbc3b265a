import type { Item } from '../../shared/protocol/methods.ts';
import type { TurnEnd } from '../../shared/protocol/views.ts';
import { endOfDetach, endOfError, endOfInterrupt } from '../formats/ends.ts';
import type { Printer } from '../formats/index.ts';
import { onInterrupt } from '../io/interrupt.ts';
import { newCommandId, request } from '../requests/request.ts';

type Accepted = Extract<Item, { kind: 'accepted' }>;

/** Sends a prompt, a rerun or an attach. */
type Send = (onItem: (item: Item) => void) => Promise<TurnEnd | null>;

/** Shows a turn to its end, whatever that is. Ctrl-C cancels this prompt alone; a second one leaves without waiting. */
export async function watchTurn(send: Send, printer: Required<Printer>): Promise<TurnEnd> {
  let accepted: Accepted | undefined;
  let interrupted = false;
  let cancelling: Promise<boolean> | undefined;
  const sessionId = (): string | null => accepted?.session_id ?? null;

  function cancelOnceStored(): void {
    if (interrupted && accepted) cancelling ??= cancel(accepted);
  }

  const restore = onInterrupt(() => {
    if (interrupted) {
      printer.end(endOfInterrupt(sessionId()));
      process.exit();
    }
    interrupted = true;
    cancelOnceStored();
  });
  const reported = await send((item) => {
    if (item.kind === 'accepted') accepted = item;
    cancelOnceStored();
    printer.item(item);
  }).catch((error: unknown) => endOfError(error, sessionId()));

  // The turn may have stopped for a question, or been detached from, just before the cancel reached it.
  const overtaken = (await cancelling) && reported?.exit !== 130;
  const end = overtaken ? endOfInterrupt(sessionId()) : (reported ?? endOfDetach(sessionId()));
  restore();
  printer.end(end);
  return end;
}

function cancel({ session_id: session, seq: prompt }: Accepted): Promise<boolean> {
  return request('cancel', { command: newCommandId(), session, prompt }).then(
    ({ cancelled }) => cancelled,
    // The turn's own request fails for the same cause, and reports it.
    () => false,
  );
}
