const MISSING = /^(?:|-|—|n\/?a|#n\/a|nan|null|none)$/i;
const DECORATION = /^[$€£¥₽₹]\s?|(?<=^[-+])[$€£¥₽₹]|\s?[%$€£¥₽₹]$/g;
const TIME = String.raw`(?:[T ]\d\d?:\d\d.*)?$`;
const YEAR_FIRST = new RegExp(String.raw`^(\d{4})([-/.])(\d\d?)\2(\d\d?)${TIME}|^(\d{4})-(\d\d)$`);
const YEAR_LAST = new RegExp(String.raw`^(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)${TIME}`);
const MONTHS = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];
const MONTH_NAMED = /^(?:(\d\d?)[ -])?([a-z]{3})[a-z]*\.?[ -](?:(\d\d?),? )?(\d{4}|\d\d)$/i;

function numberReader(point, group) {
  // A leading zero marks a code, such as a postcode, which has no mean.
  const whole = String.raw`0|[1-9]\d*|[1-9]\d{0,2}(?:[${group}\s'’]\d{3})+`;
  const pattern = new RegExp(String.raw`^[-+]?(?:(?:${whole})(?:[${point}]\d*)?|[${point}]\d+)(?:e[-+]?\d+)?$`, 'i');
  const groups = new RegExp(String.raw`[${group}\s'’]`, 'g');
  const simple = point === '.' ? /^-?(?:0|[1-9]\d{0,15})(?:\.\d+)?$/ : /^-?[1-9]\d{0,15}$/;
  return (cell) => {
    if (simple.test(cell)) return Number(cell);
    const bare = cell.replace(/^\((.*)\)$|^−(.*)/, '-$1$2').replace(DECORATION, '');
    if (!pattern.test(bare)) return undefined;
    const number = Number(bare.replace(groups, '').replace(point, '.'));
    return Number.isFinite(number) ? number : undefined;
  };
}

function dateOf(year, month, day) {
  const date = new Date(Date.UTC(year.length === 2 ? +year + (+year < 69 ? 2000 : 1900) : year, month - 1, day));
  return date.getUTCMonth() === month - 1 ? date.getTime() : undefined;
}

const dateReader = (dayFirst) => (cell) => {
  const iso = YEAR_FIRST.exec(cell);
  if (iso) return dateOf(iso[1] ?? iso[5], iso[3] ?? iso[6], iso[4] ?? 1);
  const named = MONTH_NAMED.exec(cell);
  if (named) return dateOf(named[4], MONTHS.indexOf(named[2].toLowerCase()) + 1, named[1] ?? named[3] ?? 1);
  const [, a, b, year] = YEAR_LAST.exec(cell) ?? [];
  return year && (dayFirst ? dateOf(year, b, a) : dateOf(year, a, b));
};

/** The ways in which a cell can be read. A column takes the one that suits most of its cells. */
export const READINGS = {
  'decimal point': { kind: 'number', read: numberReader('.', ',') },
  'decimal comma': { kind: 'number', read: numberReader(',', '.') },
  'day first': { kind: 'date', read: dateReader(true) },
  'month first': { kind: 'date', read: dateReader(false) },
};

export const isMissing = (cell) => cell.length <= 4 && MISSING.test(cell);

export const kindOf = (cell) => Object.values(READINGS).find(({ read }) => read(cell) !== undefined)?.kind ?? 'text';
