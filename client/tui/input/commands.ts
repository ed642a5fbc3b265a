import { existsSync } from 'node:fs';
import type { PermissionMode } from '../../../shared/events/values.ts';
import { nearest } from '../../../shared/nearest.ts';
import type { StatusView } from '../../../shared/protocol/views.ts';
import { cost, grouped } from '../../../shared/wording.ts';
import { EFFORTS, MODES } from '../../cli/arguments/turn-flags.ts';
import { type Block, note } from '../../conversation/view.ts';
import { statusLines } from '../../terminal/views.ts';
import { sessionPicker } from '../picker.ts';
import { bar } from '../view/text.ts';
import type { CommandContext } from './command-context.ts';
import { diff, redo, rewind, undo } from './undoing.ts';

export type Named = { name: string; alias?: string; description: string };

/** One with no `run` is the daemon's, and is sent as a prompt. */
type Command = Named & { run?(context: CommandContext, argument: string): Block[] | Promise<Block[]> };

const KEYS = [
  ['Enter', 'send; during a turn, at its next step'],
  ['Ctrl-Q', 'send after the turn'],
  ['Shift-Tab', 'change the permission mode'],
  ['Ctrl-J, Alt-Enter, \\ Enter', 'new line'],
  ['Tab', 'complete a /skill, an @file, an @folder or a path'],
  ['↑ ↓', "a question's choices, a message that still waits, or earlier prompts"],
  ['Ctrl-R', "search the project's earlier prompts"],
  ['Ctrl-G', 'write the prompt in $VISUAL or $EDITOR'],
  ['Esc', 'cancel the turn'],
  ['Ctrl-C', 'cancel the turn, or clear the text; twice, leave'],
  ['Ctrl-O', "show or hide tools' output, thinking, answered questions and long diffs"],
  ['Ctrl-D', 'leave; a running turn goes on'],
];

function help({ skills }: CommandContext): Block[] {
  const commands = commandsBeside(skills).map(({ name, description }) => [`/${name}`, description]);
  const rows = [
    ['/SKILL [/SKILL…] [TEXT]', 'run skills'],
    ['@PATH', "attach a file, or a folder's listing"],
    ['!COMMAND', 'run a command of your own; the model sees its output'],
    ...commands,
    [],
    ...KEYS,
  ];
  return [{ kind: 'table', rows }];
}

function model({ sender }: CommandContext, name: string): Block[] {
  if (name !== '') {
    sender.useModel(name);
    return [note('info', `The next prompt goes to ${name}.`)];
  }
  const current = sender.nextModel ?? sender.session?.status?.model ?? "your provider's default";
  return [note('info', `The model is ${current}. To change it: /model NAME, such as sonnet, opus, haiku or echo.`)];
}

function effort({ sender }: CommandContext, word: string): Block[] {
  const level = EFFORTS.find((one) => one === word.toLowerCase());
  if (level) sender.options = { ...sender.options, effort: level };
  const now = sender.options.effort ? `The effort is ${sender.options.effort}. ` : '';
  return [
    level
      ? note('info', `The next prompt gets ${level} effort.`)
      : note(word ? 'error' : 'info', `${now}To change it: /effort ${EFFORTS.join('|')}`),
  ];
}

/** Shift-Tab never reaches `bypassPermissions`, unless the terminal began in it. */
export function nextMode(mode: PermissionMode, first: PermissionMode | undefined): PermissionMode {
  const round = [...new Set<PermissionMode>(['default', 'acceptEdits', 'plan', first ?? 'default'])];
  return round[(round.indexOf(mode) + 1) % round.length] ?? 'default';
}

function mode({ sender }: CommandContext, word: string): Block[] {
  const named = MODES.find((one) => one.toLowerCase() === word.toLowerCase());
  if (named) sender.useMode(named);
  const change = named ? '' : ` To change it: /mode ${MODES.join('|')}`;
  return [note(word && !named ? 'error' : 'info', `The mode is ${sender.mode}.${change}`)];
}

function ofStatus(tell: (view: StatusView) => Block[]): (context: CommandContext) => Promise<Block[]> {
  return async ({ client, sender: { session } }) =>
    session
      ? tell(await client.request('status', { session: session.id }))
      : [note('info', 'The session begins with your first prompt.')];
}

const status = (view: StatusView): Block[] => [note('info', statusLines({ ...view, question: null }).join('\n'))];

function spending({ usage, total_cost_usd }: StatusView): Block[] {
  const rows = [
    ['Cost', cost(total_cost_usd)],
    ['Input', `${grouped(usage.input_tokens)} tokens`],
    ['Read from cache', `${grouped(usage.cache_read_input_tokens)} tokens`],
    ['Written to cache', `${grouped(usage.cache_creation_input_tokens)} tokens`],
    ['Output', `${grouped(usage.output_tokens)} tokens`],
  ];
  return [{ kind: 'table', rows }];
}

function contextUse({ context, model }: StatusView): Block[] {
  if (!context) return [note('info', 'Nothing has been sent to a model yet.')];
  const { tokens, window } = context;
  const lines = [
    `${bar(tokens / window)} ${Math.round((100 * tokens) / window)}%`,
    `${grouped(tokens)} of ${grouped(window)} tokens, on ${model}`,
    '/compact summarises the conversation, and /clear begins a new one.',
  ];
  return [note('info', lines.join('\n'))];
}

function listSkills({ skills }: CommandContext): Block[] {
  const rows = skills.map(({ name, scope, description }) => [`/${name}`, scope, description.replace(/\s+/g, ' ')]);
  const troubled = skills.filter(({ problems }) => problems.length > 0).map(({ name }) => `/${name}`);
  const warning = note('notice', `"annal skills" names problems with ${troubled.join(' ')}`);
  return [{ kind: 'table', rows }, ...(troubled.length > 0 ? [warning] : [])];
}

async function clear(context: CommandContext): Promise<Block[]> {
  await context.open(null);
  return [];
}

async function resume({ client, sender, cwd, pick, open }: CommandContext, named: string): Promise<Block[]> {
  const others = named ? [] : (await client.request('sessions', {})).filter(({ id }) => id !== sender.session?.id);
  if (!named && others.length === 0) return [note('info', 'There is no other session to resume.')];
  const session = named || (await pick(sessionPicker(others, cwd)));
  if (session) await open((await client.request('status', { session })).id);
  return [];
}

function exit(context: CommandContext): Block[] {
  context.leave();
  return [];
}

const COMMANDS: Command[] = [
  { name: 'help', description: 'commands and keys', run: help },
  { name: 'model', description: 'show the model, or change it: /model NAME', run: model },
  { name: 'mode', description: 'show the permission mode, or change it: /mode NAME', run: mode },
  { name: 'effort', description: 'how hard the model thinks: /effort low to max', run: effort },
  { name: 'status', description: 'where the session stands, and what it has cost', run: ofStatus(status) },
  { name: 'cost', description: "the session's tokens and cost", run: ofStatus(spending) },
  { name: 'context', description: 'how full the context window is', run: ofStatus(contextUse) },
  { name: 'skills', description: 'the skills seen from here', run: listSkills },
  { name: 'diff', description: 'show the last turn that changed files', run: diff },
  { name: 'undo', description: "take back that turn's changes to files", run: undo },
  { name: 'redo', description: 'take back the undo', run: redo },
  { name: 'rewind', description: 'go back to an earlier prompt: files, conversation or both', run: rewind },
  { name: 'compact', description: 'summarise the conversation to free context' },
  { name: 'cancel', description: 'cancel the open run' },
  { name: 'restart', description: 'start the run over' },
  { name: 'clear', description: 'begin a new session; this one is kept', run: clear },
  { name: 'resume', description: 'go to another session: /resume [SESSION]', run: resume },
  { name: 'exit', description: 'leave; a running turn goes on', run: exit },
];

/** The UI's own commands yield to a skill of the same name. */
export function commandsBeside(skills: readonly Named[]): Command[] {
  return COMMANDS.filter(({ name, run }) => !run || !skills.some((skill) => [skill.name, skill.alias].includes(name)));
}

/** What runs the text here, unless it is a prompt. */
export function commandIn(
  text: string,
  skills: readonly Named[],
): ((context: CommandContext) => Block[] | Promise<Block[]>) | null {
  const [, name, argument = ''] = /^\/(\S+)\s*(.*)$/s.exec(text) ?? [];
  const run = commandsBeside(skills).find((command) => command.name === name)?.run;
  return run ? (context) => run(context, argument) : null;
}

/** What to say of a text that begins with a command that does not exist. A path, such as `/tmp`, is no command. */
export function mistypedIn(text: string, skills: readonly Named[]): string | null {
  const [, name] = /^\/([\p{L}\p{N}_:-]+)(?:\s|$)/u.exec(text.normalize()) ?? [];
  const names = [...COMMANDS, ...skills].flatMap(({ name, alias }) => (alias ? [name, alias] : [name]));
  if (name === undefined || names.includes(name) || existsSync(`/${name}`)) return null;
  const meant = nearest(name, names) ?? names.find((one) => one.startsWith(name.toLowerCase()));
  const advice = meant ? `Did you mean /${meant}?` : '/help and /skills list them.';
  return `There is no /${name}. ${advice} To send it as text, put a space before it.`;
}
