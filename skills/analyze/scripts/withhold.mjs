// Takes the figures that would mislead out of a profile, and notes why in `withheld`.
import { meaningsOf, wordsOf } from './names.mjs';
import { areMixed, isCurrency, namesCurrency, unitNamed } from './units.mjs';

/** 'currency' or 'unit', if the column gives several of them for the numbers beside it. */
function roleOf({ name, kind, top }) {
  if (kind !== 'text') return undefined;
  const values = top.map(([text]) => text);
  if (new Set(values.map((text) => unitNamed(text) ?? text.toLowerCase())).size < 2) return undefined;
  const says = meaningsOf(name);
  if (says.currency || values.every(namesCurrency)) return 'currency';
  // A "unit" may be a department, and M and L may be sizes.
  const known = values.filter(unitNamed);
  const areUnits = says.unit
    ? known.length > 0
    : known.length === values.length && known.join('').length > known.length;
  return areUnits ? 'unit' : undefined;
}

/** A count has no currency, `amount_usd` has its own, and revenue is not in kilograms. */
function isGovernedBy(role, { name, units }) {
  const says = meaningsOf(name);
  if (says.percent || units.includes('%')) return false;
  if (role === 'unit') return says.count || !says.money;
  const hasOwn = wordsOf(name).some((word) => isCurrency(word) && !/^(?:all|top|try|cup)$/.test(word));
  return !hasOwn && (says.money || says.amount || !says.count);
}

function withholdFrom(column, roles) {
  if (column.kind !== 'number') return column;
  const { parts, ...whole } = column;
  const { sum, mean, deviation, median, sampled, ...range } = whole;
  const { min, max, ...bare } = range;
  if (column.isPeriod) return { ...range, withheld: 'period' };
  const unitColumns = roles.flatMap((role, at) => (role && isGovernedBy(role, column) ? [at] : []));
  if (unitColumns.length > 0) return { ...bare, withheld: 'unit column', unitColumns };
  if (areMixed(column.units)) return { ...bare, withheld: 'mixed units', parts };
  if (column.units.includes('%') || meaningsOf(column.name).percent) {
    return { ...whole, sum: undefined, withheld: 'percent' };
  }
  return whole;
}

/** The columns named in `numbers` do not depend on a column of units. */
export function withhold(columns, numbers) {
  const roles = columns.map(roleOf);
  return columns.map((column) => withholdFrom(column, numbers.includes(column.name) ? [] : roles));
}
