import { runsExecutingNow } from '../calls/policy.ts';
import { type Session, turnOf } from '../session.ts';
import type { Step } from '../step.ts';
import { filledIn } from './questions.ts';

/** Nothing of a run is done before it has its lock. */
export function lockStep(state: Session): Step | null {
  const run = runsExecutingNow(state).find(({ skill, hasLock }) => skill.flow?.lock !== undefined && !hasLock);
  if (!run) return null;
  const lock = filledIn(run.skill.flow?.lock ?? '', run);
  const waits = turnOf(state).prompt.options.wait === true;
  return [{ key: `lock:${run.id}`, kind: 'take_lock', run: run.id, lock, waits }];
}
