import { dateReader, readSerialDate, readUnixTime, readYearAndMonth } from './dates.mjs';
import { splitAmount } from './units.mjs';

const MISSING = /^(?:|\p{Sc}? ?[-–—]|n\/?a|#n\/a|nan|null|none)$/iu;

/** Full-width digits and decomposed accents count as their usual forms. */
export function tidy(text) {
  const cell = text.trim();
  return /[^ -ÿ]/.test(cell) ? cell.normalize().replace(/[！-～]/g, (wide) => wide.normalize('NFKC')) : cell;
}

function numberReader(point, group) {
  const thousands = String.raw`[1-9]\d{0,2}(?:[${group}\s'’]\d{3})+`;
  const lakhs = point === '.' ? String.raw`|[1-9]\d?(?:,\d\d)+,\d{3}` : '';
  // A leading zero marks a code, such as a postcode, which has no mean.
  const whole = String.raw`0|[1-9]\d*|${thousands}${lakhs}`;
  const pattern = new RegExp(String.raw`^(?:(?:${whole})(?:[${point}]\d*)?|[${point}]\d+)(?:e[-+]?\d+)?$`, 'i');
  const groups = new RegExp(String.raw`[${group}\s'’]`, 'g');
  const simple = point === '.' ? /^-?(?:0|[1-9]\d{0,15})(?:\.\d+)?$/ : /^-?[1-9]\d{0,15}$/;
  return (cell) => {
    if (simple.test(cell)) return Number(cell);
    const amount = splitAmount(cell);
    if (!amount || !pattern.test(amount.digits)) return undefined;
    const number = amount.factor * Number(amount.digits.replace(groups, '').replace(point, '.'));
    return Number.isFinite(number) ? number : undefined;
  };
}

/**
 * The ways in which a cell can be read. A column takes the one that suits most of its cells. Those that `needName`
 * look like any number, and are tried only where the column is named like a date.
 */
export const READINGS = {
  'decimal point': { kind: 'number', read: numberReader('.', ',') },
  'decimal comma': { kind: 'number', read: numberReader(',', '.') },
  'day first': { kind: 'date', read: dateReader(true) },
  'month first': { kind: 'date', read: dateReader(false) },
  'years and months': { kind: 'date', read: readYearAndMonth, needName: true },
  'spreadsheet serial numbers': { kind: 'date', read: readSerialDate, needName: true },
  'Unix times': { kind: 'date', read: readUnixTime, needName: true },
};

export const isMissing = (cell) => cell.length <= 4 && MISSING.test(cell);

/** Words for a gap that may also be values: Namibia, sodium, or an answer of "None". */
export const isGapWord = (cell) => /^(?:NA|Na|na|None|none|Nan)$/.test(cell);

export const kindOf = (cell) => Object.values(READINGS).find(({ read }) => read(cell) !== undefined)?.kind ?? 'text';
