import { parseJson } from '../../shared/json.ts';
import { Live, type Progress } from '../../shared/protocol/views.ts';
import type { Masker } from '../files/mask.ts';
import type { EventStore } from '../store/event-store.ts';
import type { Feed } from './feed.ts';

/** No request has this `seq`. */
const SCRATCH_KEY = 0;
/** A command that ends sooner costs no write at all. */
const OUTPUT_MS = 250;
const LINES = 12;
const LINE_LENGTH = 400;

export async function readLive(store: EventStore, session: string): Promise<Live | undefined> {
  return Live.safeParse(parseJson(await store.readScratch(session, SCRATCH_KEY))).data;
}

type Place = { store: EventStore; feed: Feed; session: string; epoch: number; masker: Masker };

/** How a running command stands. It is one scratch row and no event, and reaches the disk before any client sees it. */
export class LiveCall {
  readonly #place: Place;
  #live: Live;
  #timer: NodeJS.Timeout | undefined;
  #writing: Promise<void> | undefined;

  constructor(place: Place, call: string) {
    this.#place = place;
    this.#live = { call, output: '', progress: null };
  }

  get call(): string {
    return this.#live.call;
  }

  /** `screen` gives the output's end, as it is when asked. */
  printed(screen: () => string): void {
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      // A stream holds back what may be the start of a key.
      const lines = this.#place.masker.stream().push(screen()).trimEnd().split('\n').slice(-LINES);
      const output = lines.map((line) => line.slice(0, LINE_LENGTH).toWellFormed()).join('\n');
      if (output !== this.#live.output) void this.#show({ ...this.#live, output });
    }, OUTPUT_MS);
  }

  report(progress: Progress): Promise<void> {
    return this.#show({ ...this.#live, progress: this.#place.masker.json(progress) });
  }

  async end(): Promise<void> {
    clearTimeout(this.#timer);
    if (this.#writing) await this.#write('');
  }

  async #show(live: Live): Promise<void> {
    const { feed, session } = this.#place;
    this.#live = live;
    await this.#write(JSON.stringify(live), () => feed.publish(session, { kind: 'live', ...live }));
  }

  /** The command goes on whether or not it can be watched. Its own commit meets the same fault, and reports it. */
  #write(text: string, written?: () => void): Promise<void> {
    const { store, session, epoch } = this.#place;
    this.#writing = Promise.resolve(this.#writing)
      .then(() => store.replaceScratch(session, epoch, SCRATCH_KEY, text))
      .then(written, () => {});
    return this.#writing;
  }
}
