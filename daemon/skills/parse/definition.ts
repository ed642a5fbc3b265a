import { readFileSync, statSync } from 'node:fs';
import { codeOf, messageOf } from '../../../shared/errors.ts';
import type { Flow } from '../../../shared/events/skill.ts';
import { Effort } from '../../../shared/events/values.ts';
import { SKILL_BYTES } from '../../../shared/limits.ts';
import { splitRules } from '../../../shared/rules.ts';
import { cautionsOn, decodeText } from '../../../shared/text.ts';
import { lineOfKey, type Section, SkillFault } from './fault.ts';
import { findFlow } from './flow.ts';
import { readFrontmatter } from './frontmatter.ts';
import { type Fields, isGiven, readBoolean } from './yaml.ts';

/** What a skill's file says. */
export type Definition = {
  header: Section;
  fields: Fields;
  body: Section;
  name: string | null;
  /** On one line. */
  description: string;
  arguments: string[];
  argument_hint: string | null;
  allowed_tools: string[];
  model: string | null;
  effort: Effort | undefined;
  fork: boolean;
  /** The agent that its fork runs as. */
  agent: string | null;
  modelInvocable: boolean;
  userInvocable: boolean;
  flow: Flow | null;
};

/** `cautions` are about its encoding. */
type SkillFile = { bytes: Buffer; definition: Definition; cautions: string[] };

const STAND_IN_LENGTH = 1024;

export const textOf = (value: unknown): string | null => (typeof value === 'string' && value.trim()) || null;
const textsOf = (value: unknown): string[] => [value].flat().flatMap((item) => textOf(item) ?? []);

/** A guard that is neither yes nor no is not guessed at. */
function readGuard(fields: Fields, key: string, header: Section): boolean | undefined {
  if (!isGiven(fields, key)) return undefined;
  const value = readBoolean(fields[key]);
  if (value !== undefined) return value;
  throw new SkillFault(lineOfKey(header, key), `"${key}" is neither true nor false`, 'Write true or false.');
}

function readArguments(fields: Fields, header: Section): string[] {
  const names = textsOf(fields.arguments).flatMap((text) => text.match(/[^\s,]+/g) ?? []);
  // The search for a name starts at each `$` of the body, and is quick only if it ends within the next few.
  if (names.every((name) => name.split('$').length <= 5)) return names;
  throw new SkillFault(
    lineOfKey(header, 'arguments'),
    'a name in "arguments" is full of "$"',
    'Write it without them.',
  );
}

/** The model sees a description at any time, but nothing of a flow's body before the yes. */
function readDescription(fields: Fields, body: Section, flow: Flow | null): string {
  const firstLine = flow ? '' : body.text.slice(0, STAND_IN_LENGTH).split('\n', 1).join('');
  return (textOf(fields.description) ?? firstLine)
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim()
    .toWellFormed();
}

/** Throws a `SkillFault` where the skill is broken. */
export function parseDefinition(text: string): Definition {
  if (text.includes('\0')) throw new SkillFault(1, 'the file is not text', 'Save it as UTF-8.');
  const { header, fields, body } = readFrontmatter(text);
  const model = textOf(fields.model);
  const flow = findFlow(fields, header, body);
  const fork = textOf(fields.context)?.toLowerCase() === 'fork';
  if (fork && flow?.steps)
    throw new SkillFault(
      lineOfKey(header, 'context'),
      'a flow with steps cannot have "context: fork"',
      'Remove one of the two.',
    );
  return {
    header,
    fields,
    body,
    name: textOf(fields.name),
    description: readDescription(fields, body, flow),
    arguments: readArguments(fields, header),
    argument_hint: textOf(fields['argument-hint']),
    allowed_tools: textsOf(fields['allowed-tools']).flatMap((rules) => splitRules(rules)),
    model: model === 'inherit' ? null : model,
    effort: Effort.safeParse(textOf(fields.effort)?.toLowerCase()).data,
    fork,
    agent: fork ? textOf(fields.agent) : null,
    modelInvocable: readGuard(fields, 'disable-model-invocation', header) !== true,
    userInvocable: readGuard(fields, 'user-invocable', header) !== false,
    flow,
  };
}

/** Reads a skill's file as it is now. A broken one gives its fault, so that it spoils no other. `flowOf` may read more files, and `mend` repairs the text. */
export function readSkill(
  path: string,
  flowOf = ({ flow }: Definition, _path: string): Flow | null => flow,
  mend = (text: string): string => text,
): SkillFile | SkillFault {
  try {
    if (statSync(path).size > SKILL_BYTES) {
      return new SkillFault(1, 'the file is over the limit of 1 MB', 'Move long text into other files beside it.');
    }
    const bytes = readFileSync(path);
    const definition = parseDefinition(mend(decodeText(bytes)));
    return { bytes, definition: { ...definition, flow: flowOf(definition, path) }, cautions: cautionsOn(path, bytes) };
  } catch (error) {
    if (error instanceof SkillFault) return error;
    const cause = codeOf(error) ?? messageOf(error);
    return new SkillFault(1, `the file cannot be read (${cause})`, 'Check that it is there and readable.');
  }
}
