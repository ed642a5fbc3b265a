import { randomUUID } from 'node:crypto';
import { refusal } from '../../../shared/errors.ts';
import type { SkillPlan } from '../../../shared/protocol/views.ts';
import { type Caller, refuseFromTool } from '../../caller.ts';
import type { Plan } from '../../install/plan.ts';
import { projectRoot } from '../../project/root.ts';
import { isTrusted } from '../../project/trust.ts';
import { Queues } from '../../queues.ts';
import type { Runtime } from '../sessions/sessions.ts';
import type { Handlers } from '../socket/dispatch.ts';

type Methods = 'skills.add' | 'skills.update' | 'skills.remove' | 'skills.apply';

/** A plan holds the very bytes that were shown, until it is applied or its connection closes. */
export function installMethods({ home }: Runtime): Pick<Handlers, Methods> {
  const plans = new Map<string, Plan>();
  const writes = new Queues();

  function hold(plan: Plan, { cwd, signal }: Caller): SkillPlan {
    signal.throwIfAborted();
    const id = randomUUID();
    plans.set(id, plan);
    signal.addEventListener('abort', () => plans.delete(id));
    const { target, changes, current, notes, problems } = plan;
    const trusted = target.scope === 'user' || isTrusted(home, projectRoot(cwd));
    return { id, lock: target.lock, trusted, changes: changes.map(({ view }) => view), current, notes, problems };
  }

  return {
    async 'skills.add'(params, caller) {
      const { planAdd } = await import('../../install/add.ts');
      return hold(await planAdd(params, { ...caller, home }), caller);
    },

    async 'skills.update'(params, caller) {
      const { planUpdate } = await import('../../install/update-remove.ts');
      return hold(await planUpdate(params, { ...caller, home }), caller);
    },

    async 'skills.remove'(params, caller) {
      const { planRemove } = await import('../../install/update-remove.ts');
      return hold(await planRemove(params, { ...caller, home }), caller);
    },

    async 'skills.apply'({ plan: id }, caller) {
      refuseFromTool(caller, 'install, update or remove a skill');
      const plan = plans.get(id);
      if (!plan) throw refusal('what was shown is no longer held, so nothing was changed. Run the command again.');
      plans.delete(id);
      const { applyPlan } = await import('../../install/apply.ts');
      return { kept: await writes.run(plan.target.lock, () => applyPlan(plan, { ...caller, home })) };
    },
  };
}
