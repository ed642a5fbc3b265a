import { strToU8, zipSync } from 'fflate';

const FORMATS = ['yyyy-mm-dd', '[$€-407]0.00', '&quot;$&quot;0.00', '0.0%'];
const STYLES = { date: 1, euros: 2, dollars: 3, percent: 4 };
const RELATION = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships';

type Cell = string | number | [value: number, style: keyof typeof STYLES];

const each = <Item>(items: Item[], xml: (item: Item, number: number) => string) =>
  items.map((item, at) => xml(item, at + 1)).join('');

function cellXml(cell: Cell, address: string): string {
  if (typeof cell === 'string') return `<c r="${address}" t="inlineStr"><is><t>${cell}</t></is></c>`;
  if (typeof cell === 'number') return `<c r="${address}"><v>${cell}</v></c>`;
  return `<c r="${address}" s="${STYLES[cell[1]]}"><v>${cell[0]}</v></c>`;
}

function sheetXml(rows: Cell[][]): string {
  const cells = (row: Cell[], y: number) => each(row, (cell, x) => cellXml(cell, String.fromCharCode(64 + x) + y));
  return `<worksheet><sheetData>${each(rows, (row, y) => `<row r="${y}">${cells(row, y)}</row>`)}</sheetData></worksheet>`;
}

/** The least that makes an .xlsx file. */
export function xlsx(sheets: Record<string, Cell[][]>): Buffer {
  const names = Object.keys(sheets);
  const list = each(names, (name, n) => `<sheet name="${name}" sheetId="${n}" r:id="rId${n}"/>`);
  const links = each(
    names,
    (_, n) => `<Relationship Id="rId${n}" Type="${RELATION}/worksheet" Target="sheet${n}.xml"/>`,
  );
  const formats = each(FORMATS, (code, n) => `<numFmt numFmtId="${163 + n}" formatCode="${code}"/>`);
  const styles = each(FORMATS, (_, n) => `<xf numFmtId="${163 + n}"/>`);
  const parts = [
    ['workbook.xml', `<workbook xmlns:r="${RELATION}"><sheets>${list}</sheets></workbook>`],
    ['_rels/workbook.xml.rels', `<Relationships>${links}</Relationships>`],
    [
      'styles.xml',
      `<styleSheet><numFmts>${formats}</numFmts><cellXfs><xf numFmtId="0"/>${styles}</cellXfs></styleSheet>`,
    ],
    ...Object.values(sheets).map((rows, at) => [`sheet${at + 1}.xml`, sheetXml(rows)]),
  ];
  return Buffer.from(zipSync(Object.fromEntries(parts.map(([path, xml = '']) => [`xl/${path}`, strToU8(xml)]))));
}
