import type { SkillEntry } from './discover.ts';

export type Listing = { text: string; warnings: string[] };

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

const linesFor = (skills: readonly SkillEntry[], length: number): string =>
  skills.map((skill) => lineFor(skill, length)).join('\n');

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
  if (skills.length === 0) return { text: '', warnings: [] };
  if (HEADING.length + sizeOf(skills, BUDGET) <= BUDGET) {
    return { text: HEADING + linesFor(skills, BUDGET), warnings: [] };
  }
  const length = longestFitting(skills);
  const shown = namesFitting(skills);
  const lost = shown.length < skills.length ? `, as are ${skills.length - shown.length} names` : '';
  const cut = length > 0 ? 'descriptions are shortened' : `descriptions are left out${lost}`;
  const forModel = `To fit this list, ${cut}. Call Skill with a few keywords as the name to see the nearest skills.`;
  const forUser = `The list of ${skills.length} skills is over its budget of 16,000 characters, so for the model ${cut}. All can still be typed.`;
  return { text: `${HEADING}${linesFor(shown, length)}\n\n${forModel}`, warnings: [forUser] };
}
