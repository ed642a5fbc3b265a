import type { Data, Event } from '../../../shared/events/index.ts';
import type { ToolOutcome } from '../../../shared/events/tool.ts';
import type { TurnReport } from '../../../shared/events/turn.ts';
import type { JsonObject, Part, Spill } from '../../../shared/events/values.ts';
import { count, spend, who } from '../../../shared/wording.ts';
import { consent, glimpse, joined, sourceOf } from './wording.ts';

/** Detail that a document folds away. */
export type Fold = { label: string; text: string; diff?: true };

/** What an event says to a reader. `detail` is one line; `text` is someone's words, in full. */
export type Entry = {
  kind: 'prompt' | 'reply' | 'question' | 'tool' | 'run' | 'note' | 'fault';
  title: string;
  detail?: string;
  text?: string;
  folds?: Fold[];
};

function textOf({ parts, spill }: { parts: Part[]; spill?: Spill | undefined }): string {
  const texts = parts.map((part) => (part.type === 'text' ? part.text : `[${part.media_type}, blob ${part.blob}]`));
  return [...texts, ...(spill ? [`[The whole text is blob ${spill.blob}]`] : [])].join('\n');
}

const diffFold = (diff: string | undefined): Fold[] => (diff ? [{ label: 'Diff', text: diff, diff: true }] : []);

function inputFolds(input: JsonObject): Fold[] {
  const shown = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value, null, 2));
  return Object.entries(input).map(([label, value]) => ({ label, text: shown(value) }));
}

const subjectOf = (input: JsonObject): string =>
  glimpse(Object.values(input).find((value) => typeof value === 'string') ?? JSON.stringify(input));

function prompt({ text, options, attachments, rerun, ...person }: Data<'prompt.received'>): Entry {
  const flags = Object.keys(options).length > 0 ? [{ label: 'Flags', text: JSON.stringify(options, null, 2) }] : [];
  const attached = attachments.map((attachment) => ({
    label: attachment.file ? `${attachment.file.path} (SHA-256 ${attachment.file.sha256})` : 'Piped data',
    text: textOf(attachment),
  }));
  const detail = joined(
    rerun && `rerun of ${rerun.run}`,
    options.yes && '--yes',
    options.permission_mode && `mode ${options.permission_mode}`,
    attached.length > 0 && count(attached.length, 'attachment'),
  );
  return { kind: 'prompt', title: who(person), detail, text, folds: [...attached, ...flags] };
}

function reply(data: Data<'model.responded'>, request: string): Entry {
  if (data.purpose === 'summary')
    return { kind: 'note', title: 'Summarised', detail: joined(request, spend(data.usage, data.cost_usd)) };
  const stop = data.stop !== 'end' && data.stop.replace('_', ' ');
  return {
    kind: data.text ? 'reply' : 'note',
    title: 'Model',
    detail: joined(request, spend(data.usage, data.cost_usd), stop),
    text: data.text,
  };
}

function result(outcome: ToolOutcome): Entry {
  const text = textOf(outcome);
  const folds = [{ label: 'Output', text }, ...diffFold(outcome.diff)];
  return {
    kind: outcome.error ? 'fault' : 'tool',
    title: outcome.error ? 'Error' : 'Result',
    detail: glimpse(text),
    folds,
  };
}

function question(data: Data<'question.asked'>): Entry {
  const folds = data.kind === 'permission' ? [...inputFolds(data.tool.input), ...diffFold(data.diff)] : [];
  return { kind: 'question', title: 'Question', detail: data.kind, text: data.text, folds };
}

function answer(data: Data<'question.answered'>): Entry {
  const said = data.answer === 'text' ? `in #${data.prompt}` : data.answer;
  const granted = data.granted.length > 0 && `allowed for the session: ${data.granted.join(', ')}`;
  return { kind: 'question', title: 'Answered', detail: joined(`${said}, by ${who(data)}`, granted) };
}

function values({ params, missing }: Data<'params.resolved'>): Entry {
  const known = Object.entries(params).map(([name, param]) => `${name}=${param.value} (${sourceOf(param)})`);
  return {
    kind: 'run',
    title: 'Values',
    detail: joined(...known, missing.length > 0 && `missing ${missing.join(', ')}`),
  };
}

function turnEnd({ outcome, error, reply: said, steps }: TurnReport): Entry | null {
  if (outcome === 'waiting' || (outcome === 'done' && (steps > 0 || said === ''))) return null;
  if (outcome === 'done') return { kind: 'note', title: 'Annal', detail: said };
  return { kind: 'fault', title: 'Turn stopped', detail: joined(outcome.replace('_', ' '), error) };
}

const line = (kind: Entry['kind'], title: string, detail = '', folds: Fold[] = []): Entry => ({
  kind,
  title,
  detail,
  folds,
});

/** Null for the daemon's bookkeeping. `request` names the latest model request. */
function entryOf({ type, data, actor }: Event, request: string): Entry | null {
  switch (type) {
    case 'prompt.received':
      return prompt(data);
    case 'model.responded':
      return reply(data, request);
    case 'model.failed':
      return { ...line('fault', 'Model failed', joined(request, data.cause, data.message)), text: data.text };
    case 'question.asked':
      return question(data);
    case 'question.answered':
      return answer(data);
    case 'question.closed':
      return line('question', 'Question closed', 'unanswered');
    case 'tool.started':
      return line('tool', data.name, subjectOf(data.input), [
        ...inputFolds(data.input),
        { label: 'Allowed by', text: data.permit },
      ]);
    case 'tool.finished':
      return result(data);
    case 'tool.refused':
      return line('fault', `${data.name} refused`, joined(subjectOf(data.input), data.reason), inputFolds(data.input));
    case 'run.started':
      return line('run', `/${data.skill}`, joined(`started by the ${data.invoked_by}`, glimpse(data.arguments)));
    case 'run.revised':
      return line('run', 'Skill changed', `now ${data.skill_sha256}`);
    case 'params.resolved':
      return values(data);
    case 'run.confirmed':
      return line('run', 'Consent', consent(data));
    case 'phase.changed':
      return line('run', 'Phase', joined(`${data.from} → ${data.to}`, actor === 'model' && 'reported by the model'));
    case 'skill.expanded':
      return line('run', `/${data.skill} expanded`, glimpse(data.text), [
        { label: 'As sent to the model', text: data.text },
      ]);
    case 'state.saved':
      return line(
        'run',
        data.cleared ? 'State cleared' : 'State saved',
        Object.keys(data.values).join(', '),
        inputFolds(data.values),
      );
    case 'outputs.recorded':
      return line('run', 'Outputs', data.outputs.map(({ path }) => path).join(', '));
    case 'run.restarted':
      return line('run', 'Started over', `nothing up to #${data.floor} counts as history`);
    case 'run.ended':
      return line(data.phase === 'failed' ? 'fault' : 'run', `/${data.skill} ${data.phase}`, data.reason ?? '');
    case 'turn.ended':
      return turnEnd(data);
    case 'prompt.dropped':
      return line('fault', 'Not run', joined(`#${data.prompt}`, data.reason));
    case 'cancel.requested':
      return line('note', 'Cancelled', `by ${who(data)}`);
    case 'notice.given':
      return line('note', 'Notice', data.text);
    case 'setup.changed':
      return line('note', 'Set-up', Object.keys(data).join(', '), inputFolds(data));
    case 'context.compacted':
      return line('note', 'Compacted', count(data.replaced, 'message'), [{ label: 'Summary', text: data.summary }]);
    case 'content.redacted':
      return line('fault', 'Redacted', `${count(data.events.length, 'event')}, by ${who(data)}`);
    case 'session.forked':
      return line('note', 'Forked', `from ${data.parent} at #${data.at}`);
    case 'session.imported':
      return line('note', 'Imported', `resumed in ${data.cwd}`);
    case 'session.recovered':
      return line('fault', 'Recovered', 'the daemon that ran this session was lost');
    default:
      return null;
  }
}

/** Takes a session's events in order. It numbers the requests as `annal request` does. */
export function narrator(): (event: Event) => Entry | null {
  let requests = 0;
  let request = '';
  return (event) => {
    if (event.type === 'model.requested') request = `${event.data.model}, request ${++requests}`;
    return entryOf(event, request);
  };
}
