import type { Flow } from '../../../shared/events/skill.ts';
import { splitRules } from '../../../shared/rules.ts';
import { SkillFault } from './fault.ts';
import { findFlow } from './find-flow.ts';
import { readBoolean, readFrontmatter } from './frontmatter.ts';
import { lineOfKey, type Section, splitFile } from './split.ts';
import type { Fields } from './yaml.ts';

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
  fork: boolean;
  modelInvocable: boolean;
  userInvocable: boolean;
  flow: Flow | null;
};

const STAND_IN_LENGTH = 1024;

const textOf = (value: unknown): string | null => (typeof value === 'string' && value.trim()) || null;
const textsOf = (value: unknown): string[] => [value].flat().flatMap((item) => textOf(item) ?? []);

/** A guard that is neither yes nor no is not guessed at. */
function readGuard(fields: Fields, key: string, header: Section): boolean | undefined {
  if (fields[key] === undefined || fields[key] === null) return undefined;
  const value = readBoolean(fields[key]);
  if (value !== undefined) return value;
  throw new SkillFault(lineOfKey(header, key), `"${key}" is neither true nor false`, 'Write true or false.');
}

function readDescription(fields: Fields, body: Section): string {
  const firstLine = body.text.slice(0, STAND_IN_LENGTH).split('\n', 1).join('');
  return (textOf(fields.description) ?? firstLine)
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim()
    .toWellFormed();
}

/** Throws a `SkillFault` where the skill is broken. */
export function parseDefinition(text: string): Definition {
  if (text.includes('\0')) throw new SkillFault(1, 'the file is not text', 'Save it as UTF-8.');
  const { header, body } = splitFile(text);
  const fields = readFrontmatter(header);
  const model = textOf(fields.model);
  return {
    header,
    fields,
    body,
    name: textOf(fields.name),
    description: readDescription(fields, body),
    arguments: textsOf(fields.arguments).flatMap((names) => names.match(/[^\s,]+/g) ?? []),
    argument_hint: textOf(fields['argument-hint']),
    allowed_tools: textsOf(fields['allowed-tools']).flatMap((rules) => splitRules(rules)),
    model: model === 'inherit' ? null : model,
    fork: textOf(fields.context)?.toLowerCase() === 'fork',
    modelInvocable: readGuard(fields, 'disable-model-invocation', header) !== true,
    userInvocable: readGuard(fields, 'user-invocable', header) !== false,
    flow: findFlow(fields, header, body),
  };
}
