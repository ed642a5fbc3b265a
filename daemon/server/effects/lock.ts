import { setTimeout as sleep } from 'node:timers/promises';
import type { Fact } from '../../../shared/events/index.ts';
import { heldLock } from '../../../shared/wording.ts';
import type { EffectOf } from '../../core/step.ts';
import type { EffectContext } from './context.ts';

const POLL_MS = 500;

export async function takeLock({ run, lock, waits }: EffectOf<'take_lock'>, context: EffectContext): Promise<Fact[]> {
  const { store, feed, state, signal } = context;
  const take = (): ReturnType<typeof store.takeLock> => store.takeLock(lock, { session: state.id, run });
  for (let told = ''; !signal.aborted; ) {
    let holder = await take();
    // Its daemon may have died, or its question expired, with nobody there to see.
    if (holder.session !== state.id) holder = await context.recover(holder.session).then(take, take);
    // Flows of one stack may name the same lock.
    if (holder.session === state.id) return [{ type: 'lock.taken', actor: 'daemon', data: { run, lock } }];
    const data = { run, lock, holder: { run: holder.run, session_id: holder.session } };
    if (!waits) return [{ type: 'lock.refused', actor: 'daemon', data }];
    if (told !== holder.run) feed.publish(state.id, { kind: 'notice', text: `Waiting, as ${heldLock(data)}.` });
    told = holder.run;
    await sleep(POLL_MS, null, { signal }).catch(() => {});
  }
  return [];
}
