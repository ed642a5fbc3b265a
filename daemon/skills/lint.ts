import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { unescape as decodeUrl } from 'node:querystring';
import { nearest } from '../../shared/nearest.ts';
import type { Finding } from '../../shared/protocol/views.ts';
import { type Placeholder, placeholderFinder, VARIABLES } from '../core/expansion/placeholders.ts';
import { type Segment, segmentsOf } from '../core/expansion/segments.ts';
import { RESERVED_NAMES } from './catalog.ts';
import { caveatsOf } from './caveats.ts';
import type { Definition } from './parse/definition.ts';
import { lineOfKey, SkillFault } from './parse/fault.ts';
import { FLOW_KEY } from './parse/flow.ts';
import { isFields, readYaml } from './parse/yaml.ts';

/** A skill that is not broken. `folder` is null for a command file. */
export type Subject = { name: string; path: string; folder: string | null; definition: Definition; cautions: string[] };

type Remark = Omit<Finding, 'path'>;

type Rule = (subject: Subject) => Remark[];

const LENGTHS = { description: 1024, compatibility: 500 };
const KEYS = [
  ...['name', 'description', 'license', 'compatibility', 'metadata', 'allowed-tools', 'arguments', 'argument-hint'],
  ...['disable-model-invocation', 'user-invocable', 'model', 'context', 'hooks', 'disallowed-tools'],
];

export const NAME_RULE = 'Use up to 64 lower-case letters and digits, with single hyphens between them.';

export const isValidName = (name: string): boolean =>
  name.length <= 64 && name === name.toLowerCase() && /^[\p{L}\p{N}]+(?:-[\p{L}\p{N}]+)*$/u.test(name);

const remark =
  (level: Remark['level']) =>
  ({ header }: Definition, key: string, message: string, fix: string): Remark => ({
    line: lineOfKey(header, key),
    level,
    message,
    fix,
  });
const error = remark('error');
const warning = remark('warning');

const naming: Rule = ({ name, folder, definition }) => {
  const declared = definition.name;
  if (RESERVED_NAMES.includes(name))
    return [error(definition, 'name', `/${name} is Annal's own command`, 'Rename it.')];
  if (folder === null) return [];
  if (declared === null) return [warning(definition, 'name', 'there is no "name"', `Add name: ${name}.`)];
  if (!isValidName(declared)) return [error(definition, 'name', `"${declared}" is not a valid name`, NAME_RULE)];
  if (declared.normalize() === name.normalize()) return [];
  const message = `the name "${declared}" differs from the folder "${name}", and is only an alias`;
  return [warning(definition, 'name', message, 'Give both the same name.')];
};

const encoding: Rule = ({ cautions }) =>
  cautions.map(() => ({
    line: 1,
    level: 'warning',
    message: 'the file is not UTF-8, and may be misread',
    fix: 'Save it as UTF-8.',
  }));

const described: Rule = ({ definition }) => {
  if (typeof definition.fields.description === 'string' && definition.fields.description.trim() !== '') return [];
  const message = 'there is no "description", so the body\'s first line stands in';
  return [warning(definition, 'description', message, 'Say what the skill does and when to use it.')];
};

const lengths: Rule = ({ definition }) =>
  Object.entries(LENGTHS).flatMap(([key, limit]) => {
    const text = definition.fields[key];
    const length = typeof text === 'string' ? [...text.trim()].length : 0;
    return length > limit ? error(definition, key, `"${key}" has ${length} characters`, `Shorten it to ${limit}.`) : [];
  });

const misspeltKeys: Rule = ({ definition }) =>
  Object.keys(definition.fields).flatMap((key) => {
    const meant = nearest(key, KEYS) ?? key;
    return meant === key ? [] : warning(definition, key, `"${key}" is ignored`, `Did you mean "${meant}"?`);
  });

const context: Rule = ({ definition }) =>
  'context' in definition.fields && !definition.fork
    ? [warning(definition, 'context', 'this "context" is ignored', 'Write context: fork, or remove the key.')]
    : [];

const metadata: Rule = ({ definition }) => {
  const fields = definition.fields.metadata ?? {};
  if (!isFields(fields)) return [warning(definition, 'metadata', '"metadata" is not a map', 'Indent keys under it.')];
  return Object.keys(fields)
    .filter((key) => typeof fields[key] !== 'string')
    .map((key) => {
      const fix = key === FLOW_KEY ? `Write "${key}: |" to make it one.` : 'Write it as one.';
      return warning(definition, key, `"${key}" is not a string, which other clients may refuse in metadata`, fix);
    });
};

/** What Annal forgives, other clients may not. */
const strictYaml: Rule = ({ definition }) => {
  try {
    const { description } = readYaml(definition.header, 'for other clients, the frontmatter');
    const whole = definition.fields.description;
    if (typeof description !== 'string' || typeof whole !== 'string') return [];
    if (description.includes('#') || !whole.includes('#')) return [];
    return [warning(definition, 'description', 'other clients cut the description at " #"', 'Put it in quotes.')];
  } catch (fault) {
    if (!(fault instanceof SkillFault)) throw fault;
    return [{ line: fault.line, level: 'warning', message: fault.message, fix: 'Put the value in quotes.' }];
  }
};

const unboundArguments: Rule = ({ definition }) => {
  const { flow } = definition;
  return definition.arguments
    .filter((name) => flow !== null && !flow.params.some((parameter) => parameter.name === name))
    .map((name) => warning(definition, 'arguments', `$${name} is always empty`, `Add it to the flow's "params".`));
};

const caveats: Rule = ({ definition }) =>
  caveatsOf(definition).map(({ key, message, fix }) => warning(definition, key, message, fix));

// The rules from here on are about the body.

const LINES = 500;
const LINK = /\]\(\s*(?:<([^<>]+)>|([^\s()]+))(?:\s+["'][^()]*)?\)|^\[(?!\^)[^\]]+\]:\s*(\S*[./]\w+)\s*$/g;
/** A URL, an absolute path, an anchor, or a template. */
const NOT_RELATIVE = /^(?:[a-z][a-z\d+.-]*:|[/#~])|[${]/i;
/** Commands have these in their environment, so they work without being replaced. */
const SHELL_VARIABLES = ['ANNAL_WORK_DIR', 'ANNAL_OUTPUT_DIR', 'CLAUDE_PROJECT_DIR', 'PATH', 'HOME', 'USER'];
const EVALUATES = /\beval\s|\b(?:ba|da|z)?sh\s+-\w*c\s/;

function linksIn({ kind, text }: Segment): string[] {
  if (kind !== 'prose') return [];
  return [...text.replace(/`[^`]*`/g, '').matchAll(LINK)]
    .map((match) => match[1] ?? match[2] ?? match[3] ?? '')
    .filter((target) => !NOT_RELATIVE.test(target))
    .map((target) => decodeUrl(target.replace(/[#?].*/, '')))
    .filter((target) => /\/|\.\w/.test(target));
}

const deadLinks: Rule = ({ path, definition: { body } }) =>
  segmentsOf(body.text).flatMap((segment) =>
    linksIn(segment)
      .filter((target) => !existsSync(resolve(dirname(path), target)))
      .map((target) => ({
        line: body.line + segment.line,
        level: 'error',
        message: `the link to ${target} is dead`,
        fix: 'Add the file, or correct the path.',
      })),
  );

function placeholdersOf(definition: Definition): { segment: Segment; placeholder: Placeholder; line: number }[] {
  const find = placeholderFinder(definition);
  return segmentsOf(definition.body.text).flatMap((segment) =>
    find(segment).map((placeholder) => ({ segment, placeholder, line: definition.body.line + segment.line })),
  );
}

/** `$1` is a surprise in a skill that declares no arguments, and in a code example of any skill. */
const surprises: Rule = ({ definition }) => {
  const declared = definition.arguments.length > 0 || definition.argument_hint !== null;
  return placeholdersOf(definition)
    .filter(({ segment, placeholder }) => /^\$\d$/.test(placeholder.written) && (!declared || segment.kind === 'code'))
    .map(({ placeholder: { written }, line }) => ({
      line,
      level: 'warning',
      message: `${written} will be replaced by word ${written.slice(1)} of the arguments, counting from 0`,
      fix: `Write \\${written} to keep it, or $ARGUMENTS[${written.slice(1)}] if that is meant.`,
    }));
};

const DOLLAR_NAME = /(?<!\\)\$(?:\{(\w+)\}|([\p{L}_][\p{L}\p{N}_]*))/gu;

/** What is nearly a placeholder reaches the model as it is written, in place of a value. */
const nearPlaceholders: Rule = ({ definition }) => {
  const { body, flow } = definition;
  const names = [...definition.arguments, ...(flow?.params.map(({ name }) => name) ?? [])];
  const spellings = new Map([
    ...['ARGUMENTS', ...names].map((name) => [name, `$${name}`] as const),
    ...VARIABLES.map((name) => [name, `\${${name}}`] as const),
  ]);
  const assigned = new Set(body.text.match(/(?<=\bfor )\w+|\b\w+(?==[^$])/g));
  const find = placeholderFinder(definition);
  return segmentsOf(body.text).flatMap((segment) => {
    const taken = new Set(find(segment).map(({ at }) => at));
    return [...segment.text.matchAll(DOLLAR_NAME)].flatMap(({ 0: written, 1: braced, 2: bare, index }) => {
      const name = braced ?? bare ?? '';
      const meant =
        taken.has(index) || assigned.has(name) || SHELL_VARIABLES.includes(name)
          ? undefined
          : nearest(name, spellings.keys());
      if (meant === undefined) return [];
      const fix = `Did you mean ${spellings.get(meant)}?`;
      return {
        line: body.line + segment.line,
        level: 'warning',
        message: `${written} is no placeholder, and is not replaced`,
        fix,
      };
    });
  });
};

const evaluatedArguments: Rule = ({ definition }) =>
  placeholdersOf(definition)
    .filter(({ placeholder: { kind } }) => kind !== 'escape' && kind !== 'variable')
    .filter(({ segment }) => segment.kind === 'command' && EVALUATES.test(segment.text))
    .map(({ placeholder, line }) => ({
      line,
      level: 'warning',
      message: `eval or sh -c may run ${placeholder.written} as code`,
      fix: 'Pass it to a script as an argument.',
    }));

const size: Rule = ({ definition: { body } }) => {
  const warning = (message: string, fix: string): Remark[] => [{ line: body.line, level: 'warning', message, fix }];
  if (body.text === '') return warning('the body is empty', 'Write the instructions below the frontmatter.');
  const count = body.text.split('\n').length;
  return count > LINES ? warning(`the body has ${count} lines`, `Keep it to ${LINES}, and link to the rest.`) : [];
};

export const RULES = [
  ...[encoding, naming, described, lengths, misspeltKeys, context, metadata, strictYaml, unboundArguments, caveats],
  ...[deadLinks, surprises, nearPlaceholders, evaluatedArguments, size],
];
