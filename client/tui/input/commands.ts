import type { SkillView } from '../../../shared/protocol/views.ts';
import { EFFORTS } from '../../cli/arguments/turn-flags.ts';
import type { Client } from '../../connection/client.ts';
import { type Block, note } from '../../conversation/view.ts';
import { statusLines } from '../../terminal/views.ts';
import type { PromptSender } from '../prompt-sender.ts';

export type Named = { name: string; description: string };

type CommandContext = {
  client: Client;
  sender: PromptSender;
  skills: readonly SkillView[];
  clear(): Promise<void>;
  leave(): void;
};

/** One with no `run` is the daemon's, and is sent as a prompt. */
type Command = Named & { run?(context: CommandContext, argument: string): Block[] | Promise<Block[]> };

const KEYS = [
  ['Enter', 'send'],
  ['Ctrl-J, Alt-Enter, \\ Enter', 'new line'],
  ['Tab', 'complete a /skill, an @file or a path'],
  ['↑ ↓', "earlier prompts, or a question's choices"],
  ['Esc', 'cancel the turn'],
  ['Ctrl-C', 'cancel the turn, or clear the text; twice, leave'],
  ['Ctrl-O', "show or hide tools' output, thinking and long diffs"],
  ['Ctrl-D', 'leave; a running turn goes on'],
];

function help({ skills }: CommandContext): Block[] {
  const commands = commandsBeside(skills).map(({ name, description }) => [`/${name}`, description]);
  const rows = [['/SKILL [/SKILL…] [TEXT]', 'run skills'], ['@PATH', 'attach a file'], ...commands, [], ...KEYS];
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

async function status({ client, sender: { session } }: CommandContext): Promise<Block[]> {
  if (!session) return [note('info', 'The session begins with your first prompt.')];
  const view = await client.request('status', { session: session.id });
  return [note('info', statusLines({ ...view, question: null }).join('\n'))];
}

function listSkills({ skills }: CommandContext): Block[] {
  const rows = skills.map(({ name, scope, description }) => [`/${name}`, scope, description.replace(/\s+/g, ' ')]);
  const troubled = skills.filter(({ problems }) => problems.length > 0).map(({ name }) => `/${name}`);
  const warning = note('notice', `"annal skills" names problems with ${troubled.join(' ')}`);
  return [{ kind: 'table', rows }, ...(troubled.length > 0 ? [warning] : [])];
}

async function clear(context: CommandContext): Promise<Block[]> {
  await context.clear();
  return [];
}

function exit(context: CommandContext): Block[] {
  context.leave();
  return [];
}

const COMMANDS: Command[] = [
  { name: 'help', description: 'commands and keys', run: help },
  { name: 'model', description: 'show the model, or change it: /model NAME', run: model },
  { name: 'effort', description: 'how hard the model thinks: /effort low to max', run: effort },
  { name: 'status', description: 'where the session stands, and what it has cost', run: status },
  { name: 'skills', description: 'the skills seen from here', run: listSkills },
  { name: 'compact', description: 'summarise the conversation to free context' },
  { name: 'cancel', description: 'cancel the open run' },
  { name: 'restart', description: 'start the run over' },
  { name: 'clear', description: 'begin a new session; this one is kept', run: clear },
  { name: 'exit', description: 'leave; a running turn goes on', run: exit },
];

/** The UI's own commands yield to a skill of the same name. */
export function commandsBeside(skills: readonly Named[]): Command[] {
  return COMMANDS.filter(({ name, run }) => !run || !skills.some((skill) => skill.name === name));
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
