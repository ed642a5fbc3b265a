// Hooks, as the log tells of them. Those of one event run together, once for each occasion.
import type { Hook, HookEvent, HookVerdict } from '../../../shared/events/hook.ts';
import type { Data, Event } from '../../../shared/events/index.ts';
import type { Turns } from '../turn/state.ts';

export type Occasion = Data<'hooks.started'> & {
  seq: number;
  turn: number | null;
  /** One for each hook; null while it runs. */
  verdicts: (HookVerdict | null)[];
  /** What still runs is to be cut short. */
  stopping: boolean;
  /** Kept only for a hook that nothing waits for. Its name may come again, for another occasion. */
  isPast: boolean;
};

export type Hooks = {
  /** Those that run, or whose verdicts may still be asked for. */
  occasions: Occasion[];
  /** The hooks that run `once`, and have. */
  spent: string[];
  /** `open`: it has had a turn since its last `SessionEnd` was due. */
  session: 'new' | 'open' | 'left';
};

export const NO_HOOKS: Hooks = { occasions: [], spent: [], session: 'new' };

export const promptOccasion = (seq: number): string => `prompt-${seq}`;

/** The same for two that would do the same. */
export function identityOf(hook: Hook): string {
  const action = hook.type === 'command' ? [hook.command, hook.args] : hook.type === 'http' ? hook.url : hook.prompt;
  return JSON.stringify([hook.event, action, hook.root, hook.fails_closed, hook.async]);
}

export const isAwaited = ({ event, async }: Hook): boolean => !async && event !== 'Notification';

export const holdsUp = ({ hooks, verdicts }: Occasion): boolean =>
  hooks.some((hook, index) => isAwaited(hook) && !verdicts[index]);

export const findOccasion = ({ occasions }: Hooks, event: HookEvent, occasion: string): Occasion | undefined =>
  occasions.find((one) => !one.isPast && one.event === event && one.occasion === occasion);

/** What an occasion's hooks come to together. A no beats a question, and that beats a yes. */
export type Ruling = Pick<HookVerdict, 'decision' | 'input'> & { reason: string; context: string[] };

export function rulingOf(occasion: Occasion | undefined): Ruling {
  const verdicts = occasion?.verdicts.flatMap((verdict) => verdict ?? []) ?? [];
  const decision = (['block', 'ask', 'allow'] as const).find((one) => verdicts.some((said) => said.decision === one));
  return {
    decision,
    reason:
      verdicts.flatMap((said) => (said.decision === decision && said.reason) || []).join('\n') || 'It gave no reason.',
    input: verdicts.findLast(({ input }) => input)?.input,
    context: verdicts.flatMap(({ context }) => context ?? []),
  };
}

/** A turn that ends so leaves the session, unless its client stays. One that gives way to a prompt, or asks, does not. */
export function leavesSession({ turn, parked }: Turns, outcome: string): boolean {
  if (!turn || turn.latest.options.leaves) return turn !== null;
  const givesWay = turn.stopping === 'abandoned' || turn.stopping === 'cancel_run' || turn.stopping === 'start_over';
  return !turn.latest.options.stays && !parked && !givesWay && outcome !== 'waiting';
}

function evolveOccasions(occasions: Occasion[], event: Event, turns: Turns): Occasion[] {
  const turn = turns.turn?.id ?? null;
  if (event.type === 'hooks.started')
    return [
      ...occasions,
      {
        ...event.data,
        seq: event.seq,
        turn,
        verdicts: event.data.hooks.map(() => null),
        stopping: false,
        isPast: false,
      },
    ];
  if (occasions.length === 0) return occasions;
  const stop = (fits: (one: Occasion) => boolean): Occasion[] =>
    occasions.map((one) => (fits(one) ? { ...one, stopping: true } : one));
  switch (event.type) {
    case 'hook.ended': {
      const { started, index, event: _event, ...verdict } = event.data;
      return occasions.map((one) =>
        one.seq === started ? { ...one, verdicts: one.verdicts.map((was, at) => (at === index ? verdict : was)) } : one,
      );
    }
    case 'turn.stopping':
      return stop((one) => holdsUp(one) && one.prompt === turns.turn?.latest.seq);
    case 'prompt.dropped':
      return stop((one) => holdsUp(one) && one.occasion === promptOccasion(event.data.prompt));
    case 'session.recovered':
      return stop(() => true);
    case 'model.responded':
    case 'turn.ended': {
      if (event.type === 'model.responded' && event.data.purpose !== 'reply') return occasions;
      const waiting = [...turns.queue, ...turns.steering].map(({ seq }) => promptOccasion(seq));
      return occasions.flatMap((one) => {
        if (waiting.includes(one.occasion) || one.turn === turns.parked?.id) return one;
        return one.verdicts.includes(null) ? { ...one, isPast: true } : [];
      });
    }
    case 'session.forked':
    case 'session.imported':
      return [];
    default:
      return occasions;
  }
}

/** `turns` are as they were before the event. */
export function evolveHooks(hooks: Hooks, event: Event, turns: Turns): Hooks {
  const occasions = evolveOccasions(hooks.occasions, event, turns);
  const next = occasions === hooks.occasions ? hooks : { ...hooks, occasions };
  switch (event.type) {
    case 'hooks.started':
      return { ...next, spent: [...next.spent, ...event.data.hooks.filter(({ once }) => once).map(identityOf)] };
    case 'turn.started':
    case 'turn.resumed':
      return { ...next, session: 'open' };
    case 'turn.ended':
      return leavesSession(turns, event.data.outcome) ? { ...next, session: 'left' } : next;
    case 'session.forked':
    case 'session.imported':
      return { ...next, session: 'left' };
    default:
      return next;
  }
}
