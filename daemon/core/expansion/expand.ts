import type { Skill } from '../../../shared/events/skill.ts';
import { bindCommand, type InlineCommand } from './command.ts';
import { claudeAiNote, folderNote } from './notes.ts';
import { fill, type Placeholder, placeholderFinder } from './placeholders.ts';
import { type Segment, segmentsOf } from './segments.ts';
import { type Bindings, textFor, type Values, valuesFor } from './values.ts';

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
