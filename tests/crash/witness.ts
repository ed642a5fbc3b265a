import { randomUUID } from 'node:crypto';
import type { Connection } from '../../client/connection/connection.ts';
import type { TurnOptions } from '../../shared/events/turn.ts';
import type { Item } from '../../shared/protocol/methods.ts';
import type { TurnEnd } from '../../shared/protocol/views.ts';

/** A connection, and who is told of each frame that it gets and each approval that it gives. */
export type Line = { connection: Connection; onFrame?: (item: Item) => void; onApproved?: () => void };

/** One session's client. It outlives the daemons, and remembers all that they have told it. */
export class Witness {
  readonly session = randomUUID();
  /** The text of each acknowledged prompt, by `seq`. */
  readonly prompts = new Map<number, string>();
  /** The hash of each event shown, by `seq`. */
  readonly events = new Map<number, string>();
  /** The text shown of each reply, by its request's `seq`. */
  readonly replies = new Map<number, string>();
  /** The questions whose approval was acknowledged. */
  readonly approvals = new Set<string>();
  /** How many prompts have been sent to the latest daemon, and not acknowledged. */
  unacknowledged = 0;
  /** The last `seq` at the latest check. */
  checkedUpTo = 0;
  rounds = 0;
  /** The errors with which a turn may end. */
  protected readonly expectedFailure: RegExp | null = null;

  get exists(): boolean {
    return this.prompts.size > 0 || this.checkedUpTo > 0;
  }

  say(line: Line, text: string, options: TurnOptions = {}): Promise<TurnEnd> {
    const target = this.exists ? { resume: this.session } : { id: this.session };
    return this.#turn(line, text, (onItem) =>
      line.connection.request('prompt', { command: randomUUID(), text, target, options }, onItem),
    );
  }

  resume(line: Line, run: string, options: TurnOptions): Promise<TurnEnd> {
    return this.#turn(line, `(resume ${run})`, (onItem) =>
      line.connection.request('resume', { command: randomUUID(), run, options }, onItem),
    );
  }

  async #turn(
    { onFrame }: Line,
    text: string,
    send: (onItem: (item: Item) => void) => Promise<TurnEnd | null>,
  ): Promise<TurnEnd> {
    this.unacknowledged++;
    const end = await send((item) => {
      this.#note(item, text);
      onFrame?.(item);
    });
    if (end?.exit === 0 || end?.exit === 3 || (end?.exit === 1 && this.expectedFailure?.test(end.error ?? '')))
      return end;
    throw new Error(`the turn of "${text}" failed: ${end?.error}`);
  }

  #note(item: Item, prompt: string): void {
    if (item.kind === 'accepted') {
      this.unacknowledged--;
      this.prompts.set(item.seq, prompt);
    }
    if (item.kind === 'event') this.events.set(item.event.seq, item.event.hash);
    if (item.kind === 'delta') this.replies.set(item.request, (this.replies.get(item.request) ?? '') + item.text);
  }
}
