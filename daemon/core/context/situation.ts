import type { Setup } from '../../../shared/events/session.ts';
import type { PermissionMode } from '../../../shared/events/values.ts';

/** What a model has been told of the things that change within a context. */
export type Situation = { day: string; mode: PermissionMode };

const MODES: Record<PermissionMode, string> = {
  default: 'The user is asked before a call that changes anything, unless a rule allows it.',
  acceptEdits: 'Edits within the project need no permission. For other changes the user is asked.',
  plan: 'You are in plan mode: look around and work out a plan, but change nothing.',
  dontAsk: 'Nobody can be asked for permission, so a call that no rule allows is refused.',
  bypassPermissions: 'Calls run without asking, so take care over whatever cannot be undone.',
};

const today = (day: string): string => `Today is ${day}.`;

/** Null beside a system prompt of the caller's own, and for a set-up of the first release. */
export const situationOf = ({ day }: Setup, mode: PermissionMode): Situation | null => (day ? { day, mode } : null);

/** The end of a system prompt. */
export function situationText(setup: Setup, mode: PermissionMode): string {
  return setup.day ? [`# Now\n${today(setup.day)} ${MODES[mode]}`, setup.git].filter(Boolean).join('\n') : '';
}

export function situationNews(told: Situation | null, setup: Setup, mode: PermissionMode): string {
  const now = situationOf(setup, mode);
  if (!now) return '';
  const news = [
    now.day !== told?.day && today(now.day),
    mode !== told?.mode && `The permission mode is now ${mode}. ${MODES[mode]}`,
  ];
  return news.filter(Boolean).join(' ');
}
