// Whether one row may be a total, and whether it equals the sums that it claims.
import { readLabel } from './total-labels.mjs';

/** A total of rounded figures is a little off. */
const ROUNDING = 0.002;
const EXACT = 1e-9;

/** The sum of each column of amounts over some rows. */
export class Sums {
  constructor(values, rows = 0) {
    this.values = values;
    this.rows = rows;
  }

  add(amounts) {
    this.rows++;
    for (let at = 0; at < amounts.length; at++) this.values[at] += amounts[at] ?? 0;
  }

  copy() {
    return new Sums([...this.values], this.rows);
  }

  since({ values, rows }) {
    return new Sums(
      this.values.map((sum, at) => sum - values[at]),
      this.rows - rows,
    );
  }
}

export const holds = (row, name) => row.some((cell) => cell.toLowerCase() === name);

/** A zero adds up too easily to count beside other figures. */
export function claimsOf(amounts) {
  const claims = amounts.flatMap((value, at) => (value === undefined ? [] : [{ at, value }]));
  return claims.some(({ value }) => value !== 0) ? claims.filter(({ value }) => value !== 0) : claims;
}

function labelOf(row) {
  let label;
  for (let place = 0; place < row.length; place++) {
    const other = readLabel(row[place]);
    if (other && (!label || (label.name && !other.name))) label = { ...other, place };
  }
  return label;
}

const NO_LABEL = { text: '', odds: 'unlikely', word: '', name: '', place: -1 };

/**
 * A row with a total's label, or with amounts alone, and how much it looks like a total:
 * - `certain`: it is one even if it does not add up.
 * - `strong`: one figure that adds up is enough, since the others may be prices or shares.
 * - `fair`: most of its figures must add up.
 * - `weak`: they must do so exactly, and over several rows.
 *
 * One that `mayBeData`, such as "All Saints", is not proved to be a total by adding up.
 */
export function asCandidate(entry, above, { amountPlaces, otherPlaces }) {
  const { row, amounts } = entry;
  const label = labelOf(row) ?? NO_LABEL;
  const isBare =
    otherPlaces.every((place) => place === label.place || !row[place]) &&
    otherPlaces.some((place) => place !== label.place && (!above || above[place]));
  if (label === NO_LABEL && !isBare) return undefined;
  const looks = looksOf(label, isBare, label.name === '' || holds(above ?? [], label.name));
  // Numbers before the label are mostly keys, such as a row's own number.
  const figures = claimsOf(amounts);
  const after = figures.filter(({ at }) => amountPlaces[at] > label.place);
  const claims = after.length > 0 ? after : figures;
  const mayBeData = looks === 'weak' || (looks === 'strong' && label.name !== '');
  return { ...entry, ...label, key: `${label.place} ${label.text}`, isBare, looks, mayBeData, claims };
}

function looksOf({ odds, name, text, word }, isBare, namesGroup) {
  if (odds === 'sure') return namesGroup || isBare || text.endsWith(word) ? 'certain' : 'fair';
  if (odds === 'unlikely') return isBare && text ? 'strong' : 'weak';
  if (isBare) return namesGroup ? 'certain' : 'strong';
  if (name === '') return 'strong';
  return namesGroup ? 'fair' : 'weak';
}

export function addsUp({ claims, looks, isMean, isCompany }, { values, rows }, fewestRows) {
  if (isCompany && looks === 'weak') return false;
  if (looks === 'weak' && claims.every(({ value }) => value === 0)) return false;
  if (rows < (looks === 'weak' ? fewestRows : 1)) return false;
  const isNear = (claim, sum) => Math.abs(claim - sum) <= Math.abs(claim) * (looks === 'weak' ? EXACT : ROUNDING);
  const right = claims.filter(
    ({ at, value }) => isNear(value, values[at]) || (isMean && isNear(value, values[at] / rows)),
  );
  return right.length > (looks === 'certain' || looks === 'strong' ? 0 : claims.length / 2);
}
