import type { Params } from '../../../shared/events/run.ts';
import type { Parameter } from '../../../shared/events/skill.ts';
import { parametersOf } from './reading.ts';
import type { Run } from './run.ts';

// What the model is told about flows.

export function valueLines(params: Params): string[] {
  return Object.entries(params).map(([name, { value }]) => `- ${name}: ${JSON.stringify(value)}`);
}

export function standingOf({ params, missing }: Pick<Run, 'params' | 'missing'>): string[] {
  const known = valueLines(params);
  return [
    known.length > 0 ? `Values so far:\n${known.join('\n')}` : 'No values so far.',
    missing.length > 0 ? `Missing: ${missing.join(', ')}` : 'Nothing is missing.',
  ];
}

function parameterLine({ name, type, choices, description, list }: Parameter): string {
  const kind = type === 'enum' ? choices.join(' | ') : type === 'date' ? 'date, as YYYY-MM-DD' : type;
  return `- ${name} (${kind}${list ? '; one or more, with commas between' : ''})${description && `: ${description}`}`;
}

export function readingBrief(runs: readonly Run[]): string {
  const skills = runs.map((run) => {
    const heading = `The skill "${run.skill.name}" is waiting: its instructions follow once the user has confirmed. Its parameters:`;
    return [heading, ...parametersOf(run).map(parameterLine), ...standingOf(run)].join('\n');
  });
  const task =
    'If the user has stated or changed a value in their own words, call SetParameters with it and an exact quote. ' +
    'Invent nothing, and do not start the work. Then end your reply in a sentence at most: Annal asks the user for the rest.';
  return [...skills, task].join('\n\n');
}

export function confirmedValues(run: Run): string {
  return [`The values for /${run.skill.name}, which replace any mentioned before:`, ...valueLines(run.params)].join(
    '\n',
  );
}
