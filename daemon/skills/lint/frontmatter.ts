import { nearest } from '../../../shared/nearest.ts';
import { RESERVED_NAMES } from '../catalog.ts';
import { caveatsOf } from '../caveats.ts';
import type { Definition } from '../parse/definition.ts';
import { SkillFault } from '../parse/fault.ts';
import { FLOW_KEY } from '../parse/flow.ts';
import { lineOfKey } from '../parse/split.ts';
import { isFields, readYaml } from '../parse/yaml.ts';
import type { Remark, Rule } from './rule.ts';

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

export const FRONTMATTER_RULES = [
  naming,
  described,
  lengths,
  misspeltKeys,
  context,
  metadata,
  strictYaml,
  unboundArguments,
  caveats,
];
