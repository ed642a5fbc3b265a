import { addsUp, claimsOf, Sums } from './total-checks.mjs';

/** Rows in a row, and whether the first or last of them equals the rest. */
class Stretch {
  add(entry) {
    this.first ??= entry;
    this.last = entry;
    this.sums ??= new Sums(entry.amounts.map(() => 0));
    this.sums.add(entry.amounts);
  }

  /** Every row is tried, so a quick look for a figure that is half of its sum comes first. */
  equalsRest({ amounts }, fewestRows) {
    if (!amounts.some((value, at) => Math.abs(this.sums.values[at] / value - 2) < 0.001)) return false;
    const rest = this.sums.since({ values: amounts.map((value) => value ?? 0), rows: 1 });
    return addsUp({ claims: claimsOf(amounts), looks: 'weak' }, rest, fewestRows);
  }

  totals(fewestRows) {
    return [this.last, this.first].filter((entry) => entry && this.equalsRest(entry, fewestRows));
  }
}

/** Looks for rows that equal those since the last such row, or all the others so far, as Net and Gross do. */
class Search {
  found = [];
  #table = new Stretch();
  #run = new Stretch();

  /** The first that it finds must sum `fewestRows`. */
  constructor(fewestRows) {
    this.fewestRows = fewestRows;
  }

  add(entry) {
    this.#table.add(entry);
    this.#run.add(entry);
    const [total] = this.#table.equalsRest(entry, this.fewestRows) ? [entry] : this.#run.totals(this.fewestRows);
    if (!total) return;
    this.found.push(total);
    this.#table.sums.add(total.amounts.map((value) => -(value ?? 0)));
    this.#run = new Stretch();
    this.fewestRows = 2;
  }
}

/**
 * Notices rows that may be totals though no word says so: "World" above the countries, or a pivot table's heading
 * for each group. Arithmetic alone is too little to drop a row on, so they are only reported.
 */
export class UnlabelledTotals {
  #keyPlace;
  #detailPlaces;
  #onSuspect;
  #reported = new WeakSet();
  #group = new Stretch();
  /** 10, 20, 30 is mostly chance, so the search for a sum of two rows takes over only if it is first to find two. */
  #searches = [new Search(3), new Search(2)];

  constructor([keyPlace, ...detailPlaces], onSuspect) {
    this.#keyPlace = keyPlace;
    this.#detailPlaces = detailPlaces;
    this.#onSuspect = onSuspect;
  }

  add(entry) {
    const key = entry.row[this.#keyPlace];
    if (key && key !== this.#group.first?.row[this.#keyPlace]) this.#closeGroup();
    this.#group.add(entry);
    if (!entry.amounts.some(Boolean)) return;
    for (const search of this.#searches) search.add(entry);
    const ahead = this.#searches.find(({ found }) => found.length > 1);
    if (!ahead) return;
    this.#searches = [ahead];
    this.#report(ahead.found.splice(0));
  }

  finish() {
    this.#closeGroup();
    this.#report(this.#searches[0].found);
  }

  #closeGroup() {
    this.#report(this.#group.totals(2).filter(({ row }) => this.#detailPlaces.some((place) => !row[place])));
    this.#group = new Stretch();
  }

  #report(entries) {
    for (const entry of entries) {
      if (!this.#reported.has(entry)) this.#onSuspect({ ...entry, text: entry.row[this.#keyPlace] ?? '' });
      this.#reported.add(entry);
    }
  }
}
