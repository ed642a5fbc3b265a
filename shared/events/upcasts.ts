// Frozen: each of these reads what an earlier release wrote, and so holds that release's names and wording.
import * as z from 'zod/mini';
import { JsonObject } from './values.ts';

const READS = { effect: 'reads', before_consent: true };
const TRAITS_1 = new Map<unknown, JsonObject>([
  ['Read', READS],
  ['Glob', READS],
  ['Grep', READS],
  ['Skill', { effect: 'session', about_skills: true }],
  ['AskUserQuestion', { effect: 'session' }],
  ['SetParameters', { effect: 'session', before_consent: true, about_skills: true }],
  ['SkillState', { effect: 'session', about_skills: true }],
]);

const Setup1 = z.partial(z.object({ listing: z.string(), tools: z.array(JsonObject) }));

/** Version 1 knew a tool's traits by its name, and had the list of skills only as text. */
export function setupFromVersion1(payload: JsonObject): JsonObject {
  const { listing, tools } = Setup1.parse(payload);
  const lines = listing?.split('\n').filter((line) => line.startsWith('- '));
  return {
    ...payload,
    ...(lines && { listed: lines.map((line) => ({ label: line.slice(2).split(': ', 1).join(''), line })) }),
    ...(tools && {
      tools: tools.map((tool) => ({ ...tool, traits: TRAITS_1.get(tool.name) ?? { effect: 'changes' } })),
    }),
  };
}

/** Version 1 marked the summary's `standing` by its opening words alone. */
export function compactionFromVersion1(payload: JsonObject): JsonObject {
  const summary = z.string().parse(payload.summary);
  const start = summary.indexOf('\n\nAs things stood when this summary was written:\n\n');
  return { ...payload, standing: start === -1 ? '' : summary.slice(start) };
}
