import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { type Data, EVENTS, type Event } from '../../../shared/events/index.ts';
import { Question } from '../../../shared/events/question.ts';
import { sourceOf, textOf, who } from '../../../shared/wording.ts';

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

function questionLines(question: Question): string {
  const { id: _id, kind, text, ...covered } = Question.parse(question);
  return `a ${kind} question is asked:\n${text}\n${JSON.stringify(covered)}`;
}

/**
 * What was decided, with every word that the model was given or a person was asked. Null for a notice, and of a turn's
 * end only the outcome counts, so the wording of those can change without a new version of the rules.
 */
function substanceOf({ type, data, actor }: Event): string | null {
  switch (type) {
    case 'run.started':
      return `/${data.skill} starts ${data.phase}, invoked by the ${data.invoked_by} with ${JSON.stringify(data.arguments)}`;
    case 'phase.changed':
      return `/${data.skill} goes from ${data.from} to ${data.to}${actor === 'model' ? ', as reported' : ''}`;
    case 'params.resolved':
      return valueLines(data);
    case 'run.confirmed':
      return `consent (${data.how}) from #${data.prompt}, by ${who(data)}`;
    case 'skill.expanded':
      return `/${data.skill} expands to:\n${data.text}`;
    case 'context.opened':
      return data.reason === 'fork' ? 'the skill gets a conversation of its own' : `a context opens (${data.reason})`;
    case 'context.compacted':
      return `${data.replaced} messages, but for [${data.kept}], become:\n${data.summary}`;
    case 'message.added':
      return `the model is given (${data.kind}):\n${textOf(data.parts)}`;
    case 'run.restarted':
      return `start over, with the floor at #${data.floor}`;
    case 'run.ended':
      return `/${data.skill} ends as ${data.phase}`;
    case 'question.asked':
      return questionLines(data);
    case 'question.answered':
      return `#${data.prompt} answers ${[data.answer, ...data.granted].join(', granting ')}${data.for_project ? ' for the project' : ''}, by ${who(data)}`;
    case 'tool.started':
      return `${data.name} is allowed: ${JSON.stringify(data.input)}${data.env ? ` with ${JSON.stringify(data.env)}` : ''}`;
    case 'tool.refused':
      return `${data.name} is refused (${data.cause}): ${JSON.stringify(data.input)}\n${data.reason}`;
    case 'tool.finished':
      return `${data.name} gives the ${data.error ? 'error' : 'result'}:\n${textOf(data.parts)}`;
    case 'turn.paused':
    case 'turn.ended':
      return `the turn ends as ${data.outcome}`;
    case 'notice.given':
      return null;
    default:
      // Parsing puts the keys in the order in which a stored event's are read.
      return `${type} ${JSON.stringify(EVENTS[type].schema.parse(data))}`;
  }
}

/** The decisions among the events that follow one input. */
export function decisionsIn(events: readonly Event[]): Decision[] {
  // A new id depends on how many notices came before it. An invocation's shows in the path of its output folder.
  const ids = events.flatMap(({ type, data }) => (type === 'run.started' ? [data.invocation, data.run] : []));
  return events.flatMap((event) => {
    const substance = substanceOf(event);
    if (substance === null) return [];
    return [{ seq: event.seq, text: ids.reduce((text, id) => text.replaceAll(id, '<id>'), substance) }];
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
