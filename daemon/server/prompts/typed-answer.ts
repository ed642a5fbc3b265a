// A typed answer is recorded as a prompt, whose text shows it and cannot be taken for anything else.
import { refusal } from '../../../shared/errors.ts';
import type { Question } from '../../../shared/events/question.ts';
import type { ParamsOf, TypedAnswer } from '../../../shared/protocol/methods.ts';
import { count } from '../../../shared/wording.ts';
import type { Typed } from './submission.ts';

type Prompting = ParamsOf<'prompt'> & Typed;

const FITTING: Record<Question['kind'], string[]> = {
  collect: ['values'],
  confirm: ['yes', 'values'],
  permission: ['yes'],
  plan: ['yes'],
  approve: ['yes'],
  ask: ['choices'],
};

export function checkFit(answer: TypedAnswer, question: Question): void {
  const { id, kind } = question;
  if (!FITTING[kind].some((key) => key in answer))
    throw refusal(`question ${id} is of kind ${kind}. Answer it with "${FITTING[kind].join('" or "')}".`);
  if ('reason' in answer && answer.reason && kind !== 'permission' && kind !== 'plan')
    throw refusal('a reason goes only with a permission or a plan. To turn down an approval with one, use "reject".');
  if ('choices' in answer && kind === 'ask' && answer.choices.length !== question.questions.length)
    throw refusal(`question ${id} has ${count(question.questions.length, 'part')}. Give a list of choices for each.`);
}

export function withValues(prompt: Prompting): Prompting {
  const shown = Object.entries(prompt.values ?? {}).map(
    ([name, value]) =>
      `${/^[\p{L}\p{N}_-]+$/u.test(name) ? name : JSON.stringify(name)}=${JSON.stringify(String(value))}`,
  );
  return { ...prompt, text: [prompt.text, ...shown].filter(Boolean).join(' ') };
}

export function asPrompt({ question, answer, ...rest }: ParamsOf<'answer'>): Prompting {
  const prompt = { ...rest, target: { answer: question }, typed: answer };
  if ('yes' in answer) return { ...prompt, text: answer.yes ? 'yes' : 'no' };
  if ('values' in answer) {
    if (Object.keys(answer.values).length === 0) throw refusal('"values" is empty. Give at least one.');
    return { ...prompt, text: '', values: answer.values };
  }
  const parts = answer.choices.map((chosen) => chosen.join(', '));
  const [only = ''] = parts;
  // A label is the model's text, and one such as /deploy must run nothing.
  if (parts.length === 1) return { ...prompt, text: /^\s*[/／]/.test(only) ? JSON.stringify(only) : only };
  return { ...prompt, text: parts.map((part, index) => `${index + 1}. ${part}`).join('\n') };
}
