import { nearest } from '../../shared/nearest.ts';
import type { SkillEntry } from './discover.ts';

const SHOWN = 5;
const KEYWORDS = 16;

function likeness({ name, summary }: SkillEntry, query: string, keywords: readonly string[]): number {
  const inName = keywords.filter((word) => name.toLowerCase().includes(word));
  const inDescription = keywords.filter((word) => summary.description.toLowerCase().includes(word));
  return (nearest(query, [name]) === undefined ? 0 : 4) + 2 * inName.length + inDescription.length;
}

/** The skills that a model may have meant by `query`, going by their names and descriptions. */
export function similarSkills(query: string, skills: readonly SkillEntry[]): SkillEntry[] {
  const keywords = (query.toLowerCase().match(/[\p{L}\p{N}]{2,}/gu) ?? []).slice(0, KEYWORDS);
  return skills
    .map((skill) => ({ skill, score: likeness(skill, query, keywords) }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .slice(0, SHOWN)
    .map(({ skill }) => skill);
}
