import { messageOf } from '../../../shared/errors.ts';
import type { Parameter, Secret, Value } from '../../../shared/events/skill.ts';
import { matchesWhole } from '../../core/flow/pattern.ts';
import { checkDate, checkValue, Files, isPath } from '../../core/flow/values.ts';
import { lineOfKey, type Section, SkillFault, suggest } from './fault.ts';
import { type Fields, isFields, isGiven, readBoolean } from './yaml.ts';

/** Makes a fault at the line of `key`. */
export type Blame = (key: string, message: string, fix: string) => SkillFault;

export const blameUnder =
  (section: Section, ...parents: string[]): Blame =>
  (key, message, fix) =>
    new SkillFault(lineOfKey(section, ...parents, key), message, fix);

type Type = Parameter['type'];

const KEYS = ['type', 'description', 'enum', 'default', 'optional', 'pattern', 'min', 'max', 'list', 'history'];
const SECRET_KEYS = ['type', 'description', 'env', 'optional'];
const TYPES: Type[] = ['string', 'number', 'integer', 'boolean', 'file', 'enum', 'date', 'directory'];
const IDENTIFIER = /^(?!__proto__$|ARGUMENTS$)[\p{ID_Start}_]\p{ID_Continue}*$/u;
const VARIABLE = /^[A-Za-z_]\w*$/;
/** A secret's variable is taken from every other command, and these are needed there or by Annal. */
const NEEDED_VARIABLE =
  /^(?:PATH|HOME|USER|SHELL|PWD|TMPDIR|LANG|TERM|IFS|(?:ANNAL|CLAUDE|ANTHROPIC|OPENAI|OPENROUTER|BASH|LD)_.*|(?:HTTPS?|NO)_PROXY|(?:https?|no)_proxy)$/;

export function refuseUnknownKeys(fields: Fields, known: readonly string[], place: string, blame: Blame): void {
  const key = Object.keys(fields).find((name) => !known.includes(name));
  if (key !== undefined) throw blame(key, `unknown key "${key}" in ${place}`, suggest(key, known));
}

export function readNumber(value: unknown): number | undefined {
  const isDecimal = typeof value === 'string' && /^[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?$/i.test(value);
  return isDecimal && Number.isFinite(Number(value)) ? Number(value) : undefined;
}

export function readFlag(fields: Fields, key: string, owner: string, blame: Blame): boolean | undefined {
  if (!isGiven(fields, key)) return undefined;
  const flag = readBoolean(fields[key]);
  if (flag === undefined) throw blame(key, `"${key}" of "${owner}" is unclear`, 'Write true or false.');
  return flag;
}

export function readValue(value: unknown, type: Type): Value | undefined {
  if (typeof value !== 'string') return undefined;
  const number = readNumber(value);
  switch (type) {
    case 'string':
    case 'file':
    case 'directory':
      return value;
    case 'date':
      return checkDate(value).fault ? undefined : value;
    case 'number':
      return number;
    case 'integer':
      return Number.isSafeInteger(number) ? number : undefined;
    case 'boolean':
      return readBoolean(value);
    case 'enum':
      // Only where nothing is lost: 3 is a number, but 3.10 is a version.
      return [number, true, false].find((typed) => typed !== undefined && String(typed) === value) ?? value;
  }
}

function readType(name: string, fields: Fields, blame: Blame): Type {
  const written = fields.type ?? ('enum' in fields ? 'enum' : 'string');
  const type = TYPES.find((known) => known === written);
  if (type) return type;
  const word = typeof written === 'string' ? written : '…';
  throw blame('type', `unknown type "${word}" for the parameter "${name}"`, suggest(word, [...TYPES, 'secret']));
}

function readChoices(name: string, fields: Fields, type: Type, blame: Blame): Value[] {
  if (type !== 'enum' && !('enum' in fields)) return [];
  const listed = Array.isArray(fields.enum) && type !== 'file' && type !== 'directory' ? fields.enum : [];
  const choices = listed.flatMap((choice) => readValue(choice, type) ?? []);
  if (choices.length > 0 && choices.length === listed.length) return choices;
  throw blame('enum', `the enum of "${name}" is not a list of choices of its type`, 'Write it as enum: [md, json].');
}

function readDefault(name: string, written: unknown, type: Type, choices: Value[], blame: Blame): Value {
  const value = readValue(written, type);
  if (value === undefined) {
    throw blame('default', `the default of "${name}" is not of type ${type}`, 'Change the default or the type.');
  }
  if (choices.length === 0 || choices.includes(value)) return value;
  const fix = suggest(String(value), choices.map(String));
  throw blame('default', `the default "${value}" of "${name}" is not in its enum`, fix);
}

function readPattern(name: string, pattern: unknown, type: Type, blame: Blame): string {
  if (type !== 'string')
    throw blame('pattern', `"${name}" is no string, so it takes no pattern`, 'Remove one of the two.');
  if (typeof pattern !== 'string')
    throw blame('pattern', `the pattern of "${name}" is not text`, 'Put it in single quotes.');
  try {
    matchesWhole(pattern, '');
    return pattern;
  } catch (error) {
    const fix = 'Write it in RE2 syntax, which has no lookaround and no backreference.';
    throw blame('pattern', `the pattern of "${name}" cannot be read (${messageOf(error)})`, fix);
  }
}

function readBounds(name: string, fields: Fields, type: Type, blame: Blame): Pick<Parameter, 'min' | 'max'> {
  const [min, max] = (['min', 'max'] as const).map((key) => {
    if (!(key in fields)) return undefined;
    const bound = ['number', 'integer', 'date'].includes(type) ? readValue(fields[key], type) : undefined;
    if (bound !== undefined) return bound;
    throw blame(
      key,
      `"${key}" does not fit "${name}", of type ${type}`,
      'It bounds a number, an integer or a date, by one of that type.',
    );
  });
  if (min !== undefined && max !== undefined && min > max)
    throw blame('max', `"max" of "${name}" is below its "min"`, 'Swap them.');
  return { ...(min !== undefined && { min }), ...(max !== undefined && { max }) };
}

export function readSecret(name: string, fields: Fields, blame: Blame): Secret {
  refuseUnknownKeys(fields, SECRET_KEYS, `the secret "${name}"`, blame);
  const { env } = fields;
  if (typeof env !== 'string' || !VARIABLE.test(env))
    throw blame('env', `the secret "${name}" names no variable`, 'Give its name with no "$", as in env: DEPLOY_TOKEN.');
  if (!VARIABLE.test(name)) throw blame(name, `"${name}" cannot name a secret`, 'Use Latin letters, digits and "_".');
  const needed = [env, name].find((one) => NEEDED_VARIABLE.test(one));
  if (needed)
    throw blame('env', `${needed} is needed elsewhere, and so cannot be a secret`, 'Use a variable of its own.');
  return { name, env, required: !readFlag(fields, 'optional', name, blame) };
}

export function readParameter(name: string, declared: unknown, blame: Blame): Parameter {
  if (!IDENTIFIER.test(name)) throw blame(name, `"${name}" cannot name a parameter`, 'Use letters, digits and "_".');
  const fields = declared ?? {};
  if (!isFields(fields)) throw blame(name, `the parameter "${name}" is not a map`, `Write ${name}: {type: string}.`);
  refuseUnknownKeys(fields, KEYS, `the parameter "${name}"`, blame);
  const type = readType(name, fields, blame);
  const choices = readChoices(name, fields, type, blame);
  const list = readFlag(fields, 'list', name, blame);
  const item = (written: unknown): Value => readDefault(name, written, type, choices, blame);
  const written = fields.default ?? null;
  const value = written === null ? null : list ? [written].flat().map(item) : item(written);
  const description = fields.description ?? '';
  if (typeof description !== 'string') {
    throw blame('description', `the description of "${name}" is not text`, 'Put it in quotes.');
  }
  const parameter: Parameter = {
    name,
    type: choices.length > 0 ? 'enum' : type,
    description,
    choices,
    default: value,
    required: !readFlag(fields, 'optional', name, blame) && value === null,
    ...('pattern' in fields && {
      pattern: readPattern(name, fields.pattern, choices.length > 0 ? 'enum' : type, blame),
    }),
    ...readBounds(name, fields, type, blame),
    ...(list && { list }),
    ...(readFlag(fields, 'history', name, blame) === false && { history: false }),
  };
  const { fault } = value === null || isPath(parameter) ? {} : checkValue(parameter, value, new Files([]));
  if (fault !== 'pattern' && fault !== 'range') return parameter;
  throw blame('default', `the default of "${name}" is outside its ${fault}`, 'Change one of the two.');
}

export const fixName = (name: string, names: readonly string[]): string =>
  names.length > 0 ? suggest(name, names) : 'Declare it under "params", as anything but a secret.';

/** Text in which `{name}` stands for a value. `what` says what it should be. */
export function readTemplate(
  fields: Fields,
  key: string,
  what: string,
  names: readonly string[],
  blame: Blame,
): string {
  const text = fields[key];
  if (typeof text !== 'string' || /^(?:true|false|yes|no|)$/i.test(text.trim()))
    throw blame(key, `"${key}" is not the text of a ${what}`, `Write the ${what} in quotes, or remove the key.`);
  for (const [, name = ''] of text.matchAll(/\{([\p{ID_Continue}-]+)\}/gu)) {
    if (!names.includes(name)) throw blame(key, `{${name}} in "${key}" names no parameter`, fixName(name, names));
  }
  return text.trim();
}
