// The page's way to the daemon, through `annal web`.
import { AnnalError, failure } from '../../../shared/errors.ts';
import type { Item, Method, ParamsOf, Results } from '../../../shared/protocol/methods.ts';
import type { BridgeFrame, Host, PageFrame } from '../frames.ts';

const RETRY_MS = 1000;
/** Their notices are drawn beside what they are about. */
const SHOW_NOTICES: Method[] = ['log', 'run.source'];

/** `annal web` gives each command its id. */
export type Params<M extends Method> = Omit<ParamsOf<M>, 'command'>;

export type Reading = { onItem?: ((item: Item) => void) | undefined; signal?: AbortSignal | undefined };

/** `host` is null until the first connection. `connections` counts them, so that all that was open can be asked for again. */
export type LinkState = {
  host: Host | null;
  connections: number;
  isLost: boolean;
  outage: string | null;
  notices: string[];
};

type Pending = {
  onItem(item: Item): void;
  resolve(result: unknown): void;
  reject(error: unknown): void;
  outage?: string | null;
};

class Link {
  state: LinkState = { host: null, connections: 0, isLost: false, outage: null, notices: [] };
  readonly #listeners = new Set<() => void>();
  readonly #pending = new Map<number, Pending>();
  readonly #told = new Set<string>();
  #socket = this.#connect();
  #lastId = 0;

  readonly subscribe = (listener: () => void): (() => void) => {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  };

  request<M extends Method>(method: M, params: Params<M>, reading: Reading = {}): Promise<Results[M]> {
    return new Promise((resolve, reject) => {
      if (this.#socket.readyState !== WebSocket.OPEN) throw failure('The page is not connected.');
      const id = ++this.#lastId;
      const onItem = (item: Item): void => {
        if (item.kind === 'notice' && !SHOW_NOTICES.includes(method)) this.tell(item.text);
        else reading.onItem?.(item);
      };
      this.#pending.set(id, { onItem, resolve, reject });
      this.#send({ type: 'request', id, method, params, abortable: reading.signal !== undefined });
      reading.signal?.addEventListener('abort', () => {
        if (this.#pending.delete(id)) this.#send({ type: 'abort', id });
        this.#update({});
        reject(reading.signal?.reason);
      });
    });
  }

  /** It stays on screen, whatever the view, until it is dismissed. Each is told once. */
  tell(notice: string): void {
    if (!this.#told.has(notice)) this.#update({ notices: [...this.state.notices, notice] });
    this.#told.add(notice);
  }

  dismiss(notice: string): void {
    this.#update({ notices: this.state.notices.filter((one) => one !== notice) });
  }

  #send(frame: PageFrame): void {
    this.#socket.send(JSON.stringify(frame));
  }

  #connect(): WebSocket {
    const socket = new WebSocket(`ws://${location.host}/`);
    socket.addEventListener('message', ({ data }) => this.#take(JSON.parse(data)));
    socket.addEventListener('close', () => {
      for (const { reject } of this.#pending.values()) reject(failure('The connection was lost.'));
      this.#pending.clear();
      this.#update({ isLost: true });
      setTimeout(() => {
        this.#socket = this.#connect();
      }, RETRY_MS);
    });
    return socket;
  }

  #take(frame: BridgeFrame): void {
    if (frame.type === 'hello') this.#update({ host: frame, connections: this.state.connections + 1, isLost: false });
    else if (frame.type === 'item') this.#pending.get(frame.id)?.onItem(frame.item);
    else this.#settle(frame);
  }

  #settle(frame: Exclude<BridgeFrame, { type: 'hello' | 'item' }>): void {
    const pending = this.#pending.get(frame.id);
    if (!pending) return;
    if (frame.type === 'outage') pending.outage = frame.message;
    else this.#pending.delete(frame.id);
    if (frame.type === 'response') pending.resolve(frame.result);
    if (frame.type === 'error') pending.reject(new AnnalError(frame.code, frame.message));
    this.#update({});
  }

  #update(change: Partial<LinkState>): void {
    const outage = [...this.#pending.values()].find((pending) => pending.outage)?.outage ?? null;
    if (Object.keys(change).length === 0 && outage === this.state.outage) return;
    this.state = { ...this.state, ...change, outage };
    for (const listener of this.#listeners) listener();
  }
}

export const link = new Link();

/** The whole of a document that a method streams. */
export async function textOf<M extends 'diff' | 'request'>(
  method: M,
  params: Params<M>,
): Promise<Results[M] & { text: string }> {
  let text = '';
  const onItem = (item: Item): void => {
    if (item.kind === 'text') text += item.text;
  };
  return { ...(await link.request(method, params, { onItem })), text };
}

/** Returns the path that the file has on the machine of `annal web`. */
export async function upload(file: File): Promise<string> {
  const response = await fetch(`/uploads?${new URLSearchParams({ name: file.name })}`, { method: 'POST', body: file });
  if (!response.ok) throw failure(await response.text());
  return response.text();
}

/** Sends a prompt without waiting for its turn, and returns its session. */
export async function sendPrompt(params: Params<'prompt'>): Promise<string> {
  let session = '';
  const onItem = (item: Item): void => {
    if (item.kind === 'accepted') session = item.session_id;
  };
  await link.request('prompt', { ...params, detach: true }, { onItem });
  return session;
}
