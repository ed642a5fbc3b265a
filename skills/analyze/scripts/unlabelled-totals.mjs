import { addsUp, claimsOf, Sums } from './total-checks.mjs';

/** Rows in a row, and whether the first or last of them equals the rest. */
class Stretch {
  constructor(first) {
    this.first = first;
    this.sums = new Sums(first.amounts.map(() => 0));
  }

  add(entry) {
    this.last = entry;
    this.sums.add(entry.amounts);
  }

  totals(fewestRows, mayBeTotal = () => true) {
    if (this.sums.rows <= fewestRows) return [];
    return [this.first, this.last].filter(mayBeTotal).filter(({ amounts }) => {
      const rest = this.sums.since({ values: amounts.map((value) => value ?? 0), rows: 1 });
      return addsUp({ claims: claimsOf(amounts), looks: 'weak' }, rest, fewestRows);
    });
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
  #table;
  #group;

  constructor([keyPlace, ...detailPlaces], onSuspect) {
    this.#keyPlace = keyPlace;
    this.#detailPlaces = detailPlaces;
    this.#onSuspect = onSuspect;
  }

  add(entry) {
    this.#table ??= new Stretch(entry);
    this.#table.add(entry);
    const key = entry.row[this.#keyPlace];
    if (!this.#group || (key && key !== this.#group.first.row[this.#keyPlace])) {
      this.#report(this.#groupTotals());
      this.#group = new Stretch(entry);
    }
    this.#group.add(entry);
  }

  finish() {
    this.#report(new Set([...this.#groupTotals(), ...(this.#table?.totals(3) ?? [])]));
  }

  #groupTotals() {
    return this.#group?.totals(2, ({ row }) => this.#detailPlaces.some((place) => !row[place])) ?? [];
  }

  #report(entries) {
    for (const entry of entries) this.#onSuspect({ ...entry, text: entry.row[this.#keyPlace] ?? '' });
  }
}
