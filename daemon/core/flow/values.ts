import type { FileFact, Given } from '../../../shared/events/run.ts';
import type { Parameter, ParamValue, Value } from '../../../shared/events/skill.ts';
import { matchesWhole } from './pattern.ts';

export type Checked = Pick<Given, 'value' | 'fault'>;
type Item = Checked & { value: Value };

/** What the turn knows of files. It notes each path that it was asked about and does not know. */
export class Files {
  readonly unknown = new Set<string>();
  readonly #facts: readonly FileFact[];

  constructor(facts: readonly FileFact[]) {
    this.#facts = facts;
  }

  find(typed: string): Omit<FileFact, 'typed'> {
    const fact = this.#facts.findLast((known) => [known.typed, known.file?.path, known.directory].includes(typed));
    if (!fact) this.unknown.add(typed);
    return fact ?? { file: null };
  }
}

export const fold = (text: string): string => text.normalize('NFKC').toLowerCase();

const TRUE = ['true', 'yes', 'y', 'on', '1', '是', 'да'];
const FALSE = ['false', 'no', 'n', 'off', '0', '否', 'нет'];
const PLAIN_NUMBER = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/;
/** Commas that can only be thousands separators. In `1,500` it may be a decimal point. */
const GROUPED_NUMBER = /^[+-]?\d{1,3}((,\d{3}){2,}(\.\d+)?|,\d{3}\.\d+)$/;

const withoutClosingPunctuation = (text: string): string => text.replace(/[.!?。！？]{1,3}$/u, '');

export function checkNumber(typed: string, whole: boolean): Item {
  const text = fold(withoutClosingPunctuation(typed)).replace('−', '-');
  if (!PLAIN_NUMBER.test(text) && !GROUPED_NUMBER.test(text)) {
    return { value: typed, fault: /^[+-]?[\d.]+,[\d.,]+$/.test(text) ? 'ambiguous' : 'type' };
  }
  const value = Number(text.replaceAll(',', ''));
  return (whole ? Number.isSafeInteger(value) : Number.isFinite(value)) ? { value } : { value: typed, fault: 'type' };
}

export function checkBoolean(typed: string): Item {
  const text = fold(withoutClosingPunctuation(typed));
  return TRUE.includes(text) || FALSE.includes(text) ? { value: TRUE.includes(text) } : { value: typed, fault: 'type' };
}

function checkChoice(typed: string, choices: readonly Value[]): Item {
  const spellings = [typed, withoutClosingPunctuation(typed)].map(fold);
  const exact = choices.filter((choice) => String(choice) === typed);
  const [value, other] =
    exact.length > 0 ? exact : choices.filter((choice) => spellings.includes(fold(String(choice))));
  return value === undefined || other !== undefined ? { value: typed, fault: 'type' } : { value };
}

export function checkDate(typed: string): Item {
  const value = fold(withoutClosingPunctuation(typed));
  const time = /^\d{4}-\d\d-\d\d$/.test(value) ? Date.parse(value) : Number.NaN;
  // February 30 would roll over into March.
  return !Number.isNaN(time) && new Date(time).toISOString().startsWith(value)
    ? { value }
    : { value: typed, fault: 'type' };
}

function checkPath(typed: string, kind: 'file' | 'directory', files: Files): Item {
  const spellings = new Set([
    typed,
    withoutClosingPunctuation(typed),
    typed.replace(/\\(?=[ ()&'])/g, ''),
    typed.replace(/^@(?:"(.+)"$)?/, '$1'),
  ]);
  // Every spelling is looked up, so that one inspection answers for all of them.
  const facts = [...spellings].map((spelling) => files.find(spelling));
  const value = facts.map(({ file, directory }) => (kind === 'file' ? file?.path : directory)).find(Boolean);
  return value ? { value } : { value: typed, fault: `no_${kind}` };
}

export const isPath = ({ type }: Parameter): boolean => type === 'file' || type === 'directory';

export const itemsOf = (value: ParamValue): Value[] => (Array.isArray(value) ? value : [value]);

export const splitList = (typed: string): string[] => typed.match(/[^\s,，、](?:[^,，、]*[^\s,，、])?/gu) ?? [''];

/** Reads a value as its parameter declares it. Of a list with a wrong item, that item is the value. */
export function checkValue(parameter: Parameter, raw: ParamValue, files: Files): Checked {
  if (!parameter.list) return Array.isArray(raw) ? { value: raw, fault: 'type' } : checkItem(parameter, raw, files);
  const typed = Array.isArray(raw) ? raw : splitList(String(raw));
  const items = typed.map((item) => checkItem(parameter, item, files));
  return items.find(({ fault }) => fault) ?? { value: items.map(({ value }) => value) };
}

function checkItem(parameter: Parameter, raw: Value, files: Files): Item {
  const { pattern, min, max } = parameter;
  const { value, fault } = checkType(parameter, raw, files);
  if (fault) return { value, fault };
  if (pattern !== undefined && !matchesWhole(pattern, String(value))) return { value, fault: 'pattern' };
  return value < (min ?? value) || value > (max ?? value) ? { value, fault: 'range' } : { value };
}

function checkType(parameter: Parameter, raw: Value, files: Files): Item {
  const typed = parameter.type === 'string' ? String(raw) : String(raw).trim();
  if (!typed.trim()) return { value: '', fault: 'empty' };
  switch (parameter.type) {
    case 'string':
      return { value: typed };
    case 'number':
    case 'integer':
      return checkNumber(typed, parameter.type === 'integer');
    case 'boolean':
      return checkBoolean(typed);
    case 'enum':
      return checkChoice(typed, parameter.choices);
    case 'date':
      return checkDate(typed);
    case 'file':
    case 'directory':
      return checkPath(typed, parameter.type, files);
  }
}

export function findParameter<P extends { name: string }>(parameters: readonly P[], name: string): P | undefined {
  return parameters.find((one) => one.name === name) ?? parameters.find((one) => fold(one.name) === fold(name));
}
