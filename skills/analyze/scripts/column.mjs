import { isMissing, READINGS } from './readings.mjs';

const DISTINCT = 1000;
const SAMPLE = 2000;
const CELL = 80;
/** After this many cells, a reading that has failed on most of them is no longer tried. */
const TRIAL = 5000;

const readAs = ({ read }, cell) => (cell.length < CELL ? read(cell) : undefined);

class Statistics {
  count = 0;
  sum = 0;
  min = Number.POSITIVE_INFINITY;
  max = Number.NEGATIVE_INFINITY;
  #mean = 0;
  #squares = 0;
  #sample = [];
  #seed = 1;

  /** Welford's variance, and a seeded reservoir for the median, so that a file always gives the same report. */
  add(value) {
    this.count++;
    this.sum += value;
    this.min = Math.min(this.min, value);
    this.max = Math.max(this.max, value);
    const step = value - this.#mean;
    this.#mean += step / this.count;
    this.#squares += step * (value - this.#mean);
    this.#seed = (this.#seed * 48271) % 2147483647;
    const slot = this.count <= SAMPLE ? this.count - 1 : this.#seed % this.count;
    if (slot < SAMPLE) this.#sample[slot] = value;
  }

  figures() {
    const { count, sum, min, max } = this;
    const sorted = this.#sample.toSorted((a, b) => a - b);
    const median = (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
    const deviation = Math.sqrt(this.#squares / Math.max(count - 1, 1));
    return { sum, min, max, mean: this.#mean, median, deviation, sampled: count > SAMPLE };
  }
}

/** One column's profile, in memory that does not grow with the rows. */
export class Column {
  #present = 0;
  #missing = 0;
  #seen = new Map();
  #overflowed = false;
  #readings;

  /** Where cells fit both decimal marks, a file with semicolons most likely has commas. */
  constructor(name, separator) {
    this.name = name;
    const readings = Object.entries(READINGS).map(([label, way], at) => ({
      label,
      at,
      ...way,
      statistics: new Statistics(),
    }));
    this.#readings = separator === ';' ? [readings[1], readings[0], ...readings.slice(2)] : readings;
  }

  add(cell) {
    if (isMissing(cell)) {
      this.#missing++;
      return;
    }
    const seen = this.#tally(cell.slice(0, CELL));
    for (const reading of this.#readings) {
      const value = seen ? seen.values[reading.at] : readAs(reading, cell);
      if (value === undefined) reading.misfit ??= cell.slice(0, CELL);
      else reading.statistics.add(value);
    }
    if (++this.#present % TRIAL === 0) this.#readings = this.#plausibleReadings();
  }

  profile() {
    const [best, next] = this.#plausibleReadings().sort((a, b) => b.statistics.count - a.statistics.count);
    const top = [...this.#seen]
      .map(([text, { count }]) => [text, count])
      .sort((a, b) => b[1] - a[1])
      .slice(0, 5);
    const basics = {
      name: this.name,
      missing: this.#missing,
      distinct: this.#seen.size,
      overflowed: this.#overflowed,
    };
    if (!best) return { ...basics, kind: 'text', top };
    const { kind, label, misfit, statistics } = best;
    const ambiguous = next?.statistics.count === statistics.count && next.statistics.sum !== statistics.sum;
    const misfits = this.#present - statistics.count;
    return { ...basics, kind, reading: label, ambiguous, misfit, misfits, ...statistics.figures() };
  }

  #plausibleReadings() {
    return this.#readings.filter(({ statistics }) => statistics.count > this.#present / 2);
  }

  /** A cell's readings are kept with its count, since most columns repeat a few values. */
  #tally(text) {
    let seen = this.#seen.get(text);
    if (!seen && this.#seen.size < DISTINCT) {
      seen = { count: 0, values: Object.values(READINGS).map((reading) => readAs(reading, text)) };
      // A copy, since a slice keeps the whole of a long cell in memory.
      this.#seen.set(structuredClone(text), seen);
    }
    if (seen) seen.count++;
    else this.#overflowed = true;
    return seen;
  }
}
