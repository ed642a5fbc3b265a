import { type Item, type Method, PARAMS, type Results } from '../../shared/protocol/methods.ts';
import { Client, newCommandId, type OnOutage } from './client.ts';

type Reading = {
  onItem?: ((item: Item) => void) | undefined;
  signal?: AbortSignal | undefined;
  /** For a request that follows. */
  onOutage?: OnOutage;
};

/** Requests that are passed on for someone else: each command gets its id, and a signal ends the wait. */
export class Calls {
  readonly #client: Client;
  readonly #readers = new Set<Client>();
  #isClosed = false;

  constructor(client: Client) {
    this.#client = client;
  }

  call<M extends Method>(method: M, given?: object, reading?: Reading): Promise<Results[M]>;
  async call(
    method: Method,
    given: object = {},
    { onItem, signal, onOutage = () => {} }: Reading = {},
  ): Promise<unknown> {
    signal?.throwIfAborted();
    const client = this.#client;
    const params = 'command' in PARAMS[method].shape ? { command: newCommandId(), ...given } : given;
    const follows = 'follow' in params && params.follow;
    if (this.#isClosed || !(signal || follows)) return client.request(method, params, onItem);
    // A request is ended by closing its connection, so it has one of its own.
    const reader = follows ? client.observer(onOutage) : new Client(client.place, { isGuest: true });
    const close = (): void => reader.close();
    this.#readers.add(reader);
    signal?.addEventListener('abort', close);
    try {
      return await reader.request(method, params, onItem);
    } catch (error) {
      throw signal?.aborted ? signal.reason : error;
    } finally {
      signal?.removeEventListener('abort', close);
      this.#readers.delete(reader);
      close();
    }
  }

  close(): void {
    this.#isClosed = true;
    for (const client of [this.#client, ...this.#readers]) client.close();
  }
}
