import { isRefusal, messageOf } from '../../../shared/errors.ts';
import type { TurnOptions } from '../../../shared/events/turn.ts';
import { emptyEnd } from '../../../shared/protocol/empty-end.ts';
import type { Item, ParamsOf } from '../../../shared/protocol/methods.ts';
import type { TurnEnd } from '../../../shared/protocol/views.ts';
import { type Accepted, cancelPrompt } from '../../connection/cancelling.ts';
import type { Client } from '../../connection/client.ts';
import { onInterrupt } from '../../terminal/interrupt.ts';
import { warn } from '../../terminal/output.ts';
import { patiently } from '../patiently.ts';
import type { Printer } from './printer.ts';

const ENDING_SIGNALS = ['SIGTERM', 'SIGHUP', 'SIGQUIT'];

/** An end that the daemon did not report. Once a prompt is stored, what its turn has spent is not known here. */
function ownEnd(exit: TurnEnd['exit'], text: string, session_id: string | null): TurnEnd {
  const duration_ms = Math.round(process.uptime() * 1000);
  return emptyEnd(exit, text, { session_id, duration_ms, total_cost_usd: session_id === null ? 0 : null });
}

export function endOfError(error: unknown, sessionId: string | null): TurnEnd {
  return ownEnd(isRefusal(error) ? 2 : 1, messageOf(error), sessionId);
}

export const endOfInterrupt = (sessionId: string | null): TurnEnd => ownEnd(130, 'cancelled.', sessionId);

const endOfDetach = (sessionId: string | null): TurnEnd => ownEnd(0, sessionId ?? '', sessionId);

/** All of a prompt's request but its text. */
export type PromptParams = Omit<ParamsOf<'prompt'>, 'command' | 'text'>;

/** Sends a prompt, a rerun, a resume or an attach. */
type Send = (client: Client, onItem: (item: Item) => void) => Promise<TurnEnd | null>;

type Manner = { cancel_on_exit?: boolean | undefined; options?: TurnOptions | undefined };

/** Shows a turn to its end, whatever that is. Ctrl-C cancels this prompt alone; a second one leaves without waiting. */
export async function watchTurn(client: Client, send: Send, printer: Printer, manner: Manner = {}): Promise<TurnEnd> {
  let accepted: Accepted | undefined;
  let interrupted = false;
  let cancelling: Promise<boolean> | undefined;
  const sessionId = (): string | null => accepted?.session_id ?? null;

  function cancelOnceStored(): void {
    if (!interrupted || !accepted || cancelling) return;
    cancelling = cancelPrompt(client, accepted);
    // With no turn to cancel, it was only waiting, and the question stays open for whoever is to answer it.
    if (manner.options?.wait) void cancelling.then((cancelled) => cancelled || leaveAtOnce());
  }

  function leaveAtOnce(): never {
    printer.end(endOfInterrupt(sessionId()));
    process.exit();
  }

  const restore = onInterrupt(() => {
    if (interrupted) leaveAtOnce();
    interrupted = true;
    cancelOnceStored();
  });
  const leave = (signal: NodeJS.Signals): void => {
    if (accepted && !manner.cancel_on_exit) warn(`the turn goes on. To stop it: annal cancel ${accepted.session_id}`);
    process.kill(process.pid, signal);
  };
  for (const signal of ENDING_SIGNALS) process.once(signal, leave);
  const onItem = (item: Item): void => {
    if (item.kind === 'accepted') accepted = item;
    cancelOnceStored();
    printer.item(item);
  };
  const reported = await (manner.options?.wait
    ? patiently(client, (via) => send(via, onItem))
    : send(client, onItem)
  ).catch((error: unknown) => endOfError(error, sessionId()));

  // The turn may have stopped for a question, or been detached from, just before the cancel reached it.
  const overtaken = (await cancelling) && reported?.exit !== 130;
  const end = overtaken ? endOfInterrupt(sessionId()) : (reported ?? endOfDetach(sessionId()));
  restore();
  for (const signal of ENDING_SIGNALS) process.off(signal, leave);
  printer.end(end);
  return end;
}
