import { fill, type Placeholder } from './placeholders.ts';
import { type Quoting, quotingOf } from './quoting.ts';
import { textFor, type Values } from './values.ts';

export type InlineCommand = { command: string; env: Record<string, string> };

/** Puts a piece of unquoted shell code in a quoted place, by leaving the quotes and going back in. */
function outsideQuotes(code: string, quoting: Quoting): string {
  if (quoting === 'single') return `'${code}'`;
  return quoting === 'ansi' ? `'${code}$'` : code;
}

/** Folders and ids are written out, so that a rule such as `Bash(${CLAUDE_SKILL_DIR}/run.sh *)` can match. */
function literal(text: string, quoting: Quoting): string {
  if (quoting === 'verbatim' || /^[\p{L}\p{N}_@%+=:,./-]*$/u.test(text)) return text;
  if (quoting === 'double') return text.replace(/["$`\\]/g, '\\$&');
  return outsideQuotes(`'${text.replaceAll("'", `'\\''`)}'`, quoting);
}

function reference(name: string, value: string, quoting: Quoting): string {
  // Arithmetic evaluates a variable's text, so anything but a number must stop the command instead.
  if (quoting === 'arithmetic') return /^-?\d+$/.test(value) ? `\${${name}}` : '${ANNAL_NUMBER:?is not a whole number}';
  return quoting === 'double' ? `\${${name}}` : outsideQuotes(`"\${${name}}"`, quoting);
}

/** In an assignment, a redirection or a `case`, the shell takes one word, and might run a second as a command. */
const TAKES_ONE_WORD = /(?:[^\s;&|(]|\\.|(?:[<>][&|]?|\bcase\s)\s*)$/s;
/** In a test, words are operators, and `-v 'a[$(…)]'` runs what it holds. */
const IN_A_TEST =
  /(?:\[(?=\s)(?:(?!\s\]).)*|(?:^|[\n;&|(`!{]|\b(?:if|elif|while|until|then|else|do)\s)\s*test\s[^\n;&|]*)$/s;
const LOOK_BACK = 200;

/** The words for an unquoted placeholder that stands for several. */
function wordsFor({ meaning, at }: Placeholder, text: string, values: Values): string | string[] | undefined {
  if (meaning.kind === 'named') return values.named.get(meaning.name);
  if (meaning.kind !== 'arguments' || !values.split) return undefined;
  const before = text.slice(Math.max(at - LOOK_BACK, 0), at).replaceAll('\\\n', '');
  return TAKES_ONE_WORD.test(before) || IN_A_TEST.test(before) ? undefined : values.split;
}

/** The command with each argument replaced by a reference to an environment variable that holds it. */
export function bindCommand(text: string, placeholders: readonly Placeholder[], values: Values): InlineCommand {
  const places = placeholders.length > 0 ? quotingOf(text) : [];
  const env: Record<string, string> = {};
  let bound = 0;
  const command = fill(text, placeholders, (placeholder) => {
    const { written, at, meaning } = placeholder;
    const { kind } = meaning;
    const quoting = places[at] ?? 'bare';
    const value = textFor(placeholder, values);
    if (value === undefined) return written;
    // Where the shell honours the backslash, it must see it.
    if (kind === 'escape') return quoting === 'bare' || quoting === 'double' ? written : value;
    if (kind === 'variable') return literal(value, quoting);
    if (quoting === 'verbatim') return written;
    // `git diff $ARGUMENTS` with none must not pass an empty word.
    if (kind === 'arguments' && value === '' && quoting === 'bare') return '';
    const list = quoting === 'bare' && wordsFor(placeholder, text, values);
    const words = (Array.isArray(list) ? list : [value]).map((word) => {
      const name = `ANNAL_ARG_${bound++}`;
      env[name] = word;
      return reference(name, word, quoting);
    });
    return words.join(' ');
  });
  return { command, env };
}
