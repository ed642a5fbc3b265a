import { Effort, type Model } from '../../../shared/events/values.ts';
import type { Audience } from '../encoding.ts';

/** The efforts that OpenAI's models take. The first row that fits counts, and a model with none takes no `reasoning`. */
const EFFORTS: [RegExp, readonly Effort[]][] = [
  [/^(gpt-[34]|chatgpt-|gpt-[\d.]+-chat)/, []],
  [/^gpt-5-pro/, ['high']],
  [/^gpt-5\.[2-5]-pro/, ['medium', 'high', 'xhigh']],
  [/^gpt-5\.([2-5](-|$)|1-codex-max)/, ['low', 'medium', 'high', 'xhigh']],
  [/^(o\d|gpt-5|gpt-5\.1|codex-mini)(-|$)/, ['low', 'medium', 'high']],
  [/^gpt-[5-9]/, Effort.options],
];

/** A model that we do not know gets nothing, unless an effort was asked for. */
export function reasoningFields({ name, effort: asked }: Model, quirks: Audience['quirks']): object {
  // A gateway puts the vendor first, and a fine-tuned model starts with `ft:`.
  const plain = name.replace(/^(.*\/|ft:)/, '');
  const efforts = EFFORTS.find(([pattern]) => pattern.test(plain))?.[1] ?? (asked ? Effort.options : []);
  if (efforts.length === 0) return {};
  const rank = (effort: Effort): number => Effort.options.indexOf(effort);
  const effort = asked && (efforts.findLast((one) => rank(one) <= rank(asked)) ?? efforts[0]);
  const summary = quirks.includes('no_summaries') ? undefined : 'auto';
  return { ...((effort || summary) && { reasoning: { effort, summary } }), include: ['reasoning.encrypted_content'] };
}
