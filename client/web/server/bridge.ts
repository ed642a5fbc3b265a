// Passes a page's requests on to the daemon, if they are on the list.
import type { WebSocket } from 'ws';
import * as z from 'zod/mini';
import { AnnalError, messageOf, refusal } from '../../../shared/errors.ts';
import { parseJson } from '../../../shared/json.ts';
import { MB } from '../../../shared/limits.ts';
import { type Item, isMethod, type Method, type ParamsOf } from '../../../shared/protocol/methods.ts';
import { CLOSE } from '../../../shared/protocol/wire.ts';
import type { Place } from '../../connection/address.ts';
import { Calls } from '../../connection/calls.ts';
import { Client } from '../../connection/client.ts';
import type { BridgeFrame, PageFrame } from '../frames.ts';

const UNSENT_BYTES = 64 * MB;

type Offered = { [M in Method]?: (keyof ParamsOf<M>)[] };
const RUN_FILTERS = ['skill', 'session', 'since', 'until', 'phase', 'user', 'params', 'limit'] as const;

/** Each with the parameters that a page may give. None of these names a file of the caller's choosing. */
const READING: Offered = {
  sessions: ['follow'],
  status: ['session'],
  log: ['session', 'after', 'until', 'follow'],
  search: ['text'],
  inbox: ['full'],
  runs: [...RUN_FILTERS],
  'runs.stats': [...RUN_FILTERS, 'time_zone'],
  run: ['run'],
  'run.log': ['run'],
  'run.source': ['run', 'file'],
  request: ['session', 'number', 'seq'],
  verify: ['session', 'files'],
  replay: ['session'],
  diff: ['session', 'run'],
  skills: ['session'],
  'skills.show': ['name'],
};

const ACTING: Offered = {
  prompt: ['text', 'values', 'target', 'options', 'files', 'detach'],
  answer: ['question', 'answer', 'options', 'detach'],
  resume: ['run', 'options', 'detach'],
  approve: ['question', 'reason'],
  reject: ['question', 'reason'],
  cancel: ['session', 'prompt'],
  mode: ['session', 'mode'],
  undo: ['session', 'force'],
  redo: ['session', 'force'],
};

const Frame: z.ZodMiniType<PageFrame> = z.union([
  z.object({
    type: z.literal('request'),
    id: z.int(),
    method: z.string(),
    params: z.looseObject({}),
    abortable: z.boolean(),
  }),
  z.object({ type: z.literal('abort'), id: z.int() }),
]);

function offered(method: string, params: object, readOnly: boolean): Method {
  if (!isMethod(method) || !(READING[method] ?? ACTING[method]))
    throw refusal(`a page cannot ask for "${method.slice(0, 100)}".`);
  if (readOnly && !READING[method])
    throw refusal('this page is read-only. Start "annal web" without --read-only to act.');
  const names: string[] = READING[method] ?? ACTING[method] ?? [];
  const other = Object.keys(params).find((name) => !names.includes(name));
  if (other !== undefined) throw refusal(`a page cannot give "${other.slice(0, 100)}" to ${method}.`);
  return method;
}

/** A request's body is most of a log, and a page asks for each by itself. */
function lightened(item: Item): Item {
  if (item.kind !== 'event' || item.event.type !== 'model.requested') return item;
  return { ...item, event: { ...item.event, data: { ...item.event.data, envelope: null, messages: [] } } };
}

export function bridge(page: WebSocket, place: Place, readOnly: boolean): void {
  const calls = new Calls(new Client(place, { isGuest: true }));
  const open = new Map<number, AbortController>();

  function send(frame: BridgeFrame): void {
    if (page.bufferedAmount > UNSENT_BYTES) page.terminate();
    else page.send(JSON.stringify(frame));
  }

  async function pass({ id, method, params, abortable }: Extract<PageFrame, { type: 'request' }>): Promise<void> {
    const stop = new AbortController();
    open.set(id, stop);
    try {
      const result = await calls.call(offered(method, params, readOnly), params, {
        signal: abortable ? stop.signal : undefined,
        onItem: (item) => send({ type: 'item', id, item: lightened(item) }),
        onOutage: (cause) => send({ type: 'outage', id, message: cause === null ? null : messageOf(cause) }),
      });
      send({ type: 'response', id, result });
    } catch (error) {
      send({ type: 'error', id, code: error instanceof AnnalError ? error.code : 'failed', message: messageOf(error) });
    } finally {
      open.delete(id);
    }
  }

  page.on('message', (data) => {
    const frame = Frame.safeParse(parseJson(data.toString())).data;
    if (!frame) page.close(CLOSE.badFrame);
    else if (frame.type === 'abort') open.get(frame.id)?.abort();
    else void pass(frame);
  });
  // Every error is followed by `close`.
  page.on('error', () => {}).on('close', () => calls.close());
  send({ type: 'hello', cwd: place.cwd, readOnly });
}
