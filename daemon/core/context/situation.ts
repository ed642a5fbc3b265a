import type { Setup } from '../../../shared/events/session.ts';
import type { PermissionMode } from '../../../shared/events/values.ts';

/** What a model has been told of the things that change within a context. */
export type Situation = { day: string | null; mode: PermissionMode };

const MODES: Record<PermissionMode, string> = {
  default: 'The user is asked before a call that changes anything, unless a rule allows it.',
  acceptEdits: 'Edits within the project need no permission. For other changes the user is asked.',
  plan: 'You are in plan mode: look around with tools and commands that only read, and change nothing. Once you have a plan, give it to ExitPlanMode.',
  dontAsk: 'Nobody can be asked for permission, so a call that no rule allows is refused.',
  bypassPermissions: 'Calls run without asking, so take care over whatever cannot be undone.',
};

const SUBAGENT_PLANS = MODES.plan.replace(/Once you.*/, 'Reply with what you found.');

const modeText = ({ descent }: Setup, mode: PermissionMode): string =>
  descent && mode === 'plan' ? SUBAGENT_PLANS : MODES[mode];

const today = (day: string): string => `Today is ${day}.`;

/** Null for a set-up of the first release. Beside a system prompt of the caller's own, only plan mode is spoken of. */
export const situationOf = ({ day }: Setup, mode: PermissionMode): Situation | null =>
  day === undefined ? null : { day, mode: day || mode === 'plan' ? mode : 'default' };

/** The end of a system prompt. */
export function situationText(setup: Setup, mode: PermissionMode): string {
  if (!setup.day) return situationOf(setup, mode)?.mode === 'plan' ? modeText(setup, mode) : '';
  return [`# Now\n${today(setup.day)} ${modeText(setup, mode)}`, setup.git].filter(Boolean).join('\n');
}

export function situationNews(told: Situation | null, setup: Setup, mode: PermissionMode): string {
  const now = situationOf(setup, mode);
  if (!now) return '';
  const news = [
    now.day && now.day !== told?.day && today(now.day),
    now.mode !== (told?.mode ?? 'default') && `The permission mode is now ${mode}. ${modeText(setup, mode)}`,
  ];
  return news.filter(Boolean).join(' ');
}
