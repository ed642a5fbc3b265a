import { resolve } from 'node:path';
import { refusal } from '../../shared/errors.ts';
import { TurnOptions } from '../../shared/events/turn.ts';
import { nearest } from '../../shared/nearest.ts';
import { isMethod, PARAMS, type ParamsOf } from '../../shared/protocol/methods.ts';
import { Calls } from '../connection/calls.ts';
import { Client } from '../connection/client.ts';
import { startTurn } from './turn.ts';
import type { Annal, ConnectOptions, PromptOptions, Turn, TurnMethod } from './types.ts';

export type { Annal, Item, PromptOptions, Turn, TurnResult } from './types.ts';

const OPTIONS = Object.keys(TurnOptions.shape);

/** The daemon passes over an option that it does not know, and `permissionMode` would then restrict nothing. */
function checked(options: TurnOptions = {}): TurnOptions {
  const unknown = Object.keys(options).find((name) => !OPTIONS.includes(name));
  if (unknown === undefined) return options;
  const meant = nearest(unknown, [...OPTIONS, 'session', 'signal', 'files']);
  throw refusal(`there is no option "${unknown}". ${meant ? `Did you mean "${meant}"?` : 'See docs/library.md.'}`);
}

function promptParams(given: PromptOptions): Omit<ParamsOf<'prompt'>, 'command' | 'text'> {
  const { session, signal: _, files, stdin, values, target, cancel_on_exit, subagents, ...options } = given;
  const resumed = session === undefined ? target : { ...target, resume: session };
  const piped = stdin === undefined ? undefined : { text: stdin };
  return { files, values, cancel_on_exit, subagents, target: resumed, stdin: piped, options: checked(options) };
}

/** Connects to the daemon, and starts one if need be. */
export async function connect({ cwd = '.', env = process.env }: ConnectOptions = {}): Promise<Annal> {
  const place = { cwd: resolve(cwd), env: { ...env } };
  const client = new Client(place, { isGuest: true, needs: OPTIONS });
  await client.connect();
  const calls = new Calls(client);
  // Turns may fill the first connection. This one opens at the first cancel.
  const canceller = new Client(place, { isGuest: true });

  /** The parameters are made within the turn, so that a fault in them is the turn's error too. */
  function turn<M extends TurnMethod>(
    method: M,
    params: () => Omit<ParamsOf<M>, 'command'> & { options?: TurnOptions | undefined },
    signal?: AbortSignal,
  ): Turn {
    return startTurn(canceller, signal, (onItem, leave) => {
      const given = params();
      return calls.call<TurnMethod>(method, given, {
        onItem,
        signal: signal && given.options?.wait ? leave : undefined,
      });
    });
  }

  const prompt: Annal['prompt'] = (text, options = {}) =>
    turn('prompt', () => ({ ...promptParams(options), text }), options.signal);

  const own: Pick<Annal, TurnMethod | 'close'> = {
    prompt,
    answer(question, answer, options = {}) {
      // With no id, the words would begin a session.
      if (typeof answer === 'string') return prompt(answer, { ...options, target: { answer: String(question) } });
      return turn('answer', () => ({ ...promptParams(options), question, answer }), options.signal);
    },
    rerun: (params, { signal } = {}) => turn('rerun', () => ({ ...params, options: checked(params.options) }), signal),
    resume: (params, { signal } = {}) =>
      turn('resume', () => ({ ...params, options: checked(params.options) }), signal),
    attach: (params, { signal } = {}) => turn('attach', () => params, signal),
    close() {
      calls.close();
      canceller.close();
    },
  };
  const others = Object.keys(PARAMS)
    .filter(isMethod)
    .map((method) => [method, calls.call.bind(calls, method)]);
  return { ...Object.fromEntries(others), ...own };
}
