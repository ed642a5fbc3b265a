// A glob as a regular expression can backtrack for years, and a cloned project may bring one. Here each piece of the
// glob is applied once, to all the places in the path that the pieces before it could have ended at.

/** Takes the rising offsets at which a piece may start, and gives those at which it may end. */
type Piece = (text: string, starts: number[]) => number[];

const NAMED_CLASSES: Record<string, string> = {
  alnum: 'a-zA-Z0-9',
  alpha: 'a-zA-Z',
  ascii: '\\x00-\\x7f',
  blank: ' \\t',
  cntrl: '\\x00-\\x1f\\x7f',
  digit: '0-9',
  graph: '!-~',
  lower: 'a-z',
  print: ' -~',
  punct: '!-/:-@[-`{-~',
  space: ' \\t-\\r',
  upper: 'A-Z',
  word: '\\w',
  xdigit: 'a-fA-F0-9',
};
const NAMED = String.raw`\[:(${Object.keys(NAMED_CLASSES).join('|')}):\]`;
const MEMBER = new RegExp(String.raw`${NAMED}|\\?(.)`, 'gs');

/** An escape, a run of stars, a bracket, a range in braces, or any other character. */
const TOKEN = new RegExp(String.raw`\\[^/]|\*+|\[!?\]?(?:${NAMED}|\\.|[^\]\\/]){1,200}?\]|\{\w\.\.\w\}|.`, 'gs');

const union = (lists: number[][]): number[] => [...new Set(lists.flat())].sort((a, b) => a - b);

const sequence =
  (pieces: Piece[]): Piece =>
  (text, starts) => {
    let ends = starts;
    for (let index = 0; index < pieces.length && ends.length > 0; index++) ends = pieces[index]?.(text, ends) ?? [];
    return ends;
  };

const either =
  (pieces: Piece[]): Piece =>
  (text, starts) =>
    union(pieces.map((piece) => piece(text, starts)));

const literal =
  (word: string): Piece =>
  (text, starts) =>
    starts.filter((at) => text.startsWith(word, at)).map((at) => at + word.length);

const oneOf =
  (fits: (character: string) => boolean): Piece =>
  (text, starts) =>
    starts.filter((at) => at < text.length && text[at] !== '/' && fits(text.charAt(at))).map((at) => at + 1);

const star: Piece = (text, starts) => {
  const ends: number[] = [];
  for (const start of starts) {
    if (start <= (ends.at(-1) ?? -1)) continue;
    for (let at = start; at <= text.length && (at === start || text[at - 1] !== '/'); at++) ends.push(at);
  }
  return ends;
};

/** Any number of whole names, each with the slash before it. */
const folders: Piece = (text, starts) => {
  const ends: number[] = [];
  const first = starts.find((at) => at === text.length || text[at] === '/') ?? Number.POSITIVE_INFINITY;
  for (let at = first; at <= text.length; at++) if (at === text.length || text[at] === '/') ends.push(at);
  return ends;
};

/** `[slug]`, of plain characters only, also stands for itself. A range that runs backwards matches nothing. */
function characterClass(token: string, flags: string): Piece {
  const inner = token.startsWith('{') ? [token[1], token[4]].sort().join('-') : token.slice(1, -1);
  const members = inner.replace(/^!/, '').replace(MEMBER, (written, name = '', character = '') => {
    return NAMED_CLASSES[name] ?? (written === '-' ? written : character.replace(/[\\\]^-]/, '\\$&'));
  });
  const itself = /^!|[-*+?.^${}(|)[\]\\]/.test(inner) ? [] : [literal(token)];
  try {
    const pattern = new RegExp(`[${inner.startsWith('!') ? '^' : ''}${members}]`, flags);
    return either([oneOf((character) => pattern.test(character)), ...itself]);
  } catch {
    return () => [];
  }
}

function pieceOf(token: string, flags: string): Piece {
  if (token.startsWith('*')) return star;
  if (token === '?') return oneOf(() => true);
  if (token === '[!]') return literal(token);
  return token.length > 2 ? characterClass(token, flags) : literal(token.slice(-1));
}

/** Braces with no comma, or that never close, are plain characters. */
function compile(tokens: string[], flags: string): Piece {
  const groups: Piece[][][] = [[[]]];
  const add = (...pieces: Piece[]): void =>
    void groups
      .at(-1)
      ?.at(-1)
      ?.push(...pieces);
  const close = (closer: string): void => {
    const choices = (groups.pop() ?? []).map(sequence);
    if (closer && choices.length > 1) add(either(choices));
    else add(...choices.flatMap((choice, index) => [literal(index === 0 ? '{' : ','), choice]), literal(closer));
  };
  const isWholeName = (index: number): boolean =>
    tokens[index] === '**' && ['/', undefined, ...(groups.length > 1 ? [',', '}'] : [])].includes(tokens[index + 1]);
  for (let index = 0; index < tokens.length; index++) {
    const token = tokens[index] ?? '';
    if (token === '/' && isWholeName(index + 1)) {
      add(folders);
      index++;
    } else if (token === '**' && groups.length > 1 && isWholeName(index)) add(star, folders);
    else if (token === '{') groups.push([[]]);
    else if (token === ',' && groups.length > 1) groups.at(-1)?.push([]);
    else if (token === '}' && groups.length > 1) close(token);
    else add(pieceOf(token, flags));
  }
  while (groups.length > 1) close('');
  return sequence(groups[0]?.[0] ?? []);
}

/** Tests a relative path, in time that grows with the glob's length times the path's. With `anyCase`, give it in lower case. */
export function globMatcher(glob: string, anyCase: boolean): (path: string) => boolean {
  const matcher = compile(`/${anyCase ? glob.toLowerCase() : glob}`.match(TOKEN) ?? [], anyCase ? 'si' : 's');
  return (path) => matcher(`/${path}`, [0]).includes(path.length + 1);
}
