import { day, figure, plain, table } from './markdown.mjs';

const SECTIONS = {
  number: {
    title: 'Numbers',
    heading: ['Min', 'Median', 'Mean', 'Max', 'Std. dev.', 'Sum'],
    cells: ({ min, median, sampled, mean, max, deviation, sum }) => [
      figure(min),
      `${sampled ? '≈' : ''}${figure(median)}`,
      ...[mean, max, deviation, sum].map(figure),
    ],
  },
  date: { title: 'Dates', heading: ['First', 'Last'], cells: ({ min, max }) => [day(min), day(max)] },
  text: {
    title: 'Text',
    heading: ['Commonest'],
    cells: ({ top, overflowed }) => [
      `${overflowed ? 'of the first seen: ' : ''}${top.map(([value, count]) => `${value} (${count})`).join(', ')}`,
    ],
  },
};

function section([kind, { title, heading, cells }], columns) {
  const rows = columns
    .filter((column) => column.kind === kind)
    .map((column) => [
      column.name,
      column.missing,
      `${column.distinct}${column.overflowed ? '+' : ''}`,
      ...cells(column),
    ]);
  return rows.length > 0 ? [`## ${title}`, table(['Column', 'Missing', 'Distinct', ...heading], rows)] : [];
}

const columnCautions = ({ name, kind, reading, ambiguous, misfit, misfits }) => [
  ambiguous && `"${name}" can be read in two ways, and was read as ${reading}. Check that this is right.`,
  misfits > 0 && `Cells of "${name}" that are no ${kind} and were left out: ${misfits}, such as "${misfit}".`,
];

function cautions({ dialect, columns, complete, ragged, total }) {
  const unprofiled = dialect.names.length - columns.length;
  return [
    !complete && 'The profile stopped early, at its time limit, and covers only the start of the file.',
    dialect.encoding === 'windows-1252' && 'The file is not UTF-8, and was read as Windows-1252.',
    dialect.titleRows > 0 && `Rows above the table that were skipped: ${dialect.titleRows}.`,
    !dialect.header && 'The first row looks like data, so the columns are numbered.',
    ragged.count > 0 &&
      `Rows without ${dialect.names.length} cells: ${ragged.count}, first at data row ${ragged.first}.`,
    total && 'The last row is a total, and was left out.',
    unprofiled > 0 && `The last ${unprofiled} columns were not profiled.`,
    ...columns.flatMap(columnCautions),
  ].filter(Boolean);
}

export function renderReport(profile) {
  const { file, goal, dialect, rows, columns } = profile;
  const notes = cautions(profile).map((text) => `- ${plain(text)}`);
  const written = `${dialect.encoding}, separated by ${JSON.stringify(dialect.separator)}`;
  const blocks = [
    `# Profile of ${plain(file)}`,
    `Goal: ${plain(goal)}`,
    `Rows: ${rows}. Columns: ${dialect.names.length}. Written in ${written}.`,
    ...(notes.length > 0 ? ['## Cautions', notes.join('\n')] : []),
    ...Object.entries(SECTIONS).flatMap((entry) => section(entry, columns)),
  ];
  return `${blocks.join('\n\n')}\n`;
}
