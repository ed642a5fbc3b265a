import type { Skill } from '../../../shared/events/skill.ts';
import { bindCommand, type InlineCommand } from './command.ts';
import { fill, type Placeholder, placeholderFinder } from './placeholders.ts';
import { type Segment, segmentsOf } from './segments.ts';
import { type Bindings, folderOf, textFor, type Values, valuesFor } from './values.ts';

export type { Bindings };

function readBody(skill: Skill): (Segment & { placeholders: Placeholder[] })[] {
  const find = placeholderFinder(skill);
  return segmentsOf(skill.body).map((segment) => ({ ...segment, placeholders: find(segment) }));
}

const takesArgument = (placeholder: Placeholder, values: Values): boolean =>
  placeholder.kind !== 'escape' && placeholder.kind !== 'variable' && Boolean(textFor(placeholder, values));

/** The body's commands, in the order in which they run. Each needs its `env` added to the tool's environment. */
export function inlineCommands(skill: Skill, bindings: Bindings): InlineCommand[] {
  if (!skill.body.includes('!')) return [];
  const values = valuesFor(skill, bindings);
  return readBody(skill)
    .filter(({ kind }) => kind === 'command')
    .map(({ text, placeholders }) => bindCommand(text, placeholders, values));
}

/** The message for the model, which is never empty. `outputs` are those of `inlineCommands`. */
export function expandBody(skill: Skill, bindings: Bindings, outputs: readonly string[]): string {
  const values = valuesFor(skill, bindings);
  const segments = readBody(skill);
  const unused = [...outputs];
  const body = segments
    .map(({ kind, text, placeholders }) =>
      kind === 'command'
        ? (unused.shift() ?? '').trimEnd()
        : fill(text, placeholders, (placeholder) => textFor(placeholder, values) ?? placeholder.written),
    )
    .join('');
  const taken = segments.some(({ placeholders }) => placeholders.some((found) => takesArgument(found, values)));
  const appends = bindings.append && bindings.params === null && bindings.arguments !== '' && !taken;
  const parts = [
    body,
    appends ? `ARGUMENTS: ${bindings.arguments}` : null,
    folderNote(skill),
    claudeAiNote(skill, bindings),
  ];
  return parts.filter((part) => part?.trim()).join('\n\n') || `The skill "${skill.name}" gave no instructions.`;
}

/** Tells the model where the skill's other files are, so that `scripts/x.sh` is found. */
function folderNote(skill: Skill): string | null {
  if (skill.files.length === 0) return null;
  return `This skill's folder is ${folderOf(skill)}, and holds: ${skill.files.map(({ path }) => path).join(', ')}`;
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
