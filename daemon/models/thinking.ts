import { Effort, type Model } from '../../shared/events/values.ts';
import { CURRENT, findClaude, type Manner } from './claude.ts';

/** For a skill that the first release read, which recorded no cap. */
export const capOf = (model: Model): number => model.max_tokens ?? 8192;

/** How to ask this model to think. Null for one that we do not know, unless an effort was asked for. */
export function thinkingOf({
  name,
  effort: asked,
  thinking,
}: Model): { kind: Manner['thinking'] | null; effort: Effort | undefined } | null {
  const manner = findClaude(name) ?? (asked && CURRENT);
  if (!manner) return null;
  const wanted = asked ?? (thinking === false ? undefined : manner.effort);
  return { kind: thinking === false ? null : manner.thinking, effort: closestEffort(manner.efforts, wanted) };
}

/** The efforts that OpenAI's models take. The first row that fits counts, and a model with none does not reason. */
const OPENAI_EFFORTS: [RegExp, readonly Effort[]][] = [
  [/^(gpt-[34]|chatgpt-|gpt-[\d.]+-chat)/, []],
  [/^gpt-5-pro/, ['high']],
  [/^gpt-5\.[2-5]-pro/, ['medium', 'high', 'xhigh']],
  [/^gpt-5\.([2-5](-|$)|1-codex-max)/, ['low', 'medium', 'high', 'xhigh']],
  [/^(o\d|gpt-5|gpt-5\.1|codex-mini)(-|$)/, ['low', 'medium', 'high']],
  [/^gpt-[5-9]/, Effort.options],
];

/** The same for OpenAI's two APIs. It is null too for a model that does not reason. */
export function reasoningOf({ name, effort: asked }: Model): { effort: Effort | undefined } | null {
  // A gateway puts the vendor first, and a fine-tuned model starts with `ft:`.
  const plain = name.replace(/^(.*\/|ft:)/, '');
  const efforts = OPENAI_EFFORTS.find(([pattern]) => pattern.test(plain))?.[1] ?? (asked ? Effort.options : []);
  return efforts.length > 0 ? { effort: closestEffort(efforts, asked) } : null;
}

/** The highest that is no higher than `wanted`, or else the lowest. */
function closestEffort(efforts: readonly Effort[], wanted: Effort | undefined): Effort | undefined {
  const rank = (effort: Effort): number => Effort.options.indexOf(effort);
  return wanted && (efforts.findLast((one) => rank(one) <= rank(wanted)) ?? efforts[0]);
}
