import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import type { Data, Event } from '../../../shared/events/index.ts';
import { sourceOf } from '../report/wording.ts';

/** Past this many changed lines the texts have little in common, and the search would hold up other sessions. */
const MAX_EDITS = 1000;

export type Decision = { seq: number; text: string };

function valueLines({ params, missing }: Data<'params.resolved'>): string {
  const lines = Object.entries(params).map(([name, param]) => {
    const overrode = param.overrode.map((other) => `, over ${JSON.stringify(other.value)} from ${sourceOf(other)}`);
    return `  ${name} = ${JSON.stringify(param.value)} from ${sourceOf(param)}${overrode.join('')}`;
  });
  return ['values:', ...lines, ...missing.map((name) => `  ${name} is missing`)].join('\n');
}

/** What was decided, less the daemon's wording and the ids that it made up. Null for what replay does not compare. */
function substanceOf({ type, data, actor }: Event): string | null {
  switch (type) {
    case 'run.started':
      return `/${data.skill} starts ${data.phase}, invoked by the ${data.invoked_by} with ${JSON.stringify(data.arguments)}`;
    case 'phase.changed':
      return `/${data.skill} goes from ${data.from} to ${data.to}${actor === 'model' ? ', as reported' : ''}`;
    case 'params.resolved':
      return valueLines(data);
    case 'run.confirmed':
      return `consent (${data.how}) from #${data.prompt}`;
    case 'skill.expanded':
      return `/${data.skill} expands to:\n${data.text}`;
    case 'context.opened':
      return data.reason === 'fork' ? 'the skill gets a conversation of its own' : null;
    case 'run.restarted':
      return `start over, with the floor at #${data.floor}`;
    case 'run.ended':
      return `/${data.skill} ends as ${data.phase}`;
    case 'question.asked':
      return `a ${data.kind} question is asked`;
    case 'question.answered':
      return `#${data.prompt} answers ${[data.answer, ...data.granted].join(', granting ')}`;
    case 'tool.started':
      return `${data.name} is allowed: ${JSON.stringify(data.input)}${data.env ? ` with ${JSON.stringify(data.env)}` : ''}`;
    case 'tool.refused':
      return `${data.name} is refused (${data.cause}): ${JSON.stringify(data.input)}`;
    case 'turn.ended':
      return `the turn ends as ${data.outcome}`;
    default:
      return null;
  }
}

/** The decisions among the events that follow one input. */
export function decisionsIn(events: readonly Event[]): Decision[] {
  // An invocation's id depends on how many notices came before it, and shows in the path of its output folder.
  const invocations = events.flatMap((event) => (event.type === 'run.started' ? [event.data.invocation] : []));
  return events.flatMap((event) => {
    const substance = substanceOf(event);
    if (substance === null) return [];
    return [{ seq: event.seq, text: invocations.reduce((text, id) => text.replaceAll(id, '<invocation>'), substance) }];
  });
}

export function diffOf(recorded: readonly Decision[], decided: readonly Decision[]): string {
  const [before = '', after = ''] = [recorded, decided].map((list) => list.map(({ text }) => `${text}\n`).join(''));
  const options = { maxEditLength: MAX_EDITS, headerOptions: FILE_HEADERS_ONLY };
  const patch = createTwoFilesPatch('recorded', 'replayed', before, after, undefined, undefined, options);
  return (
    patch ?? `--- recorded\n+++ replayed\n${before.replace(/^(?=.|\n)/gm, '-')}${after.replace(/^(?=.|\n)/gm, '+')}`
  );
}
