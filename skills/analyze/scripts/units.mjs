const CODES = new Set(Intl.supportedValuesOf('currency'));
const SIGN = /^[A-Z]{0,3}\p{Sc}$/u;
const ENDS_IN_CURRENCY = /\b(?:dollar|euro|pound|sterling|franc|peso|rupee|ro?uble|yen|yuan|renminbi|kron[ae])s?$/i;

const words = (text) => text.split(/\s+/);

/** `$` and `¥` are each the sign of several currencies, and so stay as they are. */
const CURRENCY_NAMES = new Map(
  Object.entries({
    EUR: '€ euro euros евро 欧元',
    GBP: '£ 英镑',
    USD: 'us$ 美元',
    INR: '₹',
    RUB: '₽ р руб рублей',
    CNY: '元 rmb yuan 人民币',
    JPY: '円 yen 日元',
    HKD: 'hk$ 港币 港元',
    KRW: '₩ 원',
    UAH: '₴ грн',
    PLN: 'zł',
    CZK: 'kč',
    $: 'dollar dollars долл',
    '¥': '￥',
    kr: 'kr',
    Rs: 'rs',
  }).flatMap(([currency, names]) => words(names).map((name) => [name, currency])),
);

const MEASURES = new Set(
  words(`% ‰ mg g kg t oz lb lbs mm cm m km in ft mi m2 m² m3 m³ ml l gal ms s sec min h hr hrs hours days kb mb gb tb
    w kw wh kwh mwh °c °f pcs ea box k mn bn cr dr lakh crore г кг т м км л шт тыс млн млрд
    克 千克 公斤 斤 吨 米 公里 升 个 件 箱 万 亿 万元 亿元`),
);

function currencyOf(text) {
  const code = text.toUpperCase();
  return CURRENCY_NAMES.get(text.toLowerCase()) ?? (CODES.has(code) || SIGN.test(code) ? code : undefined);
}

export const isCurrency = (text) => currencyOf(text) !== undefined;

let fullNames;

/** Also takes "US Dollar", "Swiss francs" or "Доллар США", which never stand in a cell beside a number. */
export function namesCurrency(text) {
  fullNames ??= new Set(
    ['en', 'zh', 'ru', 'de', 'fr'].flatMap((language) => {
      const names = new Intl.DisplayNames(language, { type: 'currency' });
      return [...CODES].map((code) => names.of(code).toLowerCase());
    }),
  );
  return isCurrency(text) || fullNames.has(text.toLowerCase()) || ENDS_IN_CURRENCY.test(text);
}

/** A unit's one spelling, or undefined for any other word. The case of one letter counts: m is not M. */
export function unitNamed(text) {
  const name = text.replace(/\.$/, '');
  if (!MEASURES.has(name.toLowerCase())) return currencyOf(name);
  return name.length > 1 ? name.toLowerCase() : name;
}

const WORD = String.raw`[\p{L}\p{Sc}%‰°][\p{L}\p{Sc}²³]*\.?`;
const AMOUNT = new RegExp(
  String.raw`^([-+(]?)\s*(?:(${WORD})(?<!\p{Sc}\.)\s*)?([-+(]?)([.,]?\d(?:[\d.,\s'’]*[\d.,])?(?:[eE][-+]?\d+)?)([-)]?)\s*(${WORD})?([-)]?)$`,
  'u',
);
const SIGNS = { '': 1, '+': 1, '-': -1, '()': -1 };

/** Takes `($1,200.50)` or `3 kg` apart. The unit is '' if there is none, and anything else gives undefined. */
export function splitAmount(cell) {
  const [, open, before, sign, digits, close, after, last] = AMOUNT.exec(cell.replace(/[−–]/, '-')) ?? [];
  if (digits === undefined) return undefined;
  const factor = SIGNS[open + sign + close + last];
  const units = [before, after].filter(Boolean).map(unitNamed);
  if (!factor || units.includes(undefined)) return undefined;
  // Only money and percentages stand before their number: "M 5" is a name.
  if (before && units[0] !== '%' && !isCurrency(units[0])) return undefined;
  return { factor, digits, unit: units.join(' ') };
}

export const unitOf = (cell) => (/^-?[\d.,]+$/.test(cell) ? '' : (splitAmount(cell)?.unit ?? ''));

/** A table often shows its currency on the first row alone, but 0.5 beside 50%, or 900 beside 2k, is another unit. */
export function areMixed(units) {
  const named = units.filter(Boolean);
  return named.length > 1 || (named.length === 1 && units.length > 1 && !isCurrency(named[0]));
}

const UNITS = 20;

/** Sums that are kept apart by unit. */
export class UnitSums {
  #sums = new Map();

  add(value, unit) {
    const key = this.#sums.has(unit) || this.#sums.size < UNITS ? unit : undefined;
    const entry = this.#sums.get(key) ?? { unit: key, sum: 0, count: 0, isZero: true };
    if (entry.count++ === 0) this.#sums.set(key, entry);
    entry.sum += value;
    entry.isZero &&= value === 0;
  }

  /** A bare zero is the same in every unit, and so mixes with none. */
  get units() {
    return [...this.#sums.values()].filter(({ unit, isZero }) => unit !== '' || !isZero).map(({ unit }) => unit ?? '…');
  }

  /** Past the first units, the rest have no sum. */
  get parts() {
    return [...this.#sums.values()].map(({ unit, sum, count }) =>
      unit === undefined ? { count } : { unit, sum, count },
    );
  }
}
