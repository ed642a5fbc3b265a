import type { Data, Event, EventType } from '../../shared/events/index.ts';
import type { TurnReport } from '../../shared/events/turn.ts';
import type { Part } from '../../shared/events/values.ts';
import { count, spend, who } from '../../shared/wording.ts';
import { describeCall } from './call.ts';
import { describeParams } from './params.ts';
import { clip, oneLine, shortId } from './words.ts';

const textOf = (parts: readonly Part[]): string =>
  clip(parts.map((part) => (part.type === 'text' ? part.text : `[${part.media_type}]`)).join(' '));

/** The pieces that are there, in a list. */
const listed = (...pieces: (string | false | null)[]): string => pieces.filter(Boolean).join('; ');

const report = ({ outcome, error, steps, usage, cost_usd }: TurnReport): string =>
  listed(outcome, error, count(steps, 'step'), spend(usage, cost_usd));

function prompt({ text, options, attachments, ...person }: Data<'prompt.received'>): string {
  const attached = attachments.map(({ file }) => file?.path ?? 'piped data').join(', ');
  return listed(
    `${who(person)}: ${ifShort(text)}`.trim(),
    attached && `with ${attached}`,
    options.yes === true && '--yes',
  );
}

const DESCRIPTIONS: { [T in EventType]: (data: Data<T>) => string } = {
  'session.created': ({ cwd, name }) => listed(`in ${cwd}`, name && `named ${name}`),
  'session.forked': ({ parent, at }) => `from ${parent} at #${at}`,
  'session.imported': ({ cwd }) => `resumed in ${cwd}`,
  'session.recovered': () => 'the daemon that ran it was lost',
  'setup.changed': (data) => Object.keys(data).join(', '),
  'notice.given': ({ text }) => text,
  'content.redacted': (data) => `${who(data)} scrubbed ${count(data.events.length, 'event')}`,

  'prompt.received': prompt,
  'prompt.dropped': ({ prompt, cause, reason }) => `#${prompt} was not run (${cause}): ${reason}`,
  'prompt.prepared': ({ prompt, skills }) => [`#${prompt}`, ...skills.map((name) => `/${name}`)].join(' '),
  'cancel.requested': (data) => listed(`by ${who(data)}`, data.prompt !== null && `for #${data.prompt}`),
  'turn.started': ({ prompt }) => `for #${prompt}`,
  'turn.paused': report,
  'turn.resumed': ({ prompt }) => `by #${prompt}`,
  'turn.stopping': ({ cause }) => cause.replace('_', ' '),
  'turn.ended': report,

  'question.asked': ({ id, kind, text }) => `${kind} ${id}: ${clip(text)}`,
  'question.answered': (data) =>
    listed(
      `${who(data)} answered ${data.id} with ${data.answer === 'text' ? `#${data.prompt}` : data.answer}`,
      data.granted.length > 0 && `allowed ${data.granted.join(', ')}`,
    ),
  'question.closed': ({ id }) => `${id}, unanswered`,

  'skill.loaded': ({ name, path, sha256 }) => `${name} from ${path} (${shortId(sha256)})`,
  'run.started': (data) =>
    listed(`${data.skill} as ${data.run}, by the ${data.invoked_by}`, data.arguments && clip(data.arguments)),
  'run.revised': ({ path, skill_sha256 }) => `${path} changed to ${shortId(skill_sha256)}`,
  'files.inspected': ({ files }) => files.map(({ typed, file }) => file?.path ?? `${typed} (no file)`).join(', '),
  'params.resolved': ({ params, missing }) =>
    listed(describeParams(params), missing.length > 0 && `missing ${missing.join(', ')}`),
  'run.confirmed': (data) => `${who(data)} in #${data.prompt} (${data.how})`,
  'phase.changed': ({ skill, from, to }) => `${skill}: ${from} → ${to}`,
  'skill.expanded': ({ skill, text }) => `${skill}: ${clip(text)}`,
  'state.saved': ({ skill, cleared, values }) =>
    `${skill}: ${listed(cleared && 'cleared', clip(JSON.stringify(values)))}`,
  'failure.reported': ({ reason }) => clip(reason),
  'run.restarted': ({ floor }) => `started over; nothing up to #${floor} counts as history`,
  'work.set_aside': ({ path }) => (path === null ? 'the work folder was empty' : `to ${path}`),
  'outputs.inspected': ({ folders }) => count(folders.flatMap(({ files }) => files).length, 'file'),
  'outputs.recorded': ({ outputs }) => outputs.map(({ path }) => path).join(', '),
  'run.ended': ({ skill, phase, reason }) => listed(`${skill}: ${phase}`, reason && clip(reason)),

  'context.opened': ({ reason, model }) => `${model.name} on ${model.provider} (${reason.replace('_', ' ')})`,
  'context.closed': ({ context }) => `context ${context}`,
  'context.compacted': ({ replaced, summary }) => `${count(replaced, 'message')} became: ${clip(summary)}`,
  'message.added': ({ kind, parts }) => `${kind}: ${textOf(parts)}`,
  'model.requested': ({ model, purpose, keep, messages }) =>
    listed(model, count(keep + messages.length, 'message'), purpose === 'summary' && 'for a summary'),
  'model.responded': ({ text, calls, stop, usage, cost_usd }) =>
    listed(ifShort(text), ...calls.map(describeCall), stop !== 'end' && stop.replace('_', ' '), spend(usage, cost_usd)),
  'model.failed': ({ cause, message, text }) => listed(`${cause}: ${clip(message)}`, text && `after: ${clip(text)}`),

  'tool.inspected': ({ name, access }) => `${name}: ${access.kind}`,
  'tool.started': (data) => `${describeCall(data)}; ${data.permit}`,
  'tool.finished': ({ name, error, parts }) => `${name}${error ? ' failed' : ''}: ${textOf(parts)}`,
  'tool.refused': (data) => `${describeCall(data)}: ${clip(data.reason)}`,
};

/** What an event says, on one line, escaped. */
export function describeEvent<T extends EventType>({ type, data }: { type: T; data: Data<T> }): string {
  return oneLine(DESCRIPTIONS[type](data));
}

/** The whole text of a prompt or a reply that its one line does not hold. */
export function fullText(event: Event): string[] {
  if (event.type !== 'prompt.received' && event.type !== 'model.responded') return [];
  const text = event.data.text.trim();
  return ifShort(text) === text ? [] : text.split(/\r?\n/);
}

/** A text that needs more than a line is left to `fullText`. */
function ifShort(text: string): string {
  return clip(text) === text.trim() ? text.trim() : '';
}
