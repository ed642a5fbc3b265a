const DAY = 86_400_000;
const TIME = String.raw`(?:(?:T|,? )\d\d?:\d\d.*)?$`;
const YEAR_FIRST = [
  String.raw`^(?<year>\d{4})([-/.])(?<month>\d\d?)\2(?<day>\d\d?)${TIME}`,
  String.raw`^(?<year>\d{4})[-/](?<month>\d\d)$`,
  String.raw`^(?<year>\d{4}) ?[年년] ?(?<month>\d\d?) ?[月월]份?(?: ?(?<day>\d\d?)(?:$| ?[日号號일])|$)`,
  String.raw`^(?<year>(?:19|20)\d\d)(?<month>\d\d)(?<day>\d\d)(?:[T ]?[0-2]\d:?[0-5]\d(?::?[0-5]\d)?Z?)?$`,
].map((source) => new RegExp(source));
const YEAR_LAST = new RegExp(String.raw`^(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)(?: ?г\.?)?${TIME}`);
const MONTH_NAMED = new RegExp(
  String.raw`^(?:(\d\d?)(?:\.|st|nd|rd|th)?[ -])?(\p{L}{3,})\.?[ -](?:(\d\d?)(?:st|nd|rd|th)?,? )?(\d{4}|\d\d)(?: ?г\.?)?${TIME}`,
  'u',
);

/** Each month's names, alone and beside a day, where Russian declines them. */
const MONTHS = new Map([['sept', 9]]);
for (const language of ['en', 'ru', 'de', 'fr']) {
  for (const style of [{ month: 'short' }, { month: 'long' }, { month: 'long', day: 'numeric' }]) {
    const format = new Intl.DateTimeFormat(language, style);
    for (let month = 1; month <= 12; month++) {
      const [name] = /\p{L}+/u.exec(format.format(new Date(2000, month - 1, 15)));
      MONTHS.set(name.toLowerCase(), month);
    }
  }
}

function dateOf(year, month, day = 1) {
  const date = new Date(Date.UTC(year.length === 2 ? +year + (+year < 69 ? 2000 : 1900) : year, month - 1, day));
  return date.getUTCMonth() === month - 1 ? date.getTime() : undefined;
}

export const dateReader = (dayFirst) => (cell) => {
  for (const pattern of YEAR_FIRST) {
    const parts = pattern.exec(cell)?.groups;
    if (parts) return dateOf(parts.year, parts.month, parts.day);
  }
  const named = MONTH_NAMED.exec(cell);
  if (named) return dateOf(named[4], MONTHS.get(named[2].toLowerCase()), named[1] ?? named[3]);
  const [, a, b, year] = YEAR_LAST.exec(cell) ?? [];
  return year && (dayFirst ? dateOf(year, b, a) : dateOf(year, a, b));
};

export const readYearAndMonth = (cell) =>
  /^(?:19|20)\d{4}$/.test(cell) ? dateOf(cell.slice(0, 4), cell.slice(4)) : undefined;

/** Days since the end of 1899, here from 1954 to 2064. */
export const readSerialDate = (cell) =>
  /^[2-5]\d{4}(?:[.,]\d+)?$/.test(cell) ? Date.UTC(1899, 11, 30) + Number.parseInt(cell, 10) * DAY : undefined;

/** Seconds or milliseconds since 1970, here from 2001 to 2033. */
export const readUnixTime = (cell) => (/^1\d{9}(?:\d{3}|\.\d+)?$/.test(cell) ? cell.slice(0, 10) * 1000 : undefined);
