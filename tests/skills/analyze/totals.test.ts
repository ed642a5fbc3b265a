import { expect, test } from 'vitest';
import { analyze, csv } from './scripts.ts';

const LEFT_OUT = 'Rows that are a total of others, and were left out';

test.each([
  ['in the second column', 'id,item,v / 1,a,10 / 2,b,20 / 3,c,30 / ,Total,60', 1],
  ['in the last column', 'v,item / 10,a / 20,b / 30,c / 60,TOTAL:', 1],
  ['in a column of numbers', 'year,v / 2024,25 / 2025,35 / Total,60', 1],
  ['in a numbered row', 'row,item,v / 1,a,25 / 2,b,35 / 3,Total,60', 1],
  ['above its rows', 'item,v / Total,60 / a,10 / b,20 / c,30', 1],
  ['above a note', 'item,v / a,25 / b,35 / Total,60 / Source: the till', 1],
  ['with no label', 'item,v / a,25 / b,35 / ,60', 1],
  ['called Sum', 'item,v / a,25 / b,35 / Sum,60', 1],
  ['with an average', 'item,v / a,25 / b,35 / Total,60 / Average,30', 2],
  ['beside a mean price', 'item,v,price / a,25,2 / b,35,4 / Total,60,3.17', 1],
  ['of rounded figures', 'item,v / a,25 / b,35 / Total,60.1', 1],
  ['after a name', 'g,item,v / n,a,10 / n,b,15 / n subtotal,,25 / s,a,35 / s Total,,35 / Grand Total,,60', 3],
  ['before a name', 'item,v / a,10 / b,15 / Total Q1,25 / c,35 / Total Q2,35', 2],
  ['in Chinese', '地区,品名,v / 北京,甲,10 / 北京,乙,15 / 北京小计,,25 / 上海,甲,35 / 小计：上海,,35 / 合 计,,60', 3],
  ['in Russian', 'город;v / Москва;10 / Москва;15 / Итого по Москве;25 / Тула;35 / Тула итог;35 / ВСЕГО;60', 3],
  ['in German', 'was;v / a;10 / b;15 / Zwischensumme;25 / c;35 / Summe;60', 2],
  ['above each group', 'g,sex,v / all,Total,60 / n,Total,25 / n,m,10 / n,f,15 / s,Total,35 / s,m,30 / s,f,5', 3],
  ['for rows that lie apart', 'g,v / n,10 / s,30 / n,15 / s,5 / n total,25 / s total,35', 2],
  ['called Sum, above an average', 'item,v / a,25 / b,35 / Sum,60 / Average,30', 2],
  ['called All regions, above a note', 'item,v / a,25 / b,35 / All regions,60 / Source: the till', 1],
  ['with no label, after each group', 'item,v / a,10 / b,15 / ,25 / c,35 / ,35', 2],
  ['with no label, before a grand total', 'item,v / a,10 / b,15 / ,25 / c,35 / Total,60', 2],
  ['in a series that ends early', 'item,v / a,10 / b,15 / Total Q1,25 / c,20 / d,8 / Total Q2,28 / e,7', 2],
  ['in a series of headings', 'item,v / Total Q1,25 / a,10 / b,15 / Total Q2,35 / c,30 / d,5', 2],
  ['that counts All Saints', 'who,v / Ann,10 / Bob,15 / All Saints,25 / Dee,10 / Total,60', 1],
  ['on top that counts All Saints', 'who,v / Total,60 / Ann,10 / Bob,15 / All Saints,25 / Dee,10', 1],
  ['with no label that counts another row with none', 'item,v / a,10 / b,15 / ,25 / c,10 / ,60', 1],
  ['that counts Total Energies', 'firm,v / Shell,10 / Total Energies,20 / BP,30 / Total,60', 1],
])('a total %s is left out, and counted', (_, table, totals) => {
  const { column, output } = analyze(csv(table));
  expect(column.v?.sum).toBe(60);
  expect(output).toContain(`${LEFT_OUT}: ${totals} (`);
});

test.each([
  ['Total Energies', 'firm,v / Shell,10 / BP,20 / Total Energies,45', 75],
  ['Total Energies, equal to the row above', 'firm,v / Shell,10 / Total Energies,10 / BP,20', 40],
  ['Total Energies, equal to the others', 'firm,v / Shell,10 / BP,20 / Total Energies,30', 60],
  ['Total Care', 'item,v / Soap,10 / Gel,20 / Total Care,45', 75],
  ['Total', 'firm,note,v / BP,,100 / Shell,,200 / Total,,150', 450],
  ['Sum', 'row,product,qty,v / 1,Pen,1,10 / 2,Ink,1,20 / 3,Sum,2,45', 75],
  ['Total, after its brand', 'brand,item,qty,v / Acme,Acme White,1,3 / Acme,Acme Total,1,4', 7],
  ['Subtotal gastrectomy', 'operation,v / Bypass,10 / Subtotal gastrectomy,4 / Biopsy,7', 21],
])('a row of data called %s is kept, and named', (_, table, sum) => {
  const { column, output } = analyze(csv(table));
  expect(column.v?.sum).toBe(sum);
  expect(output).toMatch(/were kept as data.*: 1 \(".*(Total|Sum|Subtotal)/);
});

test.each([
  ['who,v / Ann,10 / Bob,20 / All Saints,30 / Dee,5', '1 ("All Saints" at data row 3)', 65, 35],
  ['who,v / food,10 / rent,20 / ,30 / gas,5', '1 (no label at data row 3)', 65, 35],
  ['who,v / Ann,10 / Bob,30 / Mean Girls,20 / Zed,1', '1 ("Mean Girls" at data row 3)', 61, 41],
  ['who,v / Up,10 / Jaws,20 / Total Recall,30 / Big,5', '1 ("Total Recall" at data row 3)', 65, 35],
  ['who,v / All Saints,30 / Ann,10 / Bob,20', '1 ("All Saints" at data row 1)', 60, 30],
  ['who,v / Ann,10 / Bob,20 / All Saints,30 / Mean Girls,7', '1 ("All Saints" at data row 3)', 67, 37],
  ['who,note,v / Ann,x,10 / Bob,y,20 / All Saints,,30 / Dee,z,5', '1 ("All Saints" at data row 3)', 65, 35],
  ['who,v / N,10 / S,20 / E,30 / Net,60 / Tax,6 / Gross,66', '2 ("Net" at data row 4, "Gross" at data row 6)', 192, 66],
  ['who,v / N,10 / S,20 / Net,30 / Tax,3 / Gross,33', '2 ("Net" at data row 3, "Gross" at data row 5)', 96, 33],
  ['who,v / N,10 / S,20 / E,30 / Net,60 / Tax,6', '1 ("Net" at data row 4)', 126, 66],
  ['who,v / EU,30 / a,10 / b,20 / Asia,12 / c,5 / d,7', '2 ("EU" at data row 1, "Asia" at data row 4)', 84, 42],
])('%s keeps every row, and gives the sum without those that add up', (table, rows, sum, without) => {
  const { column, output } = analyze(csv(table));
  expect(column.v?.sum).toBe(sum);
  expect(output).toContain(`too high: ${rows}. Without them, "v" sums to ${without}.`);
});

test.each(['a,10 / b,20 / c,30 / d,5', 'a,0 / b,0 / c,1 / d,1 / e,0'])('%s is chance, and gets no caution', (rows) => {
  expect(analyze(csv(`who,v / ${rows}`)).output).not.toContain('Cautions');
});

test('a sum that is withheld is not given without a doubtful row either', () => {
  const { output } = analyze(csv('who,v / Ann,$10 / Bob,€20 / All Saints,$30 / Dee,$5'));
  expect(output).toContain('("All Saints" at data row 3).\n');
});

test('thousands of subtotals whose labels name no group are all left out', () => {
  const groups = Array.from({ length: 3000 }, (_, at) => `a,${at + 1} / b,7 / Total week ${at},${at + 8}`);
  expect(analyze(csv(`g,v / ${groups.join(' / ')}`)).column.v?.sum).toBe(4522500);
});

test('a name that recurs is not dropped where it happens to add up', () => {
  const rows = Array.from({ length: 300 }, (_, at) => `Shell,2 / BP,3 / Total,${at === 200 ? 5 : 1}`);
  expect(analyze(csv(`firm,v / ${rows.join(' / ')}`)).column.v?.sum).toBe(1804);
});

test('thousands of subtotals and their grand total are all checked', () => {
  const groups = Array.from({ length: 3000 }, (_, at) => `g${at},${at + 1} / g${at},7 / g${at} total,${at + 8}`);
  const { column, output } = analyze(csv(`g,v / ${groups.join(' / ')} / Total,4522500`));
  expect(column.v?.sum).toBe(4522500);
  expect(output).toContain(`${LEFT_OUT}: 3001 (`);
});

test('a total that is out of date is left out, and said not to match', () => {
  const { column, output } = analyze(csv('item,v / a,25 / b,35 / Total,70'));
  expect(column.v?.sum).toBe(60);
  expect(output).toMatch(/left out, though they do not match.*"Total" at data row 3/);
});

test('a row with an unknown label that equals all the others is pointed out', () => {
  expect(analyze(csv('place,v / World,61 / a,10 / b,20 / c,31')).output).toMatch(/too high: 1 \("World"/);
});

test("a pivot table's headings that equal their groups are pointed out", () => {
  const { output } = analyze(csv('kind,item,v / Fruit,,30 / ,fig,10 / ,pear,20 / Veg,,12 / ,leek,5 / ,kale,7'));
  expect(output).toContain('too high: 2 ("Fruit" at data row 1, "Veg" at data row 4)');
});

test('a repeated header of years is not summed', () => {
  expect(analyze(csv('g,2024,2025 / a,1,5 / g,2024,2025 / b,2,7 / c,3,9')).column[2024]?.sum).toBe(6);
});

test('groups leave out the same rows, and say so', () => {
  const { output } = analyze(csv('g,item,v / n,a,10 / n,b,15 / n,Subtotal,25 / s,a,35 / ,Total,60'), { groupBy: 'g' });
  expect(output).toContain('|\n| n | 2 | 25 | 12.5 |\n| s | 1 | 35 | 35 |\n\n');
  expect(output).toContain(`${LEFT_OUT}: 2 ("Subtotal" at data row 3, "Total" at data row 5)`);
});
