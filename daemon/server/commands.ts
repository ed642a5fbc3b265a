import { refusal } from '../../shared/errors.ts';
import type { Event } from '../../shared/events/index.ts';
import { Queues } from '../queues.ts';
import type { EventStore } from '../store/event-store.ts';
import { decodeEvent } from '../store/stored-event.ts';

/** The input by which a command took effect. */
export type Recorded = { session: string; event: Event };

type Command<T> = {
  /** Does the work. It resolves only once the command's input, if it has one, is committed. */
  first(): Promise<T>;
  /** Whether that input is what this request would have recorded. */
  isSame(recorded: Recorded): boolean | Promise<boolean>;
  again(recorded: Recorded): T | Promise<T>;
};

/** Lets each command take effect once, however often and over however many connections it is sent. */
export class Commands {
  readonly #store: EventStore;
  readonly #queues = new Queues();

  constructor(store: EventStore) {
    this.#store = store;
  }

  once<T>(command: string, { first, isSame, again }: Command<T>): Promise<T> {
    return this.#queues.run(command, async () => {
      const found = await this.#store.findCommand(command);
      if (!found) return first();
      const recorded = { session: found.origin, event: decodeEvent(found) };
      if (await isSame(recorded)) return again(recorded);
      throw refusal(
        `the command id ${JSON.stringify(command)} was used for another request (event ${found.seq} of session ${found.origin}). Give each request an id of its own.`,
      );
    });
  }
}
