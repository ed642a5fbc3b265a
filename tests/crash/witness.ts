import { randomUUID } from 'node:crypto';
import type { Connection } from '../../client/connection/connection.ts';
import type { TurnOptions } from '../../shared/events/turn.ts';
import type { Item } from '../../shared/protocol/methods.ts';
import type { TurnEnd } from '../../shared/protocol/views.ts';

/** A connection, and who is told of each frame that it gets. */
export type Line = { connection: Connection; onFrame?: (item: Item) => void };

/** One session's client. It outlives the daemons, and remembers all that they have told it. */
export class Witness {
  readonly session = randomUUID();
  /** The text of each acknowledged prompt, by `seq`. */
  readonly prompts = new Map<number, string>();
  /** The hash of each event shown, by `seq`. */
  readonly events = new Map<number, string>();
  /** The text shown of each reply, by its request's `seq`. */
  readonly replies = new Map<number, string>();
  /** How many prompts have been sent to the latest daemon, and not acknowledged. */
  unacknowledged = 0;
  /** The last `seq` at the latest check. */
  checkedUpTo = 0;
  rounds = 0;

  async say({ connection, onFrame }: Line, text: string, options: TurnOptions = {}): Promise<TurnEnd> {
    const exists = this.prompts.size > 0 || this.checkedUpTo > 0;
    const target = exists ? { resume: this.session } : { id: this.session };
    this.unacknowledged++;
    const end = await connection.request('prompt', { command: randomUUID(), text, target, options }, (item) => {
      this.#note(item, text);
      onFrame?.(item);
    });
    if (end?.exit !== 0 && end?.exit !== 3) throw new Error(`the turn of "${text}" failed: ${end?.error}`);
    return end;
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
