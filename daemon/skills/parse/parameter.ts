import type { Parameter, Value } from '../../../shared/events/skill.ts';
import { type SkillFault, suggest } from './fault.ts';
import { type Fields, isFields, readBoolean } from './yaml.ts';

/** Makes a fault at the line of `key`. */
export type Blame = (key: string, message: string, fix: string) => SkillFault;

type Type = Parameter['type'];

const KEYS = ['type', 'description', 'enum', 'default', 'optional'];
const TYPES: Type[] = ['string', 'number', 'integer', 'boolean', 'file', 'enum'];
const IDENTIFIER = /^(?!__proto__$|ARGUMENTS$)[\p{ID_Start}_]\p{ID_Continue}*$/u;

export function refuseUnknownKeys(fields: Fields, known: readonly string[], place: string, blame: Blame): void {
  const key = Object.keys(fields).find((name) => !known.includes(name));
  if (key !== undefined) throw blame(key, `unknown key "${key}" in ${place}`, suggest(key, known));
}

export function readNumber(value: unknown): number | undefined {
  const isDecimal = typeof value === 'string' && /^[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?$/i.test(value);
  return isDecimal && Number.isFinite(Number(value)) ? Number(value) : undefined;
}

function readValue(value: unknown, type: Type): Value | undefined {
  if (typeof value !== 'string') return undefined;
  const number = readNumber(value);
  switch (type) {
    case 'string':
    case 'file':
      return value;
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
  throw blame('type', `unknown type "${word}" for the parameter "${name}"`, suggest(word, TYPES));
}

function readChoices(name: string, fields: Fields, type: Type, blame: Blame): Value[] {
  if (type !== 'enum' && !('enum' in fields)) return [];
  const listed = Array.isArray(fields.enum) && type !== 'file' ? fields.enum : [];
  const choices = listed.flatMap((choice) => readValue(choice, type) ?? []);
  if (choices.length > 0 && choices.length === listed.length) return choices;
  throw blame('enum', `the enum of "${name}" is not a list of choices of its type`, 'Write it as enum: [md, json].');
}

function readDefault(name: string, written: unknown, type: Type, choices: Value[], blame: Blame): Value | null {
  if (written === undefined || written === null) return null;
  const value = readValue(written, type);
  if (value === undefined) {
    throw blame('default', `the default of "${name}" is not of type ${type}`, 'Change the default or the type.');
  }
  if (choices.length === 0 || choices.includes(value)) return value;
  const fix = suggest(String(value), choices.map(String));
  throw blame('default', `the default "${value}" of "${name}" is not in its enum`, fix);
}

export function readParameter(name: string, declared: unknown, blame: Blame): Parameter {
  if (!IDENTIFIER.test(name)) throw blame(name, `"${name}" cannot name a parameter`, 'Use letters, digits and "_".');
  const fields = declared ?? {};
  if (!isFields(fields)) throw blame(name, `the parameter "${name}" is not a map`, `Write ${name}: {type: string}.`);
  refuseUnknownKeys(fields, KEYS, `the parameter "${name}"`, blame);
  const type = readType(name, fields, blame);
  const choices = readChoices(name, fields, type, blame);
  const value = readDefault(name, fields.default, type, choices, blame);
  const description = fields.description ?? '';
  if (typeof description !== 'string') {
    throw blame('description', `the description of "${name}" is not text`, 'Put it in quotes.');
  }
  const optional = readBoolean(fields.optional ?? 'false');
  if (optional === undefined) throw blame('optional', `"optional" of "${name}" is unclear`, 'Write true or false.');
  const required = value === null && !optional;
  return { name, type: choices.length > 0 ? 'enum' : type, description, choices, default: value, required };
}
