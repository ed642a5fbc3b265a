// A workbook keeps a cell's currency or percent sign in its format, which read-excel-file does not pass on.
import { strFromU8, unzipSync } from 'fflate';
import { isCurrency } from './units.mjs';

/** The first four show the currency of whoever opens the file. */
const BUILT_IN_FORMATS = { 5: '¤', 6: '¤', 7: '¤', 8: '¤', 9: '%', 10: '%' };

function part(archive, path) {
  const bytes = unzipSync(archive, { filter: ({ name }) => name === path })[path];
  return bytes ? strFromU8(bytes) : '';
}

const tags = (xml, name) => xml.match(new RegExp(String.raw`<(?:\w+:)?${name}\s[^>]*>`, 'g')) ?? [];

const attribute = (tag = '', name) => new RegExp(String.raw`[\s:]${name}="([^"]*)"`).exec(tag)?.[1];

/** In `[$€-407]`, the first `$` is syntax, and what follows the dash is a locale. */
function unitOfFormat(code) {
  if (/[0#] ?%/.test(code)) return '%';
  const shown = code.replace(/\[\$([^\]-]*)[^\]]*\]/g, ' $1 ').replace(/&quot;|\\|_./g, '');
  return shown.match(/[\p{L}\p{Sc}]+/gu)?.find(isCurrency);
}

function unitsOfStyles(xml) {
  const formats = new Map(Object.entries(BUILT_IN_FORMATS));
  for (const tag of tags(xml, 'numFmt')) {
    formats.set(attribute(tag, 'numFmtId'), unitOfFormat(attribute(tag, 'formatCode') ?? ''));
  }
  const [cellStyles = ''] = /cellXfs.*cellXfs/s.exec(xml) ?? [];
  return tags(cellStyles, 'xf').map((tag) => formats.get(attribute(tag, 'numFmtId')));
}

function sheetPath(archive, index) {
  const id = attribute(tags(part(archive, 'xl/workbook.xml'), 'sheet')[index], 'id');
  const links = tags(part(archive, 'xl/_rels/workbook.xml.rels'), 'Relationship');
  const link = links.find((tag) => attribute(tag, 'Id') === id);
  return `xl/${attribute(link, 'Target')?.replace(/^\/xl\//, '')}`;
}

/** The units of a sheet's cells by row and column, or nothing if they would change no figure. */
export function unitsOfCells(archive, sheetIndex) {
  const styles = unitsOfStyles(part(archive, 'xl/styles.xml'));
  if (new Set(styles.filter(Boolean)).size < 2 && !styles.includes('%')) return [];
  const rows = [];
  const cells = /<(?:\w+:)?c(?=[^>]*\sr="([A-Z]+)(\d+)")(?=[^>]*\ss="(\d+)")/g;
  for (const [, letters, row, style] of part(archive, sheetPath(archive, sheetIndex)).matchAll(cells)) {
    const column = [...letters].reduce((number, letter) => number * 26 + letter.charCodeAt(0) - 64, 0);
    rows[row - 1] ??= [];
    rows[row - 1][column - 1] = styles[style];
  }
  return rows;
}
