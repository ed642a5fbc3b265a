// What a column's name says about its cells. It decides only what the cells themselves leave open.

const anyWord = (words, chinese) => new RegExp(`(?:^| )(?:${words})(?: |$)|${chinese}`, 'u');
const lastWord = (words, chinese) => new RegExp(`(?:(?:^| )(?:${words})|${chinese})$`, 'u');

const MEANINGS = {
  date: anyWord('date|datetime|timestamp|dob|datum|fecha|дата', '日期|日付'),
  time: lastWord(
    'day|month|week|period|time|ts|dt|when|at|on|created|updated|posted|due|start|end|день|месяц|период|время',
    '时间|月份|年月|日',
  ),
  event: lastWord(String.raw`\S{2,}[^e ]ed|born|paid|sent|sold|expires|expiry|deadline`, '生日'),
  year: lastWord('year|yr|fy|jahr|année|año|год', '年份|年度|^年'),
  month: lastWord('month|quarter|week|месяц|квартал', '月份|^月|季度'),
  code: lastWord(
    'id|zip|zipcode|postcode|postal|(?<!of )code|phone|tel|mobile|fax|sku|isbn|ean|upc|barcode|ssn|plz|pin|' +
      String.raw`\S+ (?:no|nr|number)|код|номер|индекс|телефон|инн|артикул`,
    '编号|编码|代码|邮编|电话|手机号?|序号|单号|账号|学号|工号|证号|号码',
  ),
  money: anyWord(
    'costs?|revenues?|sales|salary|income|profit|fee|tax|budget|spend|сумма|выручка',
    '金额|收入|成本|工资|销售额',
  ),
  /** Often money, but it may be in, or for each of, some other unit. */
  amount: anyWord('amount|amt|price|total|balance|цена', '价'),
  count: anyWord(
    'n|qty|quantity|count|units|items|visits|population|age|weight|количество|кол во',
    '数量|人数|件数|重量',
  ),
  percent: anyWord('percent|percentage|pct|процент', '%|百分比|占比'),
  currency: anyWord(
    'currency|ccy|curr?(?: code| cd| id| name| type|$)|währung|devise|moneda|валют[аы]',
    '币种|货币|币别|通貨',
  ),
  unit: lastWord('units?|uom|measure|einheit|ед|изм|измерения', '单位'),
  place: anyWord('country|region|continent|market|iso|iso2|страна|регион', '国家|地区'),
};

/** Names that end in a word of time, and yet hold none: "sales per day", "amount due". */
const SPAN = /(?:^| )(?:per|by|a|last|this|next|prior|previous|в|за) \S+$|每/;
const STATE = / (?:due|start|end)$/;

/** `orderId`, `order_id` and `Order ID` all give `order` and `id`. */
export const wordsOf = (name) =>
  name
    .replace(/(?<=\p{Ll})(?=\p{Lu})/gu, ' ')
    .toLowerCase()
    .match(/[\p{L}\p{N}]+|[%\p{Sc}]/gu) ?? [];

export function meaningsOf(name) {
  const words = wordsOf(name).join(' ');
  const meanings = Object.entries(MEANINGS).map(([meaning, pattern]) => [meaning, pattern.test(words)]);
  const says = Object.fromEntries(meanings);
  // "Sales to date" is no date.
  const date = says.date && !/\b(?:to|by|per) date\b/.test(words);
  const [time, year, month] = [says.time, says.year, says.month].map((said) => said && !SPAN.test(words));
  // The last word is what the column holds: a sales day is a day.
  const endsInTime = (time || year || month) && !STATE.test(words);
  // A column that is named by a year holds that year's amounts.
  const quantity = (says.money || says.amount || says.count || /^\d+$/.test(words)) && !date && !endsInTime;
  return { ...says, date, year, month, quantity, time: date || ((time || says.event) && !quantity) };
}
