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
  const isWithin = (effort: Effort): boolean =>
    wanted !== undefined && Effort.options.indexOf(effort) <= Effort.options.indexOf(wanted);
  return { kind: thinking === false ? null : manner.thinking, effort: manner.efforts.findLast(isWithin) };
}
