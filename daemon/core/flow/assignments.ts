/** One `name=value` of a message. */
export type Assignment = {
  name: string;
  value: string;
  quoted: boolean;
  /** The text from the value's end to the next assignment. */
  after: string;
};

/** Past this many, as in a pasted file of settings, the rest of the message is prose. */
const MOST_ASSIGNMENTS = 100;
const NAME = String.raw`[\p{ID_Start}_][\p{ID_Continue}-]{0,63}`;
const EQUALS = String.raw`[^\S\n]*[=＝](?![=＝])[^\S\n]*`;
const SEPARATORS = ',;，；、';
const HEAD = new RegExp(String.raw`(?<![^\s${SEPARATORS}:：。"'”’»」』])(${NAME})${EQUALS}`, 'gu');
const NEXT_HEAD = new RegExp(`^${NAME}[=＝]`, 'u');
/** An unquoted value ends at a space, or at a separator that closes it or leads to the next assignment. */
const BARE_END = new RegExp(String.raw`(?<!\\)\s|[${SEPARATORS}](?=\s|$|${NAME}${EQUALS})|$`, 'u');

const CLOSERS: Readonly<Record<string, string>> = {
  '"': '"',
  "'": "'",
  '`': '`',
  '“': '”“',
  '”': '”',
  '„': '“”',
  '‘': '’',
  '’': '’',
  '‚': '‘’',
  '«': '»',
  '»': '«',
  '‹': '›',
  '「': '」',
  '『': '』',
  '＂': '＂',
  '＇': '＇',
};

function quotedValue(text: string): { value: string; length: number } | null {
  const closers = CLOSERS[text[0] ?? ''];
  if (!closers) return null;
  // A quote with a Latin or Cyrillic letter straight after it is an apostrophe.
  const closing = new RegExp(String.raw`(?<!\\)[${closers}](?![\p{sc=Latin}\p{sc=Cyrillic}\d])`, 'u');
  const end = text.slice(1).search(closing);
  if (end < 0) return null;
  return {
    value: text.slice(1, end + 1).replace(new RegExp(String.raw`\\([${closers}])`, 'gu'), '$1'),
    length: end + 2,
  };
}

function valueAt(text: string, spaced: boolean): { value: string; quoted: boolean; length: number } {
  const quoted = quotedValue(text);
  if (quoted) return { ...quoted, quoted: true };
  // In `goal= file=a.csv`, the goal is empty.
  const length = spaced && NEXT_HEAD.test(text) ? 0 : text.search(BARE_END);
  return { value: text.slice(0, length), quoted: false, length };
}

/** Splits a message into its assignments and the text before the first. */
export function parseAssignments(text: string): { before: string; assignments: Assignment[] } {
  const head = new RegExp(HEAD);
  const assignments: Assignment[] = [];
  let match = head.exec(text);
  const before = text.slice(0, match?.index);
  while (match) {
    const { value, quoted, length } = valueAt(text.slice(head.lastIndex), /\s$/.test(match[0]));
    const [name, end] = [match[1] ?? '', head.lastIndex + length];
    head.lastIndex = end;
    match = assignments.length + 1 < MOST_ASSIGNMENTS ? head.exec(text) : null;
    assignments.push({ name, value, quoted, after: text.slice(end, match?.index) });
  }
  return { before, assignments };
}
