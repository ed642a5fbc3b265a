// Which hooks hold now, and which of them an event starts.
import type { Hook, HookEvent } from '../../../shared/events/hook.ts';
import type { Skill } from '../../../shared/events/skill.ts';
import type { JsonObject } from '../../../shared/events/values.ts';
import { toolName } from '../../../shared/rules.ts';
import { personasOf } from '../calls/policy.ts';
import { type Session, setupOf } from '../session.ts';
import type { Act, Effect } from '../step.ts';
import { currentPrompt } from '../turn/control.ts';
import { findOccasion, holdsUp, identityOf } from './state.ts';

export const hooksOf = (skill: Skill): Hook[] => (skill.withheld ? [] : (skill.hooks ?? []));

/** Those of the skills whose runs execute, and of the agents that the session runs as. A fork's `Stop` is for its own end. */
export const ownHooks = (state: Session): Hook[] => [
  ...state.flow.runs.flatMap(({ stage, skill }) =>
    stage === 'executing' ? hooksOf(skill).filter(({ event }) => !skill.fork || event !== 'Stop') : [],
  ),
  ...personasOf(state).flatMap(({ hooks }) => hooks),
];

const unspent = (state: Session, hooks: Hook[]): Hook[] =>
  hooks.filter((hook) => !(hook.once && state.hooks.spent.includes(identityOf(hook))));

export const activeHooks = (state: Session): Hook[] =>
  unspent(state, [...(setupOf(state).hooks ?? []), ...ownHooks(state)]);

function matches(matcher: string, subject: string): boolean {
  if (matcher === '' || matcher === '*') return true;
  if (/^[\w|, -]+$/.test(matcher)) return matcher.split(/[|,]/).some((name) => toolName(name.trim()) === subject);
  try {
    return new RegExp(matcher).test(subject);
  } catch {
    return false;
  }
}

type Happening = {
  event: HookEvent;
  occasion: string;
  /** What a matcher is tested against. Without one, every hook of the event runs. */
  subject?: string | undefined;
  facts(): JsonObject;
  /** Whether a hook's `if` holds. Only a call has one. */
  fits?(rule: string): boolean;
  /** Hooks that were written for another event, and run for this one. */
  also?: Hook[];
};

/** Null where no hook is due, as when they have run for this occasion. */
export function hooksStep(state: Session, { event, occasion, subject, facts, fits, also = [] }: Happening): Act | null {
  const due = [...activeHooks(state).filter((hook) => hook.event === event), ...unspent(state, also)].filter(
    (hook) => (subject === undefined || matches(hook.matcher, subject)) && (hook.if === undefined || fits?.(hook.if)),
  );
  const prompt = due.length > 0 && currentPrompt(state)?.seq;
  if (!prompt || findOccasion(state.hooks, event, occasion)) return null;
  const hooks = [...new Map(due.map((hook) => [identityOf(hook), hook])).values()];
  return (draft) => draft.emit('hooks.started', { event, occasion, prompt, hooks, facts: facts() });
}

export const awaitsHooks = ({ hooks }: Session): boolean => hooks.occasions.some(holdsUp);

/** They run whatever else the session does, and after its turn too. */
export const runningHooks = ({ hooks }: Session): Effect[] =>
  hooks.occasions.flatMap((occasion) =>
    occasion.hooks.flatMap((hook, index): Effect[] =>
      occasion.verdicts[index]
        ? []
        : [
            {
              key: `hook:${occasion.seq}:${index}`,
              stopping: occasion.stopping,
              kind: 'run_hook',
              occasion,
              hook,
              index,
            },
          ],
    ),
  );
