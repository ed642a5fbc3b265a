import type { Question } from '../../../shared/events/question.ts';

/** `text` is what it sends. Typing its number or one of its `keys` picks it. */
export type Choice = { label: string; detail?: string | undefined; text: string; keys: string[]; remember?: true };

const YES: Choice = { label: 'Yes', text: 'yes', keys: ['y', 'yes'] };
const NO: Choice = { label: 'No', text: 'no', keys: ['n', 'no'] };

/** A label is the model's text. Sent as the user's, it must not run a skill or attach a file. */
const isInert = (label: string): boolean => label.trim() !== '' && !/^\s*[/／]|@/.test(label);

/** `step` counts the parts of an `ask` that have been answered. */
export function choicesOf(question: Question, step: number): Choice[] {
  switch (question.kind) {
    case 'collect':
      return [];
    case 'confirm':
      return [YES, NO];
    case 'permission': {
      const detail = question.rules.join(', ');
      const always: Choice = { ...YES, label: 'Yes, and allow for this session', detail, keys: ['a'], remember: true };
      return question.rules.length > 0 ? [YES, always, NO] : [YES, NO];
    }
    case 'ask':
      return (question.questions[step]?.options ?? []).map(({ label, description }, i) => ({
        label,
        detail: description,
        text: isInert(label) ? label : `Option ${i + 1}`,
        keys: [],
      }));
  }
}

/** The index of the choice that a draft names, or -1. A label that is itself a number comes before the numbering. */
export function choiceNamed(draft: string, choices: readonly Choice[]): number {
  const word = draft.trim().toLowerCase();
  const named = choices.findIndex(({ label, keys }) => keys.includes(word) || label.toLowerCase() === word);
  return named >= 0 && word !== '' ? named : choices.findIndex((_, i) => word === String(i + 1));
}
