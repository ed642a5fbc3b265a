import { refusal } from '../../../shared/errors.ts';
import type { TurnEnd } from '../../../shared/protocol/views.ts';
import { findSession } from '../lookup.ts';
import type { Caller, Handlers } from '../method.ts';
import { admit, checkText } from '../prompts/admission.ts';
import { destinationOf } from '../prompts/destination.ts';
import { streamTurn, type Watched, watchStored } from '../prompts/turn-stream.ts';
import type { Runtime } from '../runtime.ts';

type Command = { command: string; detach?: boolean | undefined; after?: number | undefined };

export function promptMethods(runtime: Runtime): Pick<Handlers, 'prompt' | 'rerun' | 'attach'> {
  const { store, sessions } = runtime;
  /** Commands that are being admitted or watched, and so may not be in the store yet. */
  const underWay = new Map<string, Promise<Watched>>();

  /** A command that is sent again joins the turn that it began. */
  async function once(params: Command, caller: Caller, submit: () => Promise<Watched>): Promise<TurnEnd | null> {
    const { command } = params;
    const first = underWay.get(command);
    if (first) {
      const { session, prompt } = await first;
      return streamTurn(runtime, await watchStored(runtime, session, prompt), caller, params);
    }
    const admitted = store
      .findCommand(command)
      .then((found) => (found ? watchStored(runtime, found.session, found.seq) : submit()));
    underWay.set(command, admitted);
    try {
      return await streamTurn(runtime, await admitted, caller, params);
    } finally {
      underWay.delete(command);
    }
  }

  return {
    prompt: (params, caller) =>
      once(params, caller, async () => {
        checkText(params.text);
        return admit(runtime, await destinationOf(runtime, params.target ?? {}, params.text, caller), params, caller);
      }),

    rerun: (params, caller) =>
      once(params, caller, async () => {
        const { planRerun } = await import('../prompts/rerun.ts');
        const { to, submission } = await planRerun(runtime, params, caller);
        return admit(runtime, to, submission, caller);
      }),

    async attach({ session, after }, caller) {
      const { id, imported } = await findSession(store, session);
      const { turn, queue, reported } = (await sessions.state(id)).turns;
      const running = imported ? undefined : turn && !turn.paused ? turn.latest : queue[0];
      const prompt = running?.seq ?? reported?.prompt;
      const watching = { after, until: running ? 0 : (reported?.seq ?? 0) };
      const end = prompt && (await streamTurn(runtime, await watchStored(runtime, id, prompt), caller, watching));
      if (!end) throw refusal(`session ${id} has had no turn. Send it a prompt with "annal -r ${id} -p".`);
      if (end.exit !== 3 || (!imported && (await sessions.state(id)).turns.question)) return end;
      const error = 'the question that this turn asked has been closed since.';
      return {
        ...end,
        exit: 130,
        error,
        result: { ...end.result, subtype: 'error_during_execution', is_error: true, result: error, question: null },
      };
    },
  };
}
