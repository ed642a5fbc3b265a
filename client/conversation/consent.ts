// The ways to answer a question of consent, for clients that show them as buttons.
import type { Question } from '../../shared/events/question.ts';
import type { TurnOptions } from '../../shared/events/turn.ts';

/** One with `options` grants more than this once. */
export type Consent = { label: string; yes: boolean; options?: Pick<TurnOptions, 'remember' | 'permission_mode'> };

const yes = (label: string, options?: Consent['options']): Consent => ({
  label,
  yes: true,
  ...(options && { options }),
});
const no = (label: string): Consent => ({ label, yes: false });

/** None where the question is of another kind, or needs a signature. */
export function consentsTo(question: Question): Consent[] {
  switch (question.kind) {
    case 'permission': {
      const rules = question.rules.join(', ');
      const remembering = rules ? [yes(`Allow for this session: ${rules}`, { remember: 'session' })] : [];
      return [yes('Allow'), ...remembering, no('Reject')];
    }
    case 'plan':
      return [
        yes('Go ahead'),
        yes('Go ahead, and accept edits', { permission_mode: 'acceptEdits' }),
        no('Go on planning'),
      ];
    case 'confirm':
      return [yes(question.step === undefined ? 'Yes' : 'Run it again'), no('No')];
    case 'approve':
      return question.signers ? [] : [yes('Approve'), no('Reject')];
    case 'ask':
    case 'collect':
      return [];
  }
}
