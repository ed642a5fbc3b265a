import { expect, test } from 'vitest';
import { analyze, csv } from './scripts.ts';

const columnOf = (name: string, cells: string[]) => `item\t${name}\n${cells.map((cell) => `x\t${cell}\n`).join('')}`;

test.each([
  ['lakhs', ['12,34,567.50', '₹1,00,000', 'INR 999'], 1335566.5],
  ['accounting negatives', ['$1,000', '($100)', '$(10)', '$1-', '−$0.50', '$ -'], 888.5],
  ['one currency, spelt two ways', ['€10', '20 EUR', 'EUR 5'], 35],
  ['one unit', ['1.5 kg', '2kg', '0'], 3.5],
  ['amounts that look like dates', ['45000', '46000'], 91000],
])('%s are summed', (_, cells, sum) => {
  expect(analyze(columnOf('amount', cells)).column.amount).toMatchObject({ sum, misfits: 0 });
});

test.each([
  [['$1001', '€2002', '$4004'], '5005 $; 2002 EUR'],
  [['10 USD', 'GBP 20'], '10 USD; 20 GBP'],
  [['HK$10', 'US$20', '30元'], '10 HKD; 20 USD; 30 CNY'],
  [['2 kg', '500 g'], '2 kg; 500 g'],
  [['900', '800', '1.5k'], '1700 (no unit); 1.5 k'],
  [['50%', '0.25'], '50 %; 0.25 (no unit)'],
])('%j has a sum for each unit, and none overall', (cells, sums) => {
  const { column, output } = analyze(columnOf('v', cells));
  expect(output).toContain(`"v" mixes currencies or units, so it has no overall figures. Its sums are ${sums}.`);
  expect(Object.keys(column.v ?? {}).filter((field) => /^(sum|mean|median|min|max)$/.test(field))).toEqual([]);
});

test('a column of currencies withholds the amounts beside it, and groups keep them apart', () => {
  const table = csv('shop,paid in,amount,qty,amount_usd / a,USD,10,1,10 / a,EUR,20,2,22 / b,EUR,40,3,44');
  const { column, output } = analyze(table, { groupBy: 'shop' });
  expect([column.amount?.sum, column.qty?.sum, column.amount_usd?.sum]).toEqual([undefined, 6, 76]);
  expect(output).toContain('| a | 2 | 10 USD; 20 EUR | 10 USD; 20 EUR | 3 | 1.5 | 32 | 16 |');
  expect(analyze(table).output).toContain('"amount" is in the different currencies or units of "paid in"');
});

test.each([
  ['currency', 'USD', 'USD', 30],
  ['cur_type', 'US Dollar', 'Euro', undefined],
  ['currency_used', 'local', 'foreign', undefined],
  ['paid in', 'Swiss francs', 'Brazilian Real', undefined],
  ['paid in', 'Доллар США', 'Евро', undefined],
  ['cur_status', 'open', 'shut', 30],
  ['shop', 'Dollar Tree', 'Euro Spar', 30],
  ['unit', 'kg', 'bag', undefined],
  ['unit', 'Sales', 'Legal', 30],
  ['size', 'M', 'L', 30],
])('beside a %s of %s and %s, the sum is %s', (name, first, second, sum) => {
  expect(analyze(csv(`${name},v / ${first},10 / ${second},20`)).column.v).toEqual(
    expect.objectContaining(sum ? { sum } : { withheld: 'unit column' }),
  );
});

test('a column of units withholds what may be in them, and not money', () => {
  const { column } = analyze(csv('unit,amount,price,sales_qty,profit / kg,1,2,3,4 / l,5,6,7,8'));
  const sums = ['amount', 'price', 'sales_qty', 'profit'].map((name) => column[name]?.sum);
  expect(sums).toEqual([undefined, undefined, undefined, 12]);
});

test.each([
  ['sales_day', '20260105', '20260106', 'YYYYMMDD'],
  ['price_dt', '20260105', '20260106', 'YYYYMMDD'],
  ['residents', '20100512', '19871203', 'YYYYMMDD'],
  ['sales_month', '202601', '202602', 'years and months'],
  ['shipped', '35000', '46028', 'spreadsheet serial numbers'],
  ['born', '25000', '31000', 'spreadsheet serial numbers'],
  ['price_ts', '1767571200', '1770076800', 'Unix times'],
])('%s: %s and %s are read as dates, with a caution', (name, first, second, form) => {
  const { column, output } = analyze(columnOf(name, [first, second]));
  expect(column[name]?.kind).toBe('date');
  expect(output).toContain(`was read as dates, written as ${form}. If they are quantities`);
});

test.each(['sales_per_day', 'sales last month', 'amount_due', 'units_shipped'])('%s is a quantity', (name) => {
  expect(analyze(columnOf(name, ['45000', '46000'])).column[name]?.sum).toBe(91000);
});

test('amounts that all fit dates are summed, with a caution', () => {
  const { column, output } = analyze(columnOf('amount', ['20260105', '20260106']));
  expect([column.amount?.sum, output]).toEqual([40520211, expect.stringContaining('but may hold dates')]);
});

test('percentages have a mean, and no sum', () => {
  const table = columnOf('v', ['10%', '30%']);
  expect(analyze(table).output).toContain('| 20 | 30 | 14.14 | withheld |');
  expect(analyze(table, { groupBy: 'item' }).output).toContain('| x | 2 | withheld | 20 |');
});

test.each([
  ['where', ['02134', '10001', '94105']],
  ['contact', ['+15550100123', '+15550100124']],
  ['zip', ['10001', '94105']],
  ['orderId', ['7', '9']],
])('the codes in %s are text', (name, cells) => {
  const { column, output } = analyze(columnOf(name, cells));
  expect(column[name]).toMatchObject({ kind: 'text', distinct: cells.length });
  expect(output).toContain(`"${name}" holds codes`);
});

test.each([
  ['v', '20260105', '20260203'],
  ['v', '20260105093000', '20260203 17:00'],
  ['v', '2026年1月5日', '２０２６年０２月０３日 9:30'],
  ['v', '2026년 1월 5일', '2026-02-03'],
  ['v', '5 января 2026 г.', 'Feb 3rd, 2026'],
  ['date', '46027', '46056.5'],
  ['created_at', '1767571200', '1770076800000'],
])('%s: %s and %s are dates', (name, ...cells) => {
  const { column, output } = analyze(columnOf(name, cells), { groupBy: name });
  expect(column[name]).toMatchObject({ kind: 'date', min: Date.UTC(2026, 0, 5), max: Date.UTC(2026, 1, 3) });
  expect(output).toContain('| 2026-01 | 1 |\n| 2026-02 | 1 |');
});

test.each([
  ['v', ['46027', '46056']],
  ['v', ['202601', '202602']],
  ['v', ['35000', '46028']],
  ['month', ['1', '12']],
  ['sales_quarter', ['1', '4']],
  ['tax_year', ['2024', '2025']],
  ['year', ['1850', '1900']],
  ['date', ['15012026', '16012026']],
])('%s: %j may be dates, and has no sum unless asked for', (name, cells) => {
  const { column, output } = analyze(columnOf(name, cells));
  expect([column[name]?.sum, output]).toEqual([undefined, expect.stringContaining('may hold years, months, or dates')]);
  const asNumbers = analyze(columnOf(name, cells), { flags: [`--number=${name}`] });
  expect(asNumbers.column[name]?.sum).toBe(Number(cells[0]) + Number(cells[1]));
});

test('NA is a value among codes, and a gap among numbers', () => {
  const { column, output } = analyze(csv('c,v / US,1 / NA,2 / NA,NA / ,4'), { groupBy: 'c' });
  expect([column.c?.missing, column.c?.distinct, column.v?.missing]).toEqual([1, 2, 1]);
  expect(output).toContain('| (missing) | 1 | 4 | 4 |\n| NA | 2 | 2 | 2 |');
});

test('NA among words is a gap, and is pointed out', () => {
  expect(analyze(csv('pet,v / cat,1 / NA,2')).output).toContain('say NA, and were counted as missing: 1.');
});

test.each([
  ['country,2024,2025 / a,1,5 / b,2,7', '2024'],
  ['country,2024 / a,1 / b,2', '2024'],
  [',2024,2025 / a,1,2010 / b,2,1995', '2024'],
  ['country,202401,202402 / a,1,5 / b,2,7', '202401'],
  ['country,1,2,3,4 / a,1,5,5,5 / b,2,7,7,7', '1'],
  ['country,Sales,Sales / ,2024,2025 / a,1,5 / b,2,7', 'Sales 2024'],
])('%s has a header', (table, name) => {
  expect(analyze(csv(table)).column[name]?.sum).toBe(3);
});

test('a first row with a year, above more years, is data', () => {
  expect(analyze(csv('a,2024,5 / b,2025,7')).column['column 3']?.sum).toBe(12);
});

test('two spellings that split a group are pointed out', () => {
  const { output } = analyze(csv('region,v / north,1 / North.,2'), { groupBy: 'region' });
  expect(output).toContain('were counted apart, such as "north", "North."');
});
