// What each event says to a reader: in `annal log`, in a replay, and in the Markdown and HTML exports.

import { clip, glimpse } from './escape.ts';
import type { Event, EventType } from './events/index.ts';
import type { JsonObject, Part, Spill } from './events/values.ts';
import {
  approver,
  consent,
  count,
  describeCall,
  describeHook,
  describePhase,
  heldLock,
  joined,
  overridden,
  shortId,
  sourceOf,
  spend,
  textOf,
  todoLines,
  who,
} from './wording.ts';

/** Detail that a document folds away. */
export type Fold = { label: string; text: string; diff?: true };

/** Its texts are as recorded, and are escaped where they are shown. */
export type Description = {
  /** Only `annal log` shows the daemon's bookkeeping. */
  kind: 'prompt' | 'reply' | 'question' | 'tool' | 'run' | 'note' | 'fault' | 'bookkeeping';
  /** A document puts this where `annal log` has the event's type. */
  title: string;
  /** One line, which makes sense after either. */
  detail: string;
  /** Someone's words, in full. */
  text?: string;
  folds?: Fold[];
};

/** What earlier events said of the latest model request, and of the running calls, by id. */
type Earlier = { request: string; calls: Map<string, string> };

const row = (kind: Description['kind'], title: string, detail: string, folds?: Fold[]): Description => ({
  kind,
  title,
  detail,
  folds,
});

const bookkeeping = (detail: string): Description => row('bookkeeping', '', detail);

const spaced = (name: string): string => name.replaceAll('_', ' ');

const contentOf = ({ parts, spill }: { parts: Part[]; spill?: Spill | undefined }): string =>
  textOf(parts) + (spill ? `\n[The whole text is blob ${spill.blob}]` : '');

const diffFolds = (diff: string | undefined): Fold[] => (diff ? [{ label: 'Diff', text: diff, diff: true }] : []);

function fieldFolds(fields: JsonObject): Fold[] {
  const shown = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value, null, 2));
  return Object.entries(fields).map(([label, value]) => ({ label, text: shown(value) }));
}

function prompt({ data: { text, options, attachments, rerun, ...person } }: Event<'prompt.received'>): Description {
  const detail = joined(
    who(person),
    rerun && `rerun of ${rerun.run}`,
    options.yes && '--yes',
    options.wait && '--wait',
    options.steer && '--steer',
    options.shell && 'a command',
    options.permission_mode && `mode ${options.permission_mode}`,
    attachments.length > 0 &&
      `with ${attachments.map(({ file, folder }) => file?.path ?? folder ?? 'piped data').join(', ')}`,
  );
  const attached = attachments.map((attachment) => ({
    label: attachment.file
      ? `${attachment.file.path} (SHA-256 ${attachment.file.sha256})`
      : (attachment.folder ?? 'Piped data'),
    text: contentOf(attachment),
  }));
  const flags = Object.keys(options).length > 0 ? fieldFolds({ Flags: options }) : [];
  return { ...row('prompt', 'Prompt', detail, [...attached, ...flags]), text };
}

function report({ data }: Event<'turn.paused' | 'turn.ended'>): Description {
  const { outcome, error, reply, steps } = data;
  const detail = joined(spaced(outcome), error, count(steps, 'step'), spend(data.usage, data.cost_usd));
  // With no step, the reply is not the model's, and no other event holds it.
  if (outcome === 'done' && steps === 0 && reply !== '') return row('note', 'Annal', reply);
  return outcome === 'done' || outcome === 'waiting' ? bookkeeping(detail) : row('fault', 'Turn stopped', detail);
}

function values({ data: { params, missing } }: Event<'params.resolved'>): Description {
  const known = Object.entries(params).map(([name, param]) => {
    const over = param.overrode.length > 0 ? `, over ${overridden(param)}` : '';
    return `${name}=${param.value} (${sourceOf(param)}${over})`;
  });
  return row('run', 'Values', joined(...known, missing.length > 0 && `missing ${missing.join(', ')}`));
}

const thinkingFolds = ({ thinking }: { thinking?: string | undefined }): Fold[] =>
  thinking ? [{ label: 'Thinking', text: thinking }] : [];

function reply({ data }: Event<'model.responded'>, { request }: Earlier): Description {
  const { text, calls, stop } = data;
  const called = calls.length > 0 && count(calls.length, 'call');
  const detail = joined(request, spend(data.usage, data.cost_usd), called, stop !== 'end' && spaced(stop));
  if (data.purpose === 'summary') return row('note', 'Summarised', detail);
  if (data.purpose !== 'reply') return row('note', `Model, for a ${data.purpose}`, detail, [{ label: 'Reply', text }]);
  return { ...row(text ? 'reply' : 'note', 'Model', detail, thinkingFolds(data)), text };
}

/** Calls that run together finish in any order, so a result names its call. */
function result({ data }: Event<'tool.finished'>, { calls }: Earlier): Description {
  const text = contentOf(data);
  const detail = joined(calls.get(data.call) ?? data.name, data.error && 'failed', glimpse(text));
  return row(data.error ? 'fault' : 'tool', 'Result', detail, [{ label: 'Output', text }, ...diffFolds(data.diff)]);
}

function verdict({ data: { started, index, event, ...said } }: Event<'hook.ended'>): Description {
  const { decision, reason, stop, failure } = said;
  const detail = joined(
    `${event} hook ${index + 1} of #${started}`,
    failure,
    decision,
    reason && glimpse(reason),
    stop !== undefined && 'stop',
  );
  return row(failure || decision === 'block' ? 'fault' : 'tool', 'Verdict', detail, fieldFolds(said));
}

const DESCRIPTIONS: { [T in EventType]: (event: Event<T>, earlier: Earlier) => Description } = {
  'session.created': ({ data }) => bookkeeping(joined(`in ${data.cwd}`, data.name && `named ${data.name}`)),
  'session.forked': ({ data }) => row('note', 'Forked', `from ${data.parent} at #${data.at}`),
  'session.imported': ({ data }) => row('note', 'Imported', `resumed in ${data.cwd}`),
  'session.recovered': () => row('fault', 'Recovered', 'the daemon that ran this session was lost'),
  'setup.changed': ({ data }) => row('note', 'Set-up', Object.keys(data).join(', '), fieldFolds(data)),
  'notice.given': ({ data }) => row('note', 'Notice', data.text),
  'content.redacted': ({ data }) => row('fault', 'Redacted', `${count(data.events.length, 'event')}, by ${who(data)}`),

  'prompt.received': prompt,
  'prompt.dropped': ({ data }) => row('fault', 'Not run', joined(`#${data.prompt}`, data.cause, data.reason)),
  'prompt.prepared': ({ data }) => bookkeeping([`#${data.prompt}`, ...data.skills].join(' /')),
  'prompt.held': ({ data }) => bookkeeping(joined(`#${data.prompt}`, data.question && `behind ${data.question}`)),
  'prompt.joined': ({ data }) => row('note', 'Steered', `#${data.prompt} joins the turn`),
  'deadline.passed': ({ data }) => bookkeeping(`for #${data.prompt}`),
  'mode.changed': ({ data }) => row('note', 'Mode', joined(data.mode, data.by && `by ${who(data.by)}`)),
  'cancel.requested': ({ data }) =>
    row('note', 'Cancelled', joined(`by ${who(data)}`, data.prompt !== null && `for #${data.prompt}`)),
  'turn.started': ({ data }) => bookkeeping(`for #${data.prompt}`),
  'turn.paused': report,
  'turn.resumed': ({ data }) => bookkeeping(`by #${data.prompt}`),
  'turn.stopping': ({ data }) => bookkeeping(spaced(data.cause)),
  'turn.ended': report,

  'question.asked': ({ data }) => {
    const folds = data.kind === 'permission' ? [...fieldFolds(data.tool.input), ...diffFolds(data.diff)] : [];
    return { ...row('question', 'Question', `${data.kind} ${data.id}`, folds), text: data.text };
  },
  'question.answered': ({ data }) => {
    const said = `${data.answer === 'text' ? `in #${data.prompt}` : data.answer}, by ${who(data)}`;
    const granted =
      data.granted.length > 0 &&
      `allowed for the ${data.for_project ? 'project' : 'session'}: ${data.granted.join(', ')}`;
    return row('question', 'Answered', joined(data.id, said, granted));
  },
  'question.expired': ({ data }) => row('question', 'Expired', data.id),
  'question.closed': ({ data }) => row('question', 'Question closed', joined(data.id, 'unanswered')),

  'skill.loaded': ({ data }) => bookkeeping(`${data.name} from ${data.path} (${shortId(data.sha256)})`),
  'run.started': ({ data }) =>
    row('run', 'Run', joined(`/${data.skill} as ${data.run}, by the ${data.invoked_by}`, clip(data.arguments))),
  'run.revised': ({ data }) => row('run', 'Skill changed', `${data.path} is now ${data.skill_sha256}`),
  'run.files_changed': ({ data }) =>
    row(
      'run',
      'Files changed',
      data.files.map(({ path, sha256 }) => `${path} is ${sha256 ? `now ${sha256}` : 'gone'}`).join(', '),
    ),
  'files.inspected': ({ data }) =>
    bookkeeping(
      data.files.map(({ typed, file, directory }) => file?.path ?? directory ?? `${typed} (no file)`).join(', '),
    ),
  'params.resolved': values,
  'run.confirmed': ({ data }) => row('run', 'Consent', `${consent(data)}, in #${data.prompt}`),
  'phase.changed': (event) => row('run', 'Phase', describePhase(event)),
  'skill.expanded': ({ data: { skill, text } }) =>
    row('run', 'Expanded', `${skill}: ${glimpse(text)}`, [{ label: 'As sent to the model', text }]),
  'state.saved': ({ data }) => {
    const saved = joined(data.cleared && 'cleared', clip(JSON.stringify(data.values)));
    return row('run', 'State', `${data.skill}: ${saved}`, fieldFolds(data.values));
  },
  'failure.reported': ({ data }) => bookkeeping(clip(data.reason)),
  'run.restarted': ({ data }) => row('run', 'Started over', `nothing up to #${data.floor} counts as history`),
  'work.set_aside': ({ data }) => bookkeeping(data.path === null ? 'the work folder was empty' : `to ${data.path}`),
  'outputs.inspected': ({ data }) => bookkeeping(count(data.folders.flatMap(({ files }) => files).length, 'file')),
  'outputs.recorded': ({ data }) => row('run', 'Outputs', data.outputs.map(({ path }) => path).join(', ')),
  'run.ended': ({ data: { skill, phase, reason } }) =>
    row(phase === 'failed' ? 'fault' : 'run', 'Run ended', joined(`${skill}: ${phase}`, reason)),

  'step.started': ({ data }) => row('run', 'Step', `${data.step}: started`),
  'step.ended': ({ data: { step, status, reason } }) =>
    row(status === 'failed' ? 'fault' : 'run', 'Step', joined(`${step}: ${status}`, reason && glimpse(reason))),
  'approval.given': ({ data }) =>
    row('question', 'Approved', joined(data.step, `by ${approver({ ...data, ...data.signed })}`, data.reason)),
  'approval.refused': ({ data }) => row('fault', 'Rejected', joined(data.step, `by ${who(data)}`, data.reason)),
  'run.resumed': ({ data }) => row('run', 'Resumed', `${data.run} by ${who(data)}, in #${data.prompt}`),
  'lock.taken': ({ data }) => row('run', 'Lock', `${data.lock}: taken`),
  'lock.refused': ({ data }) => row('fault', 'Lock', heldLock(data)),

  'context.opened': ({ data: { model, reason } }) =>
    bookkeeping(`${model.name} on ${model.provider} (${spaced(reason)})`),
  'context.closed': ({ data }) => bookkeeping(`context ${data.context}`),
  'context.compacted': ({ data: { replaced, summary: text } }) =>
    row('note', 'Compacted', `${count(replaced, 'message')} became: ${glimpse(text)}`, [{ label: 'Summary', text }]),
  'context.pruned': ({ data }) =>
    row(
      'note',
      'Taken out',
      `of the context, as refused: ${data.turn === null ? count(data.images.length, 'image') : `the turn at #${data.turn}`}`,
    ),
  'message.added': ({ data }) => bookkeeping(`${data.kind}: ${glimpse(textOf(data.parts))}`),
  'model.requested': ({ data: { keep, messages, purpose } }, { request }) =>
    bookkeeping(joined(request, count(keep + messages.length, 'message'), purpose !== 'reply' && `for a ${purpose}`)),
  'model.responded': reply,
  'model.failed': ({ data }, { request }) => ({
    ...row('fault', 'Model failed', joined(request, data.cause, data.message), thinkingFolds(data)),
    text: data.text,
  }),

  'tool.inspected': ({ data }) => bookkeeping(`${data.name}: ${data.access.kind}`),
  'tool.started': ({ data }) =>
    row(
      'tool',
      'Call',
      joined(
        describeCall(data),
        data.permit,
        data.sandboxed !== undefined && (data.sandboxed ? 'sandboxed' : 'not sandboxed'),
      ),
      fieldFolds(data.input),
    ),
  'tool.finished': result,
  'job.ended': ({ data }) => row(data.state === 'done' ? 'tool' : 'fault', 'Job', `${data.id} ${data.detail}`),
  'checkpoint.taken': ({ data }) => bookkeeping(joined(data.moment, data.tree && shortId(data.tree), data.problem)),
  'files.restored': ({ data }) => ({
    ...row('note', 'Restored', joined(data.how, count(data.files.length, 'file'), who(data))),
    text: data.files.map(({ path, change }) => `${change} ${path}`).join('\n'),
  }),
  'todos.changed': ({ data }) => ({
    ...row('note', 'To-dos', count(data.todos.length, 'item')),
    text: todoLines(data.todos),
  }),
  'tool.refused': ({ data }) =>
    row('fault', 'Refused', joined(describeCall(data), data.reason), fieldFolds(data.input)),

  'hooks.started': ({ data: { event, hooks, facts } }) =>
    row('tool', 'Hooks', joined(event, ...hooks.map(describeHook)), fieldFolds(facts)),
  'hook.ended': verdict,

  'agent.started': ({ data }) =>
    row(
      'tool',
      'Subagent',
      joined(data.type, clip(data.description), data.background && 'in the background', `session ${data.agent}`),
    ),
  'agent.prompted': ({ data }) => bookkeeping(`${shortId(data.agent)} at #${data.seq}`),
  'agent.progressed': ({ data }) =>
    bookkeeping(joined(shortId(data.agent), clip(data.doing), spend(data.usage, data.cost_usd))),
  'agent.reported': ({ data: { agent, outcome, error, seq, head } }) =>
    row(error ? 'fault' : 'tool', 'Subagent', joined(shortId(agent), spaced(outcome), error, `at #${seq}, ${head}`)),
};

const describe = <T extends EventType>(event: Event<T> & { type: T }, earlier: Earlier): Description =>
  DESCRIPTIONS[event.type](event, earlier);

/** Takes events in order. Given them from a session's first, it numbers the requests as `annal request` does. */
export function describer(): (event: Event) => Description {
  const earlier: Earlier = { request: '', calls: new Map() };
  let requests: number | null = null;
  return (event) => {
    const { type, data, seq } = event;
    if (type === 'session.created') requests = 0;
    if (type === 'model.requested') earlier.request = data.model + (requests === null ? '' : `, request ${++requests}`);
    if (type === 'tool.started') earlier.calls.set(data.call, `${describeCall(data)} at #${seq}`);
    const description = describe(event, earlier);
    if (type === 'tool.finished') earlier.calls.delete(data.call);
    return description;
  };
}
