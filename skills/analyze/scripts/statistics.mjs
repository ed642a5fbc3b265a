const SAMPLE = 2000;

export class Statistics {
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
