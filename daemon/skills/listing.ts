import type { Setup } from '../../shared/events/session.ts';
import type { SkillEntry } from './discover.ts';

export type Listing = { text: string; listed: Setup['listed']; warnings: string[] };

const BUDGET = 16_000;
const HEADING = 'You have access to the following skills:\n\n';
/** Kept free for the heading, and the sentence that tells the model what was cut. */
const RESERVE = 250;
/** A shorter description says nothing. */
const SHORTEST = 24;

function shorten(text: string, length: number): string {
  if (text.length <= length) return text;
  return length === 0 ? '' : `${text.slice(0, length - 1).replace(/[\uD800-\uDBFF]$/, '')}…`;
}

function lineFor({ name, summary }: SkillEntry, length: number): string {
  const description = shorten(summary.description, length);
  return description === '' ? `- ${name}` : `- ${name}: ${description}`;
}

const listedAt = (skills: readonly SkillEntry[], length: number): Listing['listed'] =>
  skills.map((skill) => ({ label: skill.name, line: lineFor(skill, length) }));

const textOf = (listed: Listing['listed']): string => HEADING + listed.map(({ line }) => line).join('\n');

const sizeOf = (skills: readonly SkillEntry[], length: number): number =>
  skills.reduce((size, { name, summary }) => size + name.length + Math.min(summary.description.length, length) + 5, 0);

/** The longest that descriptions can be, or 0 where there is no room for useful ones. */
function longestFitting(skills: readonly SkillEntry[]): number {
  const fits = (length: number): boolean => sizeOf(skills, length) <= BUDGET - RESERVE;
  if (!fits(SHORTEST)) return 0;
  let length = SHORTEST;
  for (let step = 2 ** 13; step >= 1; step /= 2) if (fits(length + step)) length += step;
  return length;
}

function namesFitting(skills: readonly SkillEntry[]): readonly SkillEntry[] {
  let room = BUDGET - RESERVE;
  return skills.filter(({ name }) => {
    room -= name.length + 3;
    return room >= 0;
  });
}

/** The list for the system prompt. Over its budget, descriptions are shortened, then dropped, then names are. */
export function listSkills(skills: readonly SkillEntry[]): Listing {
  if (skills.length === 0) return { text: '', listed: [], warnings: [] };
  if (HEADING.length + sizeOf(skills, BUDGET) <= BUDGET) {
    const listed = listedAt(skills, BUDGET);
    return { text: textOf(listed), listed, warnings: [] };
  }
  const length = longestFitting(skills);
  const shown = namesFitting(skills);
  const lost = shown.length < skills.length ? `, as are ${skills.length - shown.length} names` : '';
  const cut = length > 0 ? 'descriptions are shortened' : `descriptions are left out${lost}`;
  const forModel = `To fit this list, ${cut}. Call Skill with a few keywords as the name to see the nearest skills.`;
  const forUser = `The list of ${skills.length} skills is over its budget of 16,000 characters, so for the model ${cut}. All can still be typed.`;
  const listed = listedAt(shown, length);
  return { text: `${textOf(listed)}\n\n${forModel}`, listed, warnings: [forUser] };
}
