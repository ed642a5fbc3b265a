const MEANS = 'average|avg|mean|среднее|mittelwert|moyenne';
const JOINED_MEANS = '平均值?';

/** The words that label a total, by how likely such a row is to be one: Total is also a company, and Sum a product. */
const WORDS = {
  sure:
    'sub[- ]?totals?|(?:grand|overall) totals?|zwischensumme|gesamtsumme|gesamtergebnis|sous-total|total général|' +
    'total general|total geral|subtotale|subtotaal|общий итог|итого|подытог|промежуточный итог|ara toplam|genel toplam',
  likely:
    'totals?|totale|totaal|totalt|totales|totaux|summe|gesamt|insgesamt|всего|итог|всього|разом|razem|ogółem|celkem|' +
    'összesen|yhteensä|toplam|tổng cộng|jumlah|σύνολο|المجموع|الإجمالي|कुल|รวม',
  unlikely: `sum|summa|suma|soma|сумма|all|overall|${MEANS}`,
};
/** These scripts put no space between the word and the group's name. */
const JOINED_WORDS = {
  sure: '[小合总總共] *[计計]|総計|集計|합계|소계|총계',
  likely: '[汇匯][总總]|总和|总额|总数|累计|總和|總額',
  unlikely: `全部|全国|${JOINED_MEANS}`,
};

const ANY_WORD = new RegExp([...Object.values(WORDS), ...Object.values(JOINED_WORDS)].join('|'), 'i');
const PATTERNS = Object.keys(WORDS).map((odds) => ({
  odds,
  pattern: new RegExp(`(?<!\\p{L})(?:${WORDS[odds]})(?!\\p{L})|${JOINED_WORDS[odds]}`, 'iu'),
}));
const MEAN = new RegExp(`${MEANS}|${JOINED_MEANS}`, 'i');
const COMPANY = /\b(?:energies|inc|ltd|llc|plc|corp|gmbh|s\.a)\b/i;
const LONGEST = 80;

/** For `Total for north:` or `北京小计`, how likely the word is to mean a total, and the name that is left. */
export function readLabel(text) {
  if (text.length > LONGEST || !ANY_WORD.test(text)) return undefined;
  const found = PATTERNS.find(({ pattern }) => pattern.test(text));
  if (!found) return undefined;
  const name = text
    .replace(found.pattern, ' ')
    .replace(/^[^\p{L}\p{N}]+(?:(?:for|of|in|по|за|für|de) )?|[^\p{L}\p{N}]+$/giu, '')
    .toLowerCase();
  const [word] = found.pattern.exec(text);
  return { text, odds: found.odds, word, name, isMean: MEAN.test(text), isCompany: COMPANY.test(text) };
}
