import { READINGS } from './readings.mjs';
import { addsUp, asCandidate, holds, Sums } from './total-checks.mjs';
import { UnlabelledTotals } from './unlabelled-totals.mjs';

// Bounds, so that neither memory nor the time for a row grows with the file.
const RECENT_ROWS = 2000;
const MARKS = 100;
const WAITING = 20;
const LABELS = 1000;
const EXAMPLES = 5;
const SEARCHES = 500;
const FAILURES = 3;

/**
 * Passes on the rows of data, and leaves out those that sum others. A candidate is checked against the rows above it,
 * then waits to be checked against those below, and so may be passed on late.
 */
export class TotalFilter {
  #readers;
  #places;
  #onRow;
  #number = 0;
  #searches = 0;
  #unlabelled;
  #recent = [];
  #lastData = 0;
  /** The sums of the data, of that and the candidates that match no sum, and of both and the doubtful ones. */
  #running;
  /** The running sums at the start, and at earlier candidates: where a group may have begun. */
  #marks;
  #waiting = [];
  /** Candidates that add up, but may be data: the rest of the table decides. */
  #doubtful = [];
  /** How many have added up: those that can only be totals, and those with a label such as "Total Q1". */
  #addedUp = { sure: 0, named: 0 };
  /** For each label, how much more often it has added up than not. */
  #scores = new Map();
  #found;

  constructor({ names, amounts = [] }, onRow) {
    this.#readers = amounts.map(({ at, reading }) => ({ at, read: READINGS[reading].read }));
    const amountPlaces = amounts.map(({ at }) => at);
    this.#places = { amountPlaces, otherPlaces: [...names.keys()].filter((at) => !amountPlaces.includes(at)) };
    this.#onRow = onRow;
    this.#unlabelled = new UnlabelledTotals(this.#places.otherPlaces, (entry) => this.#note('suspect', entry));
    this.#running = [this.#noSums(), this.#noSums(), this.#noSums()];
    const verdicts = ['checked', 'unchecked', 'kept', 'suspect'];
    this.#found = Object.fromEntries(verdicts.map((key) => [key, { count: 0, rows: [], sums: this.#noSums() }]));
    this.#marks = [this.#mark()];
  }

  add(row) {
    const amounts = this.#readers.map(({ at, read }) => read(row[at] ?? ''));
    const entry = { row, amounts, number: ++this.#number };
    const candidate = asCandidate(entry, this.#recent.at(-1)?.row, this.#places);
    if (candidate && !this.#isKnownName(candidate)) return this.#check(candidate);
    if (candidate && candidate.odds !== 'unlikely') this.#found.kept.count++;
    for (const sums of this.#running) sums.add(amounts);
    if (amounts.some(Boolean)) this.#lastData = entry.number;
    this.#unlabelled.add(entry);
    if (this.#recent.push(entry) >= 2 * RECENT_ROWS) this.#recent.splice(0, RECENT_ROWS);
    this.#onRow(row, entry.number);
  }

  /** The rows that were left out (`checked`, `unchecked`) or may be totals (`kept`, `suspect`). */
  finish() {
    this.#checkWaiting();
    for (const candidate of this.#waiting) this.#settle(candidate);
    const last = this.#doubtful.find(({ number }) => number > this.#lastData);
    for (const candidate of this.#doubtful) this.#decide(candidate, last);
    this.#unlabelled.finish();
    for (const { rows } of Object.values(this.#found)) rows.sort((a, b) => a.number - b.number);
    return this.#found;
  }

  #noSums() {
    return new Sums(this.#readers.map(() => 0));
  }

  #mark() {
    return { number: this.#number, sums: this.#running.map((sums) => sums.copy()) };
  }

  /** A label that keeps failing is a name, and checking it on every row would find a coincidence. */
  #isKnownName({ key, looks, isBare, text }) {
    if (looks === 'certain' || (isBare && text)) return false;
    if (this.#scores.has(key)) return this.#scores.get(key) <= -FAILURES;
    return looks === 'weak' && this.#scores.size >= LABELS && this.#addedUp.sure + this.#addedUp.named < LABELS / 2;
  }

  #check(candidate) {
    this.#checkWaiting();
    const start = this.#marks.findLastIndex((mark) => this.#addsUpSince(candidate, mark));
    if (start >= 0) {
      this.#accept(candidate, this.#marks[start]);
      if (candidate.mayBeData) this.#running[2].add(candidate.amounts);
      // The groups inside this one are closed.
      this.#marks.length = start + 1;
    } else if (this.#addsUpByName(candidate)) {
      this.#accept({ ...candidate, mayBeData: false }, this.#mark());
    } else {
      for (const sums of this.#running.slice(1)) sums.add(candidate.amounts);
      if (candidate.amounts.some(Boolean)) this.#lastData = candidate.number;
      const ended = this.#waiting.findIndex(({ key }) => key === candidate.key);
      if (ended >= 0) this.#settle(...this.#waiting.splice(ended, 1));
      // The first to wait stays, since it may head the whole table.
      if (this.#waiting.push({ ...candidate, mark: this.#mark() }) > WAITING)
        this.#settle(...this.#waiting.splice(1, 1));
    }
    if (this.#marks.push(this.#mark()) > MARKS) this.#marks.splice(2, 1);
  }

  /** One row proves nothing, unless the table is known to have totals, or the last like this one added up. */
  #addsUp(candidate, sums) {
    return addsUp(candidate, sums, this.#addedUp.sure > 0 || this.#doubtful.at(-1)?.word === candidate.word ? 1 : 2);
  }

  #addsUpSince(candidate, mark) {
    return this.#running.some((sums, at) => this.#addsUp(candidate, sums.since(mark.sums[at])));
  }

  /** "north total" may sum rows that are not next to it. */
  #addsUpByName(candidate) {
    const { row, name, place } = candidate;
    const group = name || row[this.#places.otherPlaces.find((at) => at !== place && row[at])]?.toLowerCase();
    if (!group || ++this.#searches > SEARCHES) return false;
    const sums = this.#noSums();
    for (const earlier of this.#recent) if (holds(earlier.row, group)) sums.add(earlier.amounts);
    // The group may be older than the recent rows, but a bare row that names it can be nothing else.
    if (sums.rows > 0 && candidate.isBare && candidate.odds === 'likely') candidate.looks = 'certain';
    return this.#addsUp(candidate, sums);
  }

  /** A total may stand above its rows. */
  #checkWaiting() {
    this.#waiting = this.#waiting.filter((candidate) => {
      const isTotal = this.#addsUpSince(candidate, candidate.mark);
      if (isTotal) this.#accept(candidate, candidate.mark);
      return !isTotal;
    });
  }

  /** Takes a candidate that equals the rows since `mark`. If it counts the doubtful ones among them, they are data. */
  #accept(candidate, mark) {
    if (this.#addsUp(candidate, this.#running[2].since(mark.sums[2]))) {
      while (this.#doubtful.at(-1)?.number > mark.number) this.#keep('suspect', this.#doubtful.pop());
    }
    this.#score(candidate, 1);
    if (!candidate.mayBeData) {
      this.#addedUp.sure++;
      return this.#note('checked', candidate);
    }
    if (candidate.odds === 'likely') this.#addedUp.named++;
    if (this.#doubtful.push(candidate) > RECENT_ROWS) this.#decide(this.#doubtful.shift());
  }

  /** A doubtful row is a total if it ends the table or is labelled like the `last`, or if other totals bear it out. */
  #decide(candidate, last) {
    const { sure, named } = this.#addedUp;
    const isInSeries = candidate.odds === 'likely' && named > Math.max(1, this.#found.kept.count);
    if (candidate.number > this.#lastData || candidate.word === last?.word || sure > 0 || isInSeries) {
      this.#note('checked', candidate);
    } else this.#keep('suspect', candidate);
  }

  /** A candidate that does not add up is data, unless it can only be a total: one that is out of date, say. */
  #settle(candidate) {
    const { row, number, odds, name, text, claims, looks } = candidate;
    this.#score(candidate, -1);
    const isLarge = ({ at, value }) => Math.abs(value) >= 0.8 * Math.abs(this.#running[0].values[at]);
    const closesTable = number === this.#number && odds === 'likely' && name === '';
    if (looks === 'certain' || (closesTable && (claims.length === 0 || claims.some(isLarge)))) {
      return this.#note('unchecked', candidate);
    }
    if (odds !== 'unlikely' || (text && !name)) this.#keep('kept', candidate);
    else this.#onRow(row, number);
  }

  #keep(verdict, candidate) {
    this.#note(verdict, candidate);
    this.#onRow(candidate.row, candidate.number);
  }

  #note(verdict, { text, number, amounts }) {
    const found = this.#found[verdict];
    found.count++;
    found.sums.add(amounts);
    if (found.rows.length < EXAMPLES) found.rows.push({ label: text.slice(0, 80), number });
  }

  #score({ key }, change) {
    if (this.#scores.has(key) || this.#scores.size < LABELS)
      this.#scores.set(key, (this.#scores.get(key) ?? 0) + change);
  }
}
