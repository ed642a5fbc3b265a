import type { Skill } from '../../../shared/events/skill.ts';
import {
  INLINE_COMMAND_CHARACTERS,
  INLINE_COMMAND_PLACEHOLDERS,
  MB,
  SUBSTITUTED_CHARACTERS,
} from '../../../shared/limits.ts';
import type { Rules } from '../rules.ts';
import { bindCommand, type InlineCommand } from './command.ts';
import { fill, type Placeholder, placeholderFinder } from './placeholders.ts';
import { type Segment, segmentsOf } from './segments.ts';
import { type Bindings, folderOf, pluginVariables, textFor, type Values, valuesFor } from './values.ts';

/** Why a run cannot go on. */
export type Oversize = { problem: string };

const LONG_COMMAND: Oversize = {
  problem: `an inline command is over the limit of ${INLINE_COMMAND_CHARACTERS / 1024} kB or ${INLINE_COMMAND_PLACEHOLDERS} placeholders. Move it into a script`,
};
const LONG_VALUES: Oversize = {
  problem: `its placeholders would add over ${SUBSTITUTED_CHARACTERS / MB} MB. Put long arguments in a file, and give its path`,
};

const MANY_WORDS: Oversize = {
  problem: `an inline command would be given over ${INLINE_COMMAND_PLACEHOLDERS} words. Put them in a file, and give its path`,
};

const isArgument = ({ meaning }: Placeholder): boolean => meaning.kind !== 'escape' && meaning.kind !== 'variable';

const sizeOf = (placeholders: readonly Placeholder[], values: Values): number =>
  placeholders.reduce((size, placeholder) => size + (textFor(placeholder, values)?.length ?? 0), 0);

/** The next command is asked for after every input, and a body may be long. */
const knownCommands = new WeakMap<Skill, { rules: Rules; commands: Segment[] }>();

function commandsOf(skill: Skill, rules: Rules): Segment[] {
  const known = knownCommands.get(skill);
  if (known?.rules === rules) return known.commands;
  const commands: Segment[] = [];
  for (const segment of skill.body.includes('!') ? segmentsOf(skill.body, rules) : []) {
    if (segment.kind === 'command') commands.push(segment);
  }
  knownCommands.set(skill, { rules, commands });
  return commands;
}

/** The body's command of that number, from 0, if it has one. It needs its `env` added to the tool's environment. */
export function inlineCommand(
  skill: Skill,
  bindings: Bindings,
  index: number,
  rules: Rules,
): InlineCommand | Oversize | null {
  const segment = commandsOf(skill, rules)[index];
  if (!segment) return null;
  if (rules.boundsExpansion && segment.text.length > INLINE_COMMAND_CHARACTERS) return LONG_COMMAND;
  const placeholders = [...placeholderFinder(skill)(segment)];
  const values = valuesFor(skill, bindings);
  if (rules.boundsExpansion && placeholders.length > INLINE_COMMAND_PLACEHOLDERS) return LONG_COMMAND;
  if (rules.boundsExpansion && sizeOf(placeholders, values) > SUBSTITUTED_CHARACTERS) return LONG_VALUES;
  const { command, env } = bindCommand(segment.text, placeholders, values);
  if (skill.plugin && Object.keys(env).length > INLINE_COMMAND_PLACEHOLDERS) return MANY_WORDS;
  return { command, env: { ...env, ...pluginVariables(skill.plugin) } };
}

/** A command of a step. What the shell itself works on, as in `${version#v}`, it gets as a variable of that name. */
export function stepCommand(skill: Skill, bindings: Bindings, text: string): InlineCommand {
  const values = valuesFor(skill, bindings);
  const placeholders = [...placeholderFinder(skill, true)({ kind: 'command', text, at: 0 })];
  const { command, env } = bindCommand(text, placeholders, values);
  for (const [, name = ''] of command.matchAll(/\$\{#?(\w+)/g))
    if (values.named.has(name)) env[name] = String(values.named.get(name));
  return { command, env: { ...env, ...pluginVariables(skill.plugin) } };
}

/** Why these commands and prompts of steps cannot be filled in, if one of them cannot. */
export function oversizeOf(skill: Skill, bindings: Bindings, texts: readonly string[]): Oversize | null {
  const [values, find] = [valuesFor(skill, bindings), placeholderFinder(skill, true)];
  const sizes = texts.map((text) => sizeOf([...find({ kind: 'prose', text, at: 0 })], values));
  return sizes.some((size) => size > SUBSTITUTED_CHARACTERS) ? LONG_VALUES : null;
}

export function stepPrompt(skill: Skill, bindings: Bindings, text: string): string {
  const values = valuesFor(skill, bindings);
  const placeholders = placeholderFinder(skill, true)({ kind: 'prose', text, at: 0 });
  return fill(text, placeholders, (placeholder) => textFor(placeholder, values) ?? placeholder.written);
}

/** The message for the model, which is never empty. `outputs` are those of its inline commands. */
export function expandBody(
  skill: Skill,
  bindings: Bindings,
  outputs: readonly string[],
  rules: Rules,
): string | Oversize {
  const values = valuesFor(skill, bindings);
  const find = placeholderFinder(skill);
  const unused = outputs.values();
  const room = rules.boundsExpansion ? SUBSTITUTED_CHARACTERS : Number.POSITIVE_INFINITY;
  let added = 0;
  let taken = false;
  const replace = (placeholder: Placeholder): string => {
    const text = textFor(placeholder, values);
    taken ||= Boolean(text) && isArgument(placeholder);
    added += text?.length ?? 0;
    return added > room ? '' : (text ?? placeholder.written);
  };
  const pieces: string[] = [];
  for (const segment of segmentsOf(skill.body, rules)) {
    const { kind, text } = segment;
    const filled = text.includes('$') ? fill(text, find(segment), replace) : text;
    pieces.push(kind === 'command' ? (unused.next().value ?? '').trimEnd() : filled);
  }
  if (added > room) return LONG_VALUES;
  const appends = bindings.append && bindings.params === null && bindings.arguments !== '' && !taken;
  const parts = [
    pieces.join(''),
    appends ? `ARGUMENTS: ${bindings.arguments}` : null,
    folderNote(skill, rules),
    claudeAiNote(skill, bindings),
  ];
  return parts.filter((part) => part?.trim()).join('\n\n') || `The skill "${skill.name}" gave no instructions.`;
}

/** Tells the model where the skill's other files are, so that `scripts/x.sh` is found. */
function folderNote(skill: Skill, { hidesCases }: Rules): string | null {
  const all = skill.files.map(({ path }) => path);
  const hasCases = all.some((path) => /^tests\/[^/]+\.ya?ml$/.test(path)) && !skill.body.includes('tests/');
  const paths = hidesCases && hasCases ? all.filter((path) => !path.startsWith('tests/')) : all;
  return paths.length === 0 ? null : `This skill's folder is ${folderOf(skill)}, and holds: ${paths.join(', ')}`;
}

/** Tells the model what stands here for the fixed folders of claude.ai. */
function claudeAiNote(skill: Skill, { workDir, outputDir, uploads }: Bindings): string | null {
  const meanings = {
    '/home/claude': workDir,
    '/mnt/user-data/outputs': outputDir,
    '/mnt/user-data/uploads': `the attached files (${uploads.join(', ') || 'there are none'})`,
    '/mnt/skills': `this skill's folder, ${folderOf(skill)}`,
  };
  const lines = Object.entries(meanings)
    .filter(([path]) => new RegExp(`${path}(?![\\w-])`).test(skill.body))
    .map(([path, meaning]) => `- ${path} stands for ${meaning}`);
  return lines.length > 0 ? ['On this machine:', ...lines].join('\n') : null;
}
