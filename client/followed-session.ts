import { messageOf } from '../shared/errors.ts';
import type { Event, EventType } from '../shared/events/index.ts';
import type { Item, ParamsOf, Results } from '../shared/protocol/methods.ts';
import type { StatusView } from '../shared/protocol/views.ts';
import type { Client, OnOutage } from './connection/client.ts';
import { ConnectionLost } from './connection/connection.ts';
import { type Block, ConversationView } from './conversation/view.ts';

/** How much of a session's past is shown: about eighty plain turns. */
const RECENT_EVENTS = 600;
const CHANGES_STATUS: EventType[] = [
  'turn.started',
  'mode.changed',
  'model.requested',
  'agent.progressed',
  'todos.changed',
  'phase.changed',
  'step.started',
  'step.ended',
  'approval.given',
  'turn.paused',
  'turn.ended',
];

type Requester = Pick<Client, 'close'> & {
  request<M extends 'status' | 'log'>(
    method: M,
    params: ParamsOf<M>,
    onItem?: (item: Item) => void,
  ): Promise<Results[M]>;
};

/** A `Client`, or the page's way to one. */
export type Source = { observer(onOutage: OnOutage): Requester };

/** Something changed. `blocks` are new, and `events` are what they tell of. */
type OnNews = (blocks: Block[], events: Event[]) => void;

/** A session's conversation and status, kept up to date across daemons until it is closed. */
export class FollowedSession {
  readonly id: string;
  readonly conversation = new ConversationView();
  /** Null until the session's past has been read. */
  status: StatusView | null = null;
  /** How many of its first events are left out. */
  skipped = 0;
  /** Why nothing is arriving, while that is so. */
  trouble: string | null = null;
  /** Resolves once nothing more can arrive. */
  readonly ended: Promise<void>;
  readonly #client: Requester;
  #onNews: OnNews;
  /** The past is held back and shown at once, so that no question of long ago seems open for a moment. */
  readonly #held: { blocks: Block[]; events: Event[] } = { blocks: [], events: [] };
  #statusDue = false;

  constructor(client: Source, id: string, onNews: OnNews, pastEvents = RECENT_EVENTS) {
    this.id = id;
    this.#onNews = onNews;
    this.#client = client.observer((cause) => this.#report(cause));
    this.ended = this.#follow(pastEvents).catch((error: unknown) => this.#report(error));
  }

  close(): void {
    this.#onNews = () => {};
    this.#client.close();
  }

  async #follow(pastEvents: number): Promise<void> {
    const session = this.id;
    const opening = await this.#client.request('status', { session });
    const after = Math.max(0, opening.last_seq - pastEvents);
    this.skipped = after;
    await this.#client.request('log', { session, after, follow: true }, (item) => this.#take(item, opening));
  }

  #take(item: Item, opening: StatusView): void {
    this.#held.blocks.push(...this.conversation.take(item));
    if (item.kind === 'event') {
      this.#held.events.push(item.event);
      if (this.status && CHANGES_STATUS.includes(item.event.type)) this.#refreshStatus();
      if (!this.status && item.event.seq >= opening.last_seq) {
        this.#held.blocks.push(...this.conversation.agreeWith(opening, Date.now()));
        this.status = opening;
      }
    }
    this.#publish();
  }

  #report(cause: unknown): void {
    if (cause === null) this.trouble = null;
    else this.trouble = cause instanceof ConnectionLost ? 'Reconnecting to the daemon…' : messageOf(cause);
    this.#publish();
  }

  #publish(): void {
    if (this.status) this.#onNews(this.#held.blocks.splice(0), this.#held.events.splice(0));
    else this.#onNews([], []);
  }

  /** One request serves all the events that came together. */
  #refreshStatus(): void {
    if (this.#statusDue) return;
    this.#statusDue = true;
    setTimeout(async () => {
      this.#statusDue = false;
      // The log's own request is refused for the same cause, and reports it.
      this.status = await this.#client.request('status', { session: this.id }).catch(() => this.status);
      this.#publish();
    });
  }
}
