import { meaningsOf } from './names.mjs';
import { isGapWord, isMissing, READINGS } from './readings.mjs';
import { Statistics } from './statistics.mjs';
import { UnitSums, unitOf } from './units.mjs';

const DISTINCT = 1000;
const CELL = 80;
/** After this many cells, a reading that has failed on most of them is no longer tried. */
const TRIAL = 5000;
/** A leading zero, a telephone's plus, or more digits than a number holds. */
const CODE = /^(?:0\d+|\+\d{10,}|\d{17,})$/;

const readAs = ({ read }, cell) => (cell.length < CELL ? read(cell) : undefined);

/** Two texts that differ only in case, spacing or a final full stop, and so split one group in two. */
function findTwins(texts) {
  const firsts = new Map();
  for (const text of texts) {
    const key = text.toLowerCase().replace(/\s|[.。]$/g, '');
    if (firsts.has(key)) return [firsts.get(key), text];
    firsts.set(key, text);
  }
}

/** One column's profile, in memory that does not grow with the rows. */
export class Column {
  #present = 0;
  #missing = 0;
  #gapWords = new Map();
  #seen = new Map();
  #overflowed = false;
  #code;
  #says;
  #isNumber;
  #readings;

  /** `isNumber` overrules whatever suggests that the numbers are dates or codes. */
  constructor(name, { separator, isNumber = false }) {
    this.name = name;
    this.#isNumber = isNumber;
    this.#says = isNumber ? { quantity: true } : meaningsOf(name);
    const readings = Object.entries(READINGS)
      .map(([label, way], at) => ({ label, at, ...way, statistics: new Statistics(), sums: new UnitSums() }))
      .filter(({ needName }) => !needName || this.#says.time);
    // Where cells fit both decimal marks, a file with semicolons most likely has commas.
    this.#readings = separator === ';' ? [readings[1], readings[0], ...readings.slice(2)] : readings;
  }

  add(cell) {
    if (isMissing(cell)) {
      this.#missing++;
      if (isGapWord(cell)) this.#gapWords.set(cell, (this.#gapWords.get(cell) ?? 0) + 1);
      return;
    }
    const seen = this.#tally(cell.slice(0, CELL));
    let unit = seen?.unit;
    for (const reading of this.#readings) {
      const value = seen ? seen.values[reading.at] : readAs(reading, cell);
      if (value === undefined) {
        reading.misfit ??= cell.slice(0, CELL);
        continue;
      }
      reading.statistics.add(value);
      if (reading.kind !== 'number') continue;
      unit ??= unitOf(cell);
      reading.sums.add(value, unit);
    }
    if (!this.#code && this.#readings.length > 0 && CODE.test(cell)) this.#code = cell.slice(0, CELL);
    if (++this.#present % TRIAL === 0) this.#readings = this.#plausibleReadings();
  }

  profile() {
    const [best, next] = this.#rankedReadings();
    if (!best) return this.#textProfile();
    const { kind, label, misfit, statistics, sums } = best;
    if (kind === 'number' && !this.#isNumber && (this.#says.code || (this.#code && !this.#says.quantity))) {
      return { ...this.#textProfile(), codes: true, example: this.#code };
    }
    const ambiguous = next?.statistics.count === statistics.count && next.statistics.sum !== statistics.sum;
    const misfits = this.#present - statistics.count;
    const fitsBothKinds = !this.#isNumber && this.#plausibleReadings().some((other) => other.kind !== kind);
    const doubts = { ambiguous, fitsBothKinds, misfit, misfits };
    const read = { ...this.#basics(), kind, reading: label, ...doubts, ...statistics.figures() };
    if (kind === 'date') return read;
    return { ...read, units: sums.units, parts: sums.parts, isPeriod: this.#isPeriod(statistics) };
  }

  #basics() {
    return { name: this.name, missing: this.#missing, distinct: this.#seen.size, overflowed: this.#overflowed };
  }

  /** Among codes such as US and EMEA, NA is one more. */
  #textProfile() {
    const counts = [...this.#seen].map(([text, { count }]) => [text, count]);
    const areCodes = counts.length > 0 && counts.every(([text]) => /^[A-Z]{2,5}$/.test(text));
    const gapWords = new Map(this.#gapWords);
    const basics = this.#basics();
    if (gapWords.has('NA') && (areCodes || this.#says.place || this.#says.code)) {
      counts.push(['NA', gapWords.get('NA')]);
      basics.missing -= gapWords.get('NA');
      basics.distinct++;
      gapWords.delete('NA');
    }
    const top = counts.sort((a, b) => b[1] - a[1]).slice(0, 5);
    const keptNA = gapWords.size < this.#gapWords.size;
    return { ...basics, kind: 'text', top, gapWords: [...gapWords], keptNA, twins: findTwins(this.#seen.keys()) };
  }

  /** Whether numbers that were not read as dates may be dates or years all the same. */
  #isPeriod({ min, max, count }) {
    const { date, year, month, quantity } = this.#says;
    if (quantity) return false;
    const within = (first, last) => min >= first && max <= last;
    if (date || (year && within(1000, 2999)) || (month && within(1, 53))) return true;
    const areWhole = [...this.#seen.keys()].every((text) => !/[.,]/.test(text));
    const areMonths = within(199001, 204012) && [min, max].every((number) => number % 100 <= 12 && number % 100 > 0);
    // The serial numbers are those of the same years.
    return count > 1 && (within(32_874, 49_674) || (areWhole && (within(1990, 2035) || areMonths)));
  }

  /** The readings of one kind, best first. 20260105 fits both kinds, and a column of such numbers is no accident. */
  #rankedReadings() {
    const ranked = this.#plausibleReadings().sort((a, b) => b.statistics.count - a.statistics.count);
    const [numbers, dates] = ['number', 'date'].map((kind) => ranked.filter((reading) => reading.kind === kind));
    if (numbers.length === 0 || dates.length === 0) return ranked;
    const mostlyDates = dates[0].statistics.count >= 0.75 * numbers[0].statistics.count;
    return this.#says.time || (mostlyDates && !this.#says.quantity && !this.#says.code) ? dates : numbers;
  }

  #plausibleReadings() {
    return this.#readings.filter(({ statistics }) => statistics.count > this.#present / 2);
  }

  /** A cell's readings are kept with its count, since most columns repeat a few values. */
  #tally(text) {
    let seen = this.#seen.get(text);
    if (!seen && this.#seen.size < DISTINCT) {
      seen = { count: 0, unit: unitOf(text), values: Object.values(READINGS).map((reading) => readAs(reading, text)) };
      // A copy, since a slice keeps the whole of a long cell in memory.
      this.#seen.set(structuredClone(text), seen);
    }
    if (seen) seen.count++;
    else this.#overflowed = true;
    return seen;
  }
}
