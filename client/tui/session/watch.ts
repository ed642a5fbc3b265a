import { setTimeout as sleep } from 'node:timers/promises';
import { AnnalError, messageOf } from '../../../shared/errors.ts';
import type { Event, EventType } from '../../../shared/events/index.ts';
import type { Item } from '../../../shared/protocol/methods.ts';
import type { StatusView } from '../../../shared/protocol/views.ts';
import { grouped } from '../../../shared/wording.ts';
import { ConnectionLost } from '../../connection/connection.ts';
import { Received } from '../../requests/received.ts';
import { type Block, note } from './block.ts';
import { Line } from './line.ts';
import { Narrator } from './narrator.ts';
import { Present } from './present.ts';

/** How much of a session's past is shown: about eighty plain turns. */
const RECENT_EVENTS = 600;
const RETRY_MS = 500;
const CHANGES_STATUS: EventType[] = ['model.requested', 'phase.changed', 'turn.paused', 'turn.ended'];

type Watcher = {
  /** Something changed. `blocks` are new, and `events` are what they tell of. */
  onNews(blocks: Block[], events: Event[]): void;
};

/** Follows one session's log, across daemons, until it is stopped. */
export class Watch {
  readonly id: string;
  readonly present = new Present();
  /** Null until the session's past has been read. */
  status: StatusView | null = null;
  /** Why nothing is arriving, while that is so. */
  trouble: string | null = null;
  readonly #watcher: Watcher;
  readonly #line = new Line('unless_stopped');
  readonly #narrator = new Narrator(this.present);
  readonly #received = new Received();
  /** The past is held back and shown at once, so that no question of long ago seems open for a moment. */
  #held: { blocks: Block[]; events: Event[] } = { blocks: [], events: [] };
  #statusDue = false;
  #stopped = false;

  constructor(id: string, watcher: Watcher) {
    this.id = id;
    this.#watcher = watcher;
    void this.#run();
  }

  stop(): void {
    this.#stopped = true;
    this.#line.close();
  }

  async #run(): Promise<void> {
    while (!this.#stopped) {
      try {
        await this.#follow();
      } catch (error) {
        this.trouble = error instanceof ConnectionLost ? 'Reconnecting to the daemon…' : messageOf(error);
        this.#publish();
        if (error instanceof AnnalError && error.code === 'refused') return;
      }
      await sleep(RETRY_MS);
    }
  }

  async #follow(): Promise<void> {
    const status = await this.#line.request('status', { session: this.id });
    this.trouble = null;
    if (this.status) this.status = status;
    this.#received.seq ??= this.#skipOldEvents(status);
    this.#publish();
    await this.#line.request('log', { session: this.id, after: this.#received.seq, follow: true }, (item) => {
      const news = this.#received.newIn(item);
      if (news) this.#take(news, status);
    });
  }

  #skipOldEvents({ last_seq }: StatusView): number {
    const skipped = Math.max(0, last_seq - RECENT_EVENTS);
    const remark = `The first ${grouped(skipped)} events are not shown. For all of them: annal log ${this.id}`;
    if (skipped > 0) this.#held.blocks.push(note('quiet', remark));
    return skipped;
  }

  #take(item: Item, opening: StatusView): void {
    if (item.kind === 'delta') this.present.reply += item.text;
    if (item.kind === 'notice') this.#held.blocks.push(note('warning', item.text));
    if (item.kind === 'event') {
      const { event } = item;
      this.#held.blocks.push(...this.#narrator.tell(event));
      this.#held.events.push(event);
      this.present.apply(event);
      if (this.status && CHANGES_STATUS.includes(event.type)) this.#refreshStatus();
      if (!this.status && event.seq >= opening.last_seq) this.#catchUp(opening);
    }
    this.#publish();
  }

  #catchUp(status: StatusView): void {
    const { question } = status;
    if (question && question.id !== this.present.question?.id) this.#held.blocks.push({ kind: 'question', question });
    this.present.agreeWith(status, Date.now());
    this.status = status;
  }

  #publish(): void {
    if (this.#stopped) return;
    const { blocks, events } = this.status ? this.#held : { blocks: [], events: [] };
    if (this.status) this.#held = { blocks: [], events: [] };
    this.#watcher.onNews(blocks, events);
  }

  /** One request serves all the events that came together. */
  #refreshStatus(): void {
    if (this.#statusDue) return;
    this.#statusDue = true;
    setImmediate(async () => {
      this.#statusDue = false;
      // The log's own request fails for the same cause, and reports it.
      this.status = await this.#line.request('status', { session: this.id }).catch(() => this.status);
      this.#publish();
    });
  }
}
