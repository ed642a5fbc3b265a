import { refusal } from '../../../shared/errors.ts';
import type { ParamsOf } from '../../../shared/protocol/methods.ts';
import type { Caller } from '../../caller.ts';
import { findRun, findSession, refuseSubagent } from '../../store/lookup.ts';
import type { Runtime } from '../sessions/sessions.ts';
import { admit } from './admission.ts';
import { destinationOf } from './destination.ts';
import { sentWith } from './submission.ts';
import type { Watched } from './turn-stream.ts';

/** Stores the prompt that goes on with a run, in that run's session. */
export async function admitResume(runtime: Runtime, params: ParamsOf<'resume'>, caller: Caller): Promise<Watched> {
  const { view, session } = await findRun(runtime.store, params.run);
  await refuseSubagent(runtime.store, await findSession(runtime.store, session), 'be resumed');
  const { id, steps, phase } = view;
  if (steps.length === 0)
    throw refusal(`run ${id} has no steps to go on with. To go on in its session: annal -r ${session}`);
  if (phase === 'done' || phase === 'cancelled')
    throw refusal(`run ${id} has ended as ${phase}. To run it anew: annal rerun ${id}`);
  const { cwd, ...elsewhere } = params.target ?? {};
  if (Object.keys(elsewhere).length > 0)
    throw refusal('a run goes on in its own session, so "target" can hold only "cwd".');
  const text = `(resume ${id})`;
  const to = await destinationOf(runtime, { resume: session, cwd }, text, caller, true);
  return admit(runtime, to, { ...params, text, sent: sentWith(params), resume: id }, caller);
}
