import { profileCautions } from './cautions.mjs';
import { day, figure, plain, table } from './markdown.mjs';

const shown = (number) => (number === undefined ? 'withheld' : figure(number));

const SECTIONS = {
  number: {
    title: 'Numbers',
    heading: ['Min', 'Median', 'Mean', 'Max', 'Std. dev.', 'Sum'],
    cells: ({ min, median, sampled, mean, max, deviation, sum }) => [
      shown(min),
      `${sampled ? '≈' : ''}${shown(median)}`,
      ...[mean, max, deviation, sum].map(shown),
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

function describeSource({ sheet, encoding, separator }) {
  return sheet
    ? `Sheet "${plain(sheet)}" of a workbook`
    : `Written in ${encoding}, separated by ${JSON.stringify(separator)}`;
}

export function renderReport(profile) {
  const { file, goal, dialect, rows, columns } = profile;
  const blocks = [
    `# Profile of ${plain(file)}`,
    `Goal: ${plain(goal)}`,
    `Rows: ${rows}. Columns: ${dialect.names.length}. ${describeSource(dialect)}.`,
    ...profileCautions(profile),
    ...Object.entries(SECTIONS).flatMap((entry) => section(entry, columns)),
  ];
  return `${blocks.join('\n\n')}\n`;
}
