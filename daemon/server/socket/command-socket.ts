// The socket that a sandboxed command has in place of the daemon's.

import { refusal } from '../../../shared/errors.ts';
import { isObject } from '../../../shared/json.ts';
import type { Caller } from '../../caller.ts';
import { explain } from '../lifecycle/explain.ts';
import type { Served } from '../resources.ts';
import type { Handlers, Service } from './dispatch.ts';
import { Listener } from './listener.ts';

const METHODS = ['state.get', 'state.set', 'state.clear', 'state.fail', 'progress'];

/** Serves one session's `state` and `progress` until `over`, whatever a client says of itself. */
export async function serveCommand(handlers: Handlers, path: string, served: Served, over: AbortSignal): Promise<void> {
  const service: Service = {
    handlers,
    isLost: async () => false,
    takeNotices: () => [],
    busy: () => true,
    close: async () => {},
  };
  const listener = new Listener({
    service: Promise.resolve(service),
    isServing: () => !over.aborted,
    stop: () => false,
    track: () => () => {},
    explain: (error) => explain(error, null),
    admit({ method, params }, caller): Caller {
      if (!METHODS.includes(method) || !isObject(params) || params.session !== served.session)
        throw refusal('in the sandbox, annal has only "state" and "progress", for its own session.');
      return { ...caller, env: { ...caller.env, ANNAL_SESSION: served.session, ANNAL_TOOL_CALL: served.call } };
    },
  });
  await listener.listen(path, over);
}
