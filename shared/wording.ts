// The phrases that the commands, the conversation and the exports have in common.

import { clip, glimpse } from './escape.ts';
import type { Hook } from './events/hook.ts';
import type { Data, Event } from './events/index.ts';
import type { Question } from './events/question.ts';
import type { Confirmation, Param, Params } from './events/run.ts';
import type { Todo } from './events/tool.ts';
import type { JsonObject, Part, Person, Usage } from './events/values.ts';
import type { Progress, RunView, StepView, Tombstone } from './protocol/views.ts';

/** The pieces that are there, on one line. */
export const joined = (...pieces: (string | false | null | undefined)[]): string => pieces.filter(Boolean).join(' · ');

export const shortId = (id: string): string => id.slice(0, 8);

export function who({ user, host, by_tool: tool }: Person): string {
  if (!tool) return `${user}@${host}`;
  return `a tool of session ${shortId(tool.session_id)} (${tool.call ? `call ${tool.call}, ` : ''}as ${user}@${host})`;
}

export const deletion = (tombstone: Tombstone): string => `deleted by ${who(tombstone)} at ${tombstone.time}`;

export const approver = ({ principal, ...person }: Person & { principal?: string | null | undefined }): string =>
  principal ? `${principal} (signed, from ${who(person)})` : who(person);

export const heldLock = ({ lock, holder }: Omit<Data<'lock.refused'>, 'run'>): string =>
  `the lock "${lock}" is held by run ${holder.run} of session ${holder.session_id}`;

export const grouped = (number: number): string => String(number).replace(/\B(?=(\d{3})+$)/g, ',');

export const count = (number: number, noun: string): string => `${grouped(number)} ${noun}${number === 1 ? '' : 's'}`;

/** The first few, and how many more there are. */
export const namedFiles = (names: readonly string[], most: number): string =>
  names.slice(0, most).join(', ') + (names.length > most ? ` and ${grouped(names.length - most)} more` : '');

export function cost(dollars: number | null): string {
  return dollars === null ? 'unknown' : `$${dollars.toFixed(dollars < 1 ? 4 : 2)}`;
}

export const tokensIn = (usage: Usage): number =>
  usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens;

export function spend(usage: Usage, dollars: number | null): string {
  const cached = usage.cache_read_input_tokens;
  const input = grouped(tokensIn(usage));
  const tokens = `${input} tokens in${cached > 0 ? ` (${grouped(cached)} cached)` : ''}, ${grouped(usage.output_tokens)} out`;
  return dollars === null ? tokens : `${tokens}, ${cost(dollars)}`;
}

/** Scripts read this wording of an image, in `stream-json`. */
export const textOf = (parts: readonly Part[]): string =>
  parts.map((part) => (part.type === 'text' ? part.text : `[${part.media_type} ${part.blob}]`)).join('\n');

/** A tool, and what a call gave it. */
export type ToolUse = { name: string; input: JsonObject };

/** The input that says most about a call, for the tools that have one. */
const SUBJECTS = ['command', 'file_path', 'pattern', 'skill', 'url', 'query', 'description'];

/** `Bash(git status)` */
export function describeCall({ name, input }: ToolUse, shorten = clip): string {
  const subject = SUBJECTS.map((key) => input[key]).find((value) => typeof value === 'string');
  return `${clip(name)}(${shorten(subject ?? JSON.stringify(input))})`;
}

export const describeHook = (hook: Hook): string =>
  clip(
    hook.type === 'command'
      ? [hook.command, ...(hook.args ?? [])].join(' ')
      : hook.type === 'http'
        ? hook.url
        : hook.prompt,
  );

const TODO_MARKS = { pending: '[ ]', in_progress: '[~]', completed: '[x]' };

export const todoLines = (todos: readonly Todo[]): string =>
  todos.map(({ content, status }) => `- ${TODO_MARKS[status]} ${content}`).join('\n');

export function todoCount(todos: readonly Todo[]): string {
  return `To-dos · ${todos.filter(({ status }) => status === 'completed').length} of ${todos.length} done`;
}

export function describeTodos(todos: readonly Todo[]): string {
  const current = todos.find(({ status }) => status === 'in_progress');
  return joined(todoCount(todos), current && glimpse(current.activeForm || current.content));
}

/** A model's own phases gate nothing, and must not read as if they did. */
export const describePhase = ({ actor, data: { skill, from, to } }: Event<'phase.changed'>): string =>
  `${skill}: ${from} → ${to}${actor === 'model' ? ' (reported by the model)' : ''}`;

export function consent(confirmation: Omit<Confirmation, 'time' | 'seq'>): string {
  if (confirmation.how === 'unasked') return `no confirmation needed; started by ${who(confirmation)}`;
  return `confirmed by ${who(confirmation)}${confirmation.how === 'flag' ? ', in advance with --yes' : ''}`;
}

export const sourceOf = ({ source, seq }: Param['overrode'][number]): string =>
  seq === null ? source : `${source} #${seq}`;

export const overridden = ({ overrode }: Param): string =>
  overrode.map((candidate) => `${candidate.value} (${sourceOf(candidate)})`).join(', ');

/** A head and a row for each value, or no rows if there are no values. */
export function paramRows(params: Params, missing: readonly string[] = []): string[][] {
  const rows = [
    ...Object.entries(params).map(([name, param]) => [name, String(param.value), sourceOf(param), overridden(param)]),
    ...missing.map((name) => [name, '', 'missing', '']),
  ];
  return rows.length === 0 ? [] : [['NAME', 'VALUE', 'SOURCE', 'OVERRODE'], ...rows];
}

function exampleAnswer(question: Question): string {
  switch (question.kind) {
    case 'permission':
    case 'confirm':
    case 'plan':
    case 'approve':
      return 'yes';
    case 'collect':
      return `"${question.missing.map((name) => `${name}=VALUE`).join(' ') || 'NAME=VALUE'}"`;
    case 'ask':
      return '"YOUR ANSWER"';
  }
}

/** `isAwaited`: a client waits for the answer, and will go on by itself. */
export function answeringCommand(question: Question, isAwaited = false): string {
  if (question.kind === 'approve') {
    const { id, run, signers } = question;
    const next = isAwaited ? '' : `\nTo go on once it is approved: annal resume ${run}`;
    return `To answer: annal approve ${id}${signers ? ' --key FILE' : ''}, or annal reject ${id} --reason TEXT${next}`;
  }
  const answer = exampleAnswer(question);
  const rules = question.kind === 'permission' ? question.rules.join(', ') : '';
  const remembering = rules && `To allow ${rules} from now on, add --remember session or --remember project.\n`;
  return `${remembering}To answer${answer === 'yes' ? ' (yes or no)' : ''}: annal -p ${answer} --answer ${question.id}`;
}

export function describeProgress({ text, done, total }: Progress): string {
  return done === undefined ? text : `${text} (${grouped(done)}${total === undefined ? '' : ` of ${grouped(total)}`})`;
}

/** A head and a row for each step and each approval, or no rows if there are no steps. */
export function stepRows(steps: readonly StepView[], timeOf: (time: string) => string): string[][] {
  const rows = steps.flatMap(({ name, kind, status, attempts, started, ended, approvals }) => [
    [
      name,
      kind,
      ...[started, ended].map((time) => (time ? timeOf(time) : '')),
      joined(status, attempts > 1 && count(attempts, 'attempt')),
    ],
    ...approvals.map((one) => ['', '', '', timeOf(one.time), joined(`approved by ${approver(one)}`, one.reason)]),
  ]);
  return rows.length === 0 ? [] : [['STEP', 'KIND', 'STARTED', 'ENDED', 'STATUS'], ...rows];
}

/** A phase, with what went wrong on the way to it. */
export const withRefusals = (phase: string, { refused }: RunView): string =>
  refused > 0 ? `${phase}, ${grouped(refused)} refused` : phase;

export function spentOn({ usage, total_cost_usd, cost_shared_with: others }: RunView): string {
  const shared = others.length > 0 ? `; shared with ${others.length === 1 ? 'run' : 'runs'} ${others.join(', ')}` : '';
  return spend(usage, total_cost_usd) + shared;
}

/** It begins what a rerun says, or is refused with, where it cannot have its skill's files as they were. */
export const FILES_DIFFER =
  'These files of the skill differ from those of the run, and cannot be taken from its record:';

/** A document is read in other time zones, so it stays in UTC. */
export const utc = (time: string): string => `${time.slice(0, 10)} ${time.slice(11, 19)} UTC`;

/** For a diff whose file is named beside it. */
export const withoutFileNames = (diff: string): string => diff.replace(/^--- .*\n\+\+\+ .*\n/, '').trimEnd();
