// A typed answer is recorded as a prompt, whose text shows it and cannot be taken for anything else.
import { refusal } from '../../../shared/errors.ts';
import type { Question } from '../../../shared/events/question.ts';
import type { Value } from '../../../shared/events/skill.ts';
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

const wellFormed = (value: Value): Value => (typeof value === 'string' ? value.toWellFormed() : value);

/** The prompt as it is recorded: its text shows its values. */
export function withValues(prompt: Prompting): Prompting {
  if (!prompt.values && !prompt.typed) return prompt;
  // Each of these would have the text taken for something else: with `shell`, a model's label would be run.
  const other = (['shell', 'steer', 'leaves'] as const).find((name) => prompt.options?.[name]);
  if (other) throw refusal(`the option "${other}" does not go with a typed answer or "values". Leave it out.`);
  if (!prompt.values) return prompt;
  const values = Object.entries(prompt.values).map(
    ([name, value]) => [name.toWellFormed(), Array.isArray(value) ? value.map(wellFormed) : wellFormed(value)] as const,
  );
  const shown = values.map(
    ([name, value]) =>
      `${/^[\p{L}\p{N}_-]+$/u.test(name) ? name : JSON.stringify(name)}=${JSON.stringify(String(value))}`,
  );
  return { ...prompt, values: Object.fromEntries(values), text: [prompt.text, ...shown].filter(Boolean).join(' ') };
}

export function asPrompt({ question, answer, ...rest }: ParamsOf<'answer'>): Prompting {
  const prompt = { ...rest, target: { answer: question }, typed: answer };
  if ('yes' in answer) return { ...prompt, text: answer.yes ? 'yes' : 'no' };
  if ('values' in answer) {
    if (Object.keys(answer.values).length === 0) throw refusal('"values" is empty. Give at least one.');
    return { ...prompt, text: '', values: answer.values };
  }
  const parts = answer.choices.map((chosen) => chosen.filter((text) => text.trim()).join(', ') || '(no answer)');
  const [only] = parts;
  if (only === undefined) throw refusal('"choices" is empty. Give a list for each part of the question.');
  // A label is the model's text, and one such as /deploy must run nothing.
  if (parts.length === 1) return { ...prompt, text: /^\s*[/／]/.test(only) ? JSON.stringify(only) : only };
  return { ...prompt, text: parts.map((part, index) => `${index + 1}. ${part}`).join('\n') };
}
