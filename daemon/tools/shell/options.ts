// How a program's arguments are read, and what is learnt from them.

/** A folder is read to the bottom: `all` of its files, `some` of them, or what git's `history` has held. */
type Depth = 'all' | 'some' | 'history';

/** The arguments with which ripgrep, or `git diff`, picks the same files as the command. */
export type Shows = { searched: string[] } | { diffed: string[] };

/** What a command does to files. They are named as far as can be told, even where `only` cannot be. */
export type Usage = {
  /** It does nothing else. */
  only?: 'reads' | 'edits' | undefined;
  reads?: string[];
  changes?: string[];
  /** What `cp` and `mv` put where. */
  lands?: { sources: string[]; target: string };
  depth?: Depth | undefined;
  shows?: Shows | undefined;
  /** It follows the links that it meets in a folder. */
  follows?: boolean;
  /** Words that are options with GNU's programs, and files with those of macOS. */
  strays?: string[];
};

export type Program = (args: string[]) => Usage;

/** `isKnown`: it has no option but those listed. */
export type Parsed = {
  isKnown: boolean;
  operands: string[];
  strays: string[];
  has(...names: string[]): boolean;
  values(...names: string[]): string[];
  /** These options as they were given, in order, each value as the next word. */
  words(...names: string[]): string[];
};

/**
 * `listed` holds the options that are harmless: `-abc` for three letters, `--name`, and `-#` for a number such as `-5`.
 * With `=` at the end they take a value, and with `?` they may have one attached.
 */
export function optionReader(listed: string): (args: string[]) => Parsed {
  const takes = new Map<string, string>();
  for (const [, dashes, name = '', value = ''] of listed.matchAll(/(--?)([^\s=?]+)([=?]?)/g)) {
    for (const each of dashes === '-' ? name : [name]) takes.set(dashes + each, value);
  }
  return (args) => {
    const given: [name: string, value: string | undefined][] = [];
    const [operands, strays]: [string[], string[]] = [[], []];
    let isKnown = true;
    for (let at = 0, ended = false; at < args.length; at++) {
      const word = args[at] ?? '';
      const from = at;
      const note = (name: string, attached: string | undefined): void => {
        isKnown &&= takes.has(name) && (attached === undefined || takes.get(name) !== '');
        const next = attached === undefined && takes.get(name) === '=' ? args[++at] : undefined;
        // `git log` picks out some options first, wherever they stand, and so can take a value for one.
        isKnown &&= !/^-\D/.test(next ?? '') || name === '-e';
        given.push([name, attached ?? next]);
      };
      if (ended || !/^-./s.test(word)) {
        operands.push(word);
        continue;
      }
      if (word === '--') ended = true;
      else if (/^-\d+$/.test(word) && takes.has('-#')) continue;
      else if (word.startsWith('--')) note(word.replace(/=.*/s, ''), /=(.*)/s.exec(word)?.[1]);
      else {
        const letters = [...word.slice(1, 100)];
        const last = letters.findIndex((letter) => takes.get(`-${letter}`));
        for (const letter of last === -1 ? letters : letters.slice(0, last)) note(`-${letter}`, undefined);
        if (last !== -1) note(`-${letters[last]}`, word.slice(last + 2) || undefined);
        else isKnown &&= word.length <= 100;
      }
      if (operands.length > 0) strays.push(...args.slice(from, at + 1));
    }
    const named = (names: string[]): typeof given => given.filter(([name]) => names.includes(name));
    return {
      isKnown,
      operands,
      strays,
      has: (...names) => named(names).length > 0,
      values: (...names) => named(names).flatMap(([, value]) => value ?? []),
      words: (...names) => named(names).flatMap(([name, value]) => (value === undefined ? name : [name, value])),
    };
  };
}

/** A program that only reads, while it has none but the `listed` options. Its operands are files, unless `more` differs. */
export function reader(listed: string, more: (parsed: Parsed) => Usage = () => ({})): Program {
  const read = optionReader(listed);
  return (args) => {
    const parsed = read(args);
    const usage: Usage = { only: 'reads', reads: parsed.operands, strays: parsed.strays, ...more(parsed) };
    return parsed.isKnown ? usage : { ...usage, only: undefined };
  };
}

export const onlyIf = (isSo: boolean): Usage => ({ only: isSo ? 'reads' : undefined });

/** A program that reads no file, while its arguments have this form. */
export const shaped =
  (form: RegExp): Program =>
  (args) =>
    onlyIf(form.test(args.join(' ')));

export const orHere = (files: string[]): string[] => (files.length > 0 ? files : ['.']);
