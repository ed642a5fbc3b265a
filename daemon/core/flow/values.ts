import type { FileFact, Given } from '../../../shared/events/run.ts';
import type { Parameter, Value } from '../../../shared/events/skill.ts';
import type { HashedFile } from '../../../shared/events/values.ts';

export type Checked = Pick<Given, 'value' | 'fault'>;

/** What the turn knows of files. It notes each path that it was asked about and does not know. */
export class Files {
  readonly unknown = new Set<string>();
  readonly #facts: readonly FileFact[];

  constructor(facts: readonly FileFact[]) {
    this.#facts = facts;
  }

  find(typed: string): HashedFile | null {
    const fact = this.#facts.findLast((known) => known.typed === typed || known.file?.path === typed);
    if (!fact) this.unknown.add(typed);
    return fact?.file ?? null;
  }
}

export const fold = (text: string): string => text.normalize('NFKC').toLowerCase();

const TRUE = ['true', 'yes', 'y', 'on', '1', '是', 'да'];
const FALSE = ['false', 'no', 'n', 'off', '0', '否', 'нет'];
const PLAIN_NUMBER = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/;
/** Commas that can only be thousands separators. In `1,500` it may be a decimal point. */
const GROUPED_NUMBER = /^[+-]?\d{1,3}((,\d{3}){2,}(\.\d+)?|,\d{3}\.\d+)$/;

const withoutClosingPunctuation = (text: string): string => text.replace(/[.!?。！？]{1,3}$/u, '');

function checkNumber(typed: string, whole: boolean): Checked {
  const text = fold(withoutClosingPunctuation(typed)).replace('−', '-');
  if (!PLAIN_NUMBER.test(text) && !GROUPED_NUMBER.test(text)) {
    return { value: typed, fault: /^[+-]?[\d.]+,[\d.,]+$/.test(text) ? 'ambiguous' : 'type' };
  }
  const value = Number(text.replaceAll(',', ''));
  return (whole ? Number.isSafeInteger(value) : Number.isFinite(value)) ? { value } : { value: typed, fault: 'type' };
}

function checkBoolean(typed: string): Checked {
  const text = fold(withoutClosingPunctuation(typed));
  return TRUE.includes(text) || FALSE.includes(text) ? { value: TRUE.includes(text) } : { value: typed, fault: 'type' };
}

function checkChoice(typed: string, choices: readonly Value[]): Checked {
  const spellings = [typed, withoutClosingPunctuation(typed)].map(fold);
  const exact = choices.filter((choice) => String(choice) === typed);
  const [value, other] =
    exact.length > 0 ? exact : choices.filter((choice) => spellings.includes(fold(String(choice))));
  return value === undefined || other !== undefined ? { value: typed, fault: 'type' } : { value };
}

function checkFile(typed: string, files: Files): Checked {
  const spellings = new Set([
    typed,
    withoutClosingPunctuation(typed),
    typed.replace(/\\(?=[ ()&'])/g, ''),
    typed.replace(/^@(?:"(.+)"$)?/, '$1'),
  ]);
  // Every spelling is looked up, so that one inspection answers for all of them.
  const file = [...spellings].map((spelling) => files.find(spelling)).find(Boolean);
  return file ? { value: file.path } : { value: typed, fault: 'no_file' };
}

/** Reads a value as its parameter's type. */
export function checkValue(parameter: Parameter, raw: Value, files: Files): Checked {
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
    case 'file':
      return checkFile(typed, files);
  }
}

export function findParameter(parameters: readonly Parameter[], name: string): Parameter | undefined {
  return parameters.find((one) => one.name === name) ?? parameters.find((one) => fold(one.name) === fold(name));
}
