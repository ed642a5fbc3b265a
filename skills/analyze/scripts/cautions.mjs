import { figure, plain } from './markdown.mjs';
import { READINGS } from './readings.mjs';

const quoted = (names) => names.map((name) => `"${name}"`).join(', ');

function sourceCautions({ dialect, asked = {} }) {
  const { encoding, decoded, alsoUtf8, sheet, sheets = [] } = dialect;
  const others = sheets.filter((name) => name !== sheet);
  return [
    decoded === 'by default' &&
      'The file is not UTF-8, and was read as Windows-1252. If its text looks wrong, give its encoding, such as ' +
        'encoding=gbk, encoding=shift_jis or encoding=windows-1251.',
    decoded === 'with losses' &&
      `Some bytes are not ${encoding.toUpperCase()}, and show as \uFFFD. If there are many, give another encoding=.`,
    alsoUtf8 &&
      `The file was read as ${encoding}, but is also valid UTF-8. If its text looks wrong, give encoding=utf-8.`,
    !asked.sheet &&
      others.length > 0 &&
      `Only the sheet "${sheet}" was read. The others are ${quoted(others)}: choose one with sheet=.`,
    asked.sheet && !sheet && `The file is no workbook, so sheet=${asked.sheet} was ignored.`,
    dialect.titleRows > 0 && `Rows above the table that were skipped: ${dialect.titleRows}.`,
    !dialect.header && 'The first row looks like data, so the columns are numbered.',
    dialect.periods && 'The numbers in the header look like years or months, and were read as names of columns.',
  ];
}

const VERDICTS = {
  checked: 'Rows that are a total of others, and were left out',
  unchecked: 'Rows labelled as a total that were left out, though they do not match the sum of the rows beside them',
  kept: 'Rows labelled like a total that were kept as data, since they match no sum. If they are totals, sums here are too high',
  suspect:
    'Rows that equal the sum or mean of the rows beside them, and were kept. If they are totals, sums here are too high',
};

/** The sums that are left if these rows are totals. A withheld sum stays withheld. */
function sumsWithout({ sums }, { dialect, columns }) {
  const left = (dialect.amounts ?? []).flatMap(({ at, reading }, place) => {
    const column = columns[at];
    const hasSum = column?.sum !== undefined && column.reading === reading;
    return hasSum ? [`"${column.name}" sums to ${figure(column.sum - sums.values[place])}`] : [];
  });
  return left.length > 0 ? ` Without them, ${left.join(', ')}.` : '';
}

function rowCautions(profile, { totals, repeatedHeaders } = profile) {
  // A profile that stopped early has the sums of fewer rows than a grouping reads.
  const without = (found) => (profile.complete ? sumsWithout(found, profile) : '');
  const example = ({ label, number }) => `${label ? `"${label}"` : 'no label'} at data row ${number}`;
  const list = ({ count, rows }) => `${count} (${rows.map(example).join(', ')}${count > rows.length ? ', …' : ''})`;
  return [
    ...Object.entries(totals).map(
      ([verdict, found]) =>
        found.count > 0 && `${VERDICTS[verdict]}: ${list(found)}.${verdict === 'suspect' ? without(found) : ''}`,
    ),
    repeatedHeaders > 0 && `Rows that repeat the header, and were left out: ${repeatedHeaders}.`,
  ];
}

export const sumsByUnit = (parts, figureOf = ({ sum }) => sum) =>
  parts
    .map((part) =>
      part.unit === undefined ? 'and other units' : `${figure(figureOf(part))} ${part.unit || '(no unit)'}`,
    )
    .join('; ');

const ifQuantity = (name) => `If they are quantities, profile again with --number="${name}".`;

const WITHHELD = {
  period: ({ name }) =>
    `"${name}" may hold years, months, or dates such as a spreadsheet's serial numbers, so it has no sum or mean. ${ifQuantity(name)}`,
  percent: ({ name }) => `"${name}" holds percentages, so it has no sum, and its mean is not weighted.`,
  'mixed units': ({ name, parts }) =>
    `"${name}" mixes currencies or units, so it has no overall figures. Its sums are ${sumsByUnit(parts)}.`,
  'unit column': ({ name, unitColumns }, columns) =>
    `"${name}" is in the different currencies or units of ${quoted(unitColumns.map((at) => columns[at].name))}, so it ` +
    'has no overall figures. Group by that column for a sum in each.',
};

const FITS_BOTH = {
  date: ({ name, reading }) =>
    `"${name}" was read as dates, written as ${READINGS[reading].needName ? reading : 'YYYYMMDD'}. ${ifQuantity(name)}`,
  number: ({ name }) => `"${name}" was read as quantities, but may hold dates. If it does, its figures mean nothing.`,
};

function columnCautions(column, _, columns) {
  const { name, kind, reading, ambiguous, misfit, misfits, withheld, units = [], gapWords = [], example } = column;
  return [
    ambiguous && `"${name}" can be read in two ways, and was read as ${reading}. Check that this is right.`,
    misfits > 0 && `Cells of "${name}" that are no ${kind} and were left out: ${misfits}, such as "${misfit}".`,
    withheld && WITHHELD[withheld](column, columns),
    !withheld && units.length > 1 && `Cells of "${name}" with no currency were taken as ${units.find(Boolean)}.`,
    /^-9{3,}$/.test(column.min) && `"${name}" holds ${column.min}, which was counted, but often stands for a gap.`,
    column.fitsBothKinds && !withheld && FITS_BOTH[kind](column),
    column.codes &&
      `"${name}" holds codes${example ? ` such as ${example}` : ''}, so it has no sum. ${ifQuantity(name)}`,
    column.twins &&
      `"${name}" has values that are nearly the same, and were counted apart, such as ${quoted(column.twins)}.`,
    column.keptNA && `NA in "${name}" was read as a code, such as Namibia's or North America's, and not as a gap.`,
    ...gapWords.map(([word, count]) => `Cells of "${name}" that say ${word}, and were counted as missing: ${count}.`),
  ];
}

function section(cautions) {
  const lines = cautions.filter(Boolean).map((text) => `- ${plain(text)}`);
  return lines.length > 0 ? ['## Cautions', lines.join('\n')] : [];
}

export function profileCautions(profile) {
  const { dialect, columns, complete, ragged } = profile;
  const unprofiled = dialect.names.length - columns.length;
  return section([
    !complete && 'The profile stopped early, at its time limit, and covers only the start of the file.',
    ...sourceCautions(profile),
    ragged.count > 0 &&
      `Rows without ${dialect.names.length} cells: ${ragged.count}, first at data row ${ragged.first}.`,
    ...rowCautions(profile),
    unprofiled > 0 && `The last ${unprofiled} columns were not profiled.`,
    ...columns.flatMap(columnCautions),
  ]);
}

/** A grouping is read on its own, so it repeats what bears on its figures. Units and gap words show in its rows. */
export function groupCautions(profile, rowsRead, key) {
  const shown = profile.columns.filter(({ kind, name }) => kind === 'number' || name === key.name);
  const inGroups = ({ withheld, gapWords, codes, ...column }) =>
    withheld === 'unit column' || withheld === 'mixed units' ? { ...column, units: [] } : { ...column, withheld };
  return section([
    ...sourceCautions(profile),
    ...rowCautions(profile, rowsRead),
    ...shown.map(inGroups).flatMap(columnCautions),
  ]);
}
