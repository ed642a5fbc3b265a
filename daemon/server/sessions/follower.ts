import { isSideRequest, type LoggedEvent } from '../../../shared/events/index.ts';
import type { Item, Piece } from '../../../shared/protocol/methods.ts';
import { readEvents } from '../../store/event-store.ts';
import { decodeEvent } from '../../store/stored-event.ts';
import { type News, scratchKey } from '../feed.ts';
import { readLive } from '../live.ts';
import type { Resources } from '../resources.ts';

/** Past this much unread news, a follower lets go of it and reads the store instead. */
const BACKLOG = 256;
/** Signals between daemons can be missed. */
const POLL_MS = 1000;
/** A turn on another machine outlasts a restart of the database, and so must those who watch it. */
const OUTAGE_MS = 15_000;

type Followed =
  | Extract<Item, { kind: 'event' | 'live' | 'notice' }>
  | Piece
  | { kind: 'failed'; error: unknown }
  | { kind: 'caught_up' };

type Sources = Pick<Resources, 'store' | 'feed' | 'recover'>;

/** A session's events from some `seq` on, each once and in order, with each reply's text as deltas before its event. */
export class Follower {
  readonly #sources: Sources;
  readonly #session: string;
  readonly #unsubscribe: () => void;
  #cursor: number;
  /** The open request, and how much has been yielded of each kind. */
  #reply: ({ request: number } & Record<Piece['kind'], number>) | null;
  #inbox: News[];
  #wake: (() => void) | null = null;

  /** It subscribes at once. With `fresh`, nothing after `after` is stored yet, so the store need not be read first. */
  constructor(
    sources: Sources,
    session: string,
    from: { after: number; fresh?: boolean; request?: number | undefined },
  ) {
    this.#sources = sources;
    this.#session = session;
    this.#cursor = from.after;
    this.#reply = from.request === undefined ? null : { request: from.request, delta: 0, thinking: 0 };
    this.#inbox = from.fresh ? [] : [{ kind: 'changed' }];
    this.#unsubscribe = sources.feed.subscribe(session, (news) => {
      const overflows = this.#inbox.length >= BACKLOG && news.kind !== 'failed';
      if (overflows) this.#inbox = [{ kind: 'changed' }, ...this.#inbox.filter(({ kind }) => kind === 'failed')];
      else this.#inbox.push(news);
      this.#wake?.();
    });
  }

  close(): void {
    this.#unsubscribe();
  }

  /** Ends only when `signal` aborts. */
  async *items(signal: AbortSignal): AsyncGenerator<Followed> {
    let failingSince: number | null = null;
    while (!signal.aborted) {
      const news = this.#inbox.shift();
      try {
        if (news) yield* this.#take(news);
        else await this.#sleep(signal);
        if (news) failingSince = null;
      } catch (error) {
        failingSince ??= performance.now();
        if (!this.#sources.store.shared || performance.now() - failingSince > OUTAGE_MS) throw error;
      }
    }
  }

  async *#take(news: News): AsyncGenerator<Followed> {
    if (news.kind === 'failed' || news.kind === 'live' || news.kind === 'notice') yield news;
    else if (news.kind === 'events' && (news.events[0]?.seq ?? 0) <= this.#cursor + 1)
      yield* this.#advance(news.events);
    else if ('offset' in news && news.request === this.#reply?.request && news.offset <= this.#reply[news.kind]) {
      yield* this.#rest(news.kind, news.text, news.offset);
    } else yield* this.#readStore();
  }

  async *#readStore(): AsyncGenerator<Followed> {
    const { store } = this.#sources;
    for await (const page of readEvents(store, this.#session, this.#cursor))
      yield* this.#advance(page.map(decodeEvent));
    yield { kind: 'caught_up' };
    const live = await readLive(store, this.#session);
    if (live) yield { kind: 'live', ...live };
    for (const kind of ['thinking', 'delta'] as const)
      if (this.#reply)
        yield* this.#rest(kind, await store.readScratch(this.#session, scratchKey(kind, this.#reply.request)), 0);
  }

  *#advance(events: readonly LoggedEvent[]): Generator<Followed> {
    for (const event of events) {
      if (event.seq <= this.#cursor) continue;
      if ((event.type === 'model.responded' || event.type === 'model.failed') && !isSideRequest(event)) {
        yield* this.#rest('thinking', event.data.thinking ?? '', 0);
        yield* this.#rest('delta', event.data.text, 0);
        this.#reply = null;
      }
      if (event.type === 'model.requested' && event.data.purpose === 'reply')
        this.#reply = { request: event.seq, delta: 0, thinking: 0 };
      this.#cursor = event.seq;
      yield { kind: 'event', event };
    }
  }

  /** The part of `text`, which starts at `offset` in the reply, that has not been yielded. */
  *#rest(kind: Piece['kind'], text: string, offset: number): Generator<Followed> {
    const reply = this.#reply;
    const unseen = reply && text.slice(reply[kind] - offset);
    if (!unseen) return;
    this.#reply = { ...reply, [kind]: reply[kind] + unseen.length };
    yield { kind, request: reply.request, offset: reply[kind], text: unseen };
  }

  async #sleep(signal: AbortSignal): Promise<void> {
    const { store, recover } = this.#sources;
    await new Promise<void>((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        signal.removeEventListener('abort', wake);
        this.#wake = null;
        resolve();
      };
      const timer = store.shared ? setTimeout(wake, POLL_MS) : undefined;
      signal.addEventListener('abort', wake);
      this.#wake = wake;
    });
    if (this.#inbox.length > 0 || signal.aborted) return;
    // The machine that ran it may be gone.
    await recover(this.#session);
    this.#inbox.push({ kind: 'changed' });
  }
}
