import { AnnalError, refusal } from '../../shared/errors.ts';
import { FRAME_BYTES } from '../../shared/limits.ts';
import type { DaemonFrame } from '../../shared/protocol/frames.ts';
import type { Item, Method, ParamsOf, Results } from '../../shared/protocol/methods.ts';
import { CLOSE, REQUESTS_AT_ONCE } from '../../shared/protocol/wire.ts';
import type { Link } from './link.ts';

export class ConnectionLost extends AnnalError {
  /** The daemon shed this client for reading too slowly. It may connect again and resume with `after`. */
  readonly dropped: boolean;

  constructor(dropped: boolean) {
    super(
      'failed',
      dropped
        ? 'the daemon dropped this client, which fell too far behind. `annal log` has what it missed.'
        : 'the connection to the daemon was lost. What was shown is in the log; the next command starts a new daemon.',
    );
    this.dropped = dropped;
  }
}

type OnLost = () => AnnalError | null;
type OnItem = (item: Item) => void | Promise<void>;
type Pending = { onItem: OnItem | undefined; resolve(result: unknown): void; reject(error: unknown): void };

/** Requests to one daemon over one link, any number at once. */
export class Connection {
  readonly #link: Link;
  readonly #pending = new Map<number, Pending>();
  #lastId = 0;
  #lost: AnnalError | null = null;

  /** `onLost` is called before the open requests fail, and may say why they do. */
  constructor(link: Link, onLost: OnLost = () => null) {
    this.#link = link;
    void this.#read(onLost);
  }

  /** While a promise from `onItem` is pending, nothing more is read, for this request or any other. */
  request<M extends Method>(method: M, params: ParamsOf<M>, onItem?: OnItem): Promise<Results[M]> {
    return new Promise((resolve, reject) => {
      if (this.#lost) throw this.#lost;
      if (this.#pending.size >= REQUESTS_AT_ONCE)
        throw refusal(`${REQUESTS_AT_ONCE} requests are open already, which is the limit. Wait for some to end.`);
      const id = ++this.#lastId;
      const frame = JSON.stringify({ type: 'request', id, method, params });
      if (Buffer.byteLength(frame) > FRAME_BYTES) {
        throw refusal(`this request is over the limit of ${FRAME_BYTES >> 20} MB. Put large data in a file.`);
      }
      this.#pending.set(id, { onItem, resolve, reject });
      this.#link.send(frame);
    });
  }

  close(): void {
    this.#link.close();
  }

  async #read(onLost: OnLost): Promise<void> {
    for (let frame = await this.#link.next(); frame; frame = await this.#link.next()) await this.#deliver(frame);
    this.#lost = onLost() ?? new ConnectionLost(this.#link.closeCode === CLOSE.tooSlow);
    for (const { reject } of this.#pending.values()) reject(this.#lost);
  }

  async #deliver(frame: DaemonFrame): Promise<void> {
    if (!('id' in frame)) return;
    const pending = this.#pending.get(frame.id);
    if (!pending) return;
    try {
      if (frame.type === 'item') return await pending.onItem?.(frame.item);
      if (frame.type === 'response') pending.resolve(frame.result);
      else pending.reject(new AnnalError(frame.code, frame.message));
    } catch (error) {
      pending.reject(error);
    }
    this.#pending.delete(frame.id);
  }
}
