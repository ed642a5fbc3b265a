import type { Fact } from '../../../shared/events/index.ts';
import type { ParamsOf } from '../../../shared/protocol/methods.ts';
import { type Caller, personOf } from '../../caller.ts';
import { gatedRuns, restingRuns } from '../../core/flow/state.ts';
import { hookedPrompt } from '../../core/hooks/turn.ts';
import type { Session } from '../../core/session.ts';
import { openQuestion } from '../../core/turn/state.ts';
import type { Runtime } from './sessions.ts';

function hasSomethingToCancel(state: Session, prompt: number | null): boolean {
  const { turns, flow } = state;
  if (prompt !== null)
    return turns.turn?.latest.seq === prompt || [...turns.queue, ...turns.steering].some(({ seq }) => seq === prompt);
  return (
    turns.turn !== null ||
    (openQuestion(turns) ?? hookedPrompt(state)) !== undefined ||
    [...gatedRuns(flow), ...restingRuns(flow)].length > 0
  );
}

export async function cancel(
  { store, sessions }: Runtime,
  id: string,
  params: Pick<ParamsOf<'cancel'>, 'command' | 'prompt'>,
  caller: Caller,
): Promise<boolean> {
  const { command } = params;
  const request = { ...personOf(caller), prompt: params.prompt ?? null, cause: 'cancel' } as const;
  // A turn on another machine is cancelled by the daemon there. Once that is asked, no later turn is meant.
  let elsewhere: number | null = null;
  const input = (state: Session): Fact | null => {
    const data = { ...request, prompt: elsewhere ?? request.prompt };
    return hasSomethingToCancel(state, data.prompt) ? { type: 'cancel.requested', actor: 'user', data } : null;
  };
  const here = await sessions.interject(id, command, input, async () => {
    caller.signal.throwIfAborted();
    elsewhere ??= request.prompt ?? (await sessions.state(id)).turns.turn?.latest.seq ?? null;
    if (elsewhere !== null)
      await store.signal({ session: id, kind: 'cancel', command, request: { ...request, prompt: elsewhere } });
  });
  await sessions.stopped(id);
  return here || elsewhere !== null;
}
