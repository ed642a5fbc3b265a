import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { unescape as decodeUrl } from 'node:querystring';
import { nearest } from '../../shared/nearest.ts';
import type { Finding } from '../../shared/protocol/views.ts';
import { type Placeholder, placeholderFinder, VARIABLES } from '../core/expansion/placeholders.ts';
import { type Segment, segmentsOf } from '../core/expansion/segments.ts';
import { LONGEST_PATH } from '../files/real-path.ts';
import { RESERVED_NAMES } from './catalog.ts';
import { caveatsOf } from './caveats.ts';
import type { Definition } from './parse/definition.ts';
import { lineAt, lineOfKey, SkillFault } from './parse/fault.ts';
import { FLOW_KEY } from './parse/flow.ts';
import { isFields, readYaml } from './parse/yaml.ts';

/** A skill that is not broken. `folder` is null for a command file. */
export type Subject = { name: string; path: string; folder: string | null; definition: Definition; cautions: string[] };

type Remark = Omit<Finding, 'path'>;

/** A rule that may have much to look at is lazy, and gives null for what is in order, so that it can be paused. */
type Rule = (subject: Subject) => Iterable<Remark | null>;

const LENGTHS = { description: 1024, compatibility: 500 };
const KEYS = [
  ...['name', 'description', 'license', 'compatibility', 'metadata', 'allowed-tools', 'arguments', 'argument-hint'],
  ...['disable-model-invocation', 'user-invocable', 'model', 'effort', 'context', 'hooks', 'disallowed-tools', 'agent'],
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
  const outcome = definition.flow ? 'the model sees only the name' : "the body's first line stands in";
  const message = `there is no "description", so ${outcome}`;
  return [warning(definition, 'description', message, 'Say what the skill does and when to use it.')];
};

const lengths: Rule = ({ definition }) =>
  Object.entries(LENGTHS).flatMap(([key, limit]) => {
    const text = definition.fields[key];
    const length = typeof text === 'string' ? [...text.trim()].length : 0;
    return length > limit ? error(definition, key, `"${key}" has ${length} characters`, `Shorten it to ${limit}.`) : [];
  });

function* misspeltKeys({ definition }: Subject): ReturnType<Rule> {
  for (const key of Object.keys(definition.fields)) {
    const meant = nearest(key, KEYS) ?? key;
    yield meant === key ? null : warning(definition, key, `"${key}" is ignored`, `Did you mean "${meant}"?`);
  }
}

const context: Rule = ({ definition }) =>
  'context' in definition.fields && !definition.fork
    ? [warning(definition, 'context', 'this "context" is ignored', 'Write context: fork, or remove the key.')]
    : [];

function* metadata({ definition }: Subject): ReturnType<Rule> {
  const fields = definition.fields.metadata ?? {};
  if (!isFields(fields)) {
    yield warning(definition, 'metadata', '"metadata" is not a map', 'Indent keys under it.');
    return;
  }
  for (const key of Object.keys(fields).filter((key) => typeof fields[key] !== 'string')) {
    const fix = key === FLOW_KEY ? `Write "${key}: |" to make it one.` : 'Write it as one.';
    yield warning(definition, key, `"${key}" is not a string, which other clients may refuse in metadata`, fix);
  }
}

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

function* unboundArguments({ definition }: Subject): ReturnType<Rule> {
  if (definition.flow === null) return;
  const bound = new Set(definition.flow.params.map(({ name }) => name));
  for (const name of definition.arguments.filter((name) => !bound.has(name))) {
    yield warning(definition, 'arguments', `$${name} is always empty`, `Add it to the flow's "params".`);
  }
}

function* caveats({ definition }: Subject): ReturnType<Rule> {
  for (const { line, message, fix } of caveatsOf(definition)) yield { line, level: 'warning', message, fix };
}

// The rules from here on are about the body.

const LINES = 500;
const LINK = /\]\(\s*(?:<([^<>]+)>|([^\s()]+))(?:\s+["'][^()]*)?\)|^\[(?!\^)[^\]]+\]:\s*(\S*[./]\w+)\s*$/g;
/** A URL, an absolute path, an anchor, or a template. */
const NOT_RELATIVE = /^(?:[a-z][a-z\d+.-]*:|[/#~])|[${]/i;
/** Commands have these in their environment, so they work without being replaced. */
const SHELL_VARIABLES = ['ANNAL_WORK_DIR', 'ANNAL_OUTPUT_DIR', 'CLAUDE_PROJECT_DIR', 'PATH', 'HOME', 'USER'];
const EVALUATES = /\beval\s|\b(?:ba|da|z)?sh\s+-\w*c\s/;
/** No name is longer, and comparing longer ones is slow. */
const LONGEST_NAME = 100;
const MOST_NAMES = 100;

type Line = Segment & { line: number };

/** The body's commands and its other lines, as far as they hold `mark`. Null stands for those that do not. */
function* linesWith(mark: string, { body }: Definition): Generator<Line | null> {
  let line = body.line;
  let counted = 0;
  for (const { kind, text, at } of segmentsOf(body.text, { knowsCodeSpans: true })) {
    yield null;
    for (let found = text.indexOf(mark); found !== -1; ) {
      const start = kind === 'command' ? 0 : text.lastIndexOf('\n', found) + 1;
      const end = (kind !== 'command' && text.indexOf('\n', found) + 1) || text.length;
      line = lineAt({ text: body.text.slice(counted), line }, at + start - counted);
      counted = at + start;
      yield { kind, text: text.slice(start, end), at: counted, line };
      found = text.indexOf(mark, end);
    }
  }
}

function* deadLinks({ path, definition }: Subject): ReturnType<Rule> {
  for (const found of linesWith(']', definition)) {
    yield null;
    if (found?.kind !== 'prose') continue;
    for (const match of found.text.replace(/`[^`]*`/g, '').matchAll(LINK)) {
      yield null;
      const written = (match[1] ?? match[2] ?? match[3] ?? '').slice(0, LONGEST_PATH);
      const target = decodeUrl(written.replace(/[#?].*/, ''));
      if (NOT_RELATIVE.test(written) || !/\/|\.\w/.test(target) || existsSync(resolve(dirname(path), target))) continue;
      const fix = 'Add the file, or correct the path.';
      yield { line: found.line, level: 'error', message: `the link to ${target} is dead`, fix };
    }
  }
}

/** Null stands for a stretch that has none. */
function* placeholdersOf(definition: Definition): Generator<{ place: Line; placeholder: Placeholder } | null> {
  const find = placeholderFinder(definition);
  for (const place of linesWith('$', definition)) {
    yield null;
    if (place) for (const placeholder of find(place)) yield { place, placeholder };
  }
}

/** `$1` is a surprise in a code example, in a skill that declares no arguments, and in one that never takes the first. */
function* surprises({ definition }: Subject): ReturnType<Rule> {
  const declared = definition.arguments.length > 0 || definition.argument_hint !== null;
  const firstName = definition.arguments[0] ?? definition.flow?.params[0]?.name;
  const isFirst = ({ meaning }: Placeholder): boolean =>
    (meaning.kind === 'word' && meaning.index === 0) || (meaning.kind === 'named' && meaning.name === firstName);
  let countsFromZero = false;
  for (const found of declared ? placeholdersOf(definition) : []) {
    countsFromZero ||= found !== null && isFirst(found.placeholder);
    yield null;
  }
  for (const found of placeholdersOf(definition)) {
    yield null;
    if (!found || !/^\$\d$/.test(found.placeholder.written)) continue;
    const { line, kind } = found.place;
    if (countsFromZero && kind !== 'code') continue;
    const { written } = found.placeholder;
    const index = written.slice(1);
    const instead = declared && kind !== 'code' ? '$0 for the first word' : `\\${written} to keep it`;
    yield {
      line,
      level: 'warning',
      message: `${written} will be replaced by word ${index} of the arguments, counting from 0`,
      fix: `Write ${instead}, or $ARGUMENTS[${index}] if that is meant.`,
    };
  }
}

const DOLLAR_NAME = /(?<!\\)\$(?:\{(\w+)\}|([\p{L}_][\p{L}\p{N}_]*))/gu;
const ASSIGNED = /(?<=\bfor )\w+|\b\w+(?==[^$])/g;

/** What is nearly a placeholder reaches the model as it is written, in place of a value. */
function* nearPlaceholders({ definition }: Subject): ReturnType<Rule> {
  const { body, flow } = definition;
  const names = [...definition.arguments, ...(flow?.params.map(({ name }) => name) ?? [])]
    .filter((name) => name.length <= LONGEST_NAME)
    .slice(0, MOST_NAMES);
  const spellings = new Map([
    ...['ARGUMENTS', ...names].map((name) => [name, `$${name}`] as const),
    ...VARIABLES.map((name) => [name, `\${${name}}`] as const),
  ]);
  const known = new Set(SHELL_VARIABLES);
  for (const [name] of body.text.matchAll(ASSIGNED)) {
    known.add(name);
    yield null;
  }
  const find = placeholderFinder(definition);
  for (const found of linesWith('$', definition)) {
    yield null;
    if (!found) continue;
    const taken = new Set<number>();
    for (const { at } of find(found)) {
      taken.add(at);
      yield null;
    }
    for (const { 0: written, 1: braced, 2: bare, index } of found.text.matchAll(DOLLAR_NAME)) {
      yield null;
      const name = braced ?? bare ?? '';
      if (taken.has(index) || known.has(name)) continue;
      const meant = nearest(name, spellings.keys());
      if (meant === undefined) continue;
      const fix = `Did you mean ${spellings.get(meant)}?`;
      yield { line: found.line, level: 'warning', message: `${written} is no placeholder, and is not replaced`, fix };
    }
  }
}

function* evaluatedArguments({ definition }: Subject): ReturnType<Rule> {
  const find = placeholderFinder(definition);
  for (const found of linesWith('$', definition)) {
    yield null;
    if (found?.kind !== 'command' || !EVALUATES.test(found.text)) continue;
    for (const { meaning, written } of find(found)) {
      yield null;
      if (meaning.kind === 'escape' || meaning.kind === 'variable') continue;
      const fix = 'Pass it to a script as an argument.';
      yield { line: found.line, level: 'warning', message: `eval or sh -c may run ${written} as code`, fix };
    }
  }
}

const size: Rule = ({ definition: { body, flow } }) => {
  const warning = (message: string, fix: string): Remark[] => [{ line: body.line, level: 'warning', message, fix }];
  if (body.text === '' && !flow?.steps)
    return warning('the body is empty', 'Write the instructions below the frontmatter.');
  const count = lineAt({ text: body.text, line: 1 }, body.text.length);
  return count > LINES ? warning(`the body has ${count} lines`, `Keep it to ${LINES}, and link to the rest.`) : [];
};

export const RULES = [
  ...[encoding, naming, described, lengths, misspeltKeys, context, metadata, strictYaml, unboundArguments, caveats],
  ...[deadLinks, surprises, nearPlaceholders, evaluatedArguments, size],
];
