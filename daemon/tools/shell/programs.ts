// The programs whose use of files is known. An option that is not listed may write, run or follow something.
import { git } from './git.ts';
import { onlyIf, optionReader, orHere, type Parsed, type Program, reader, shaped, type Usage } from './options.ts';

const harmless: Program = () => ({ only: 'reads' });
const noFiles = (listed: string): Program => reader(listed, () => ({ reads: [], strays: [] }));
const wholeTree = ({ operands }: Parsed): Usage => ({ reads: orHere(operands), depth: 'some' });

/** The first operand is a pattern or a script, unless an option gives that. */
function afterScript(parsed: Parsed): string[] {
  const isGiven = parsed.has('-e', '--regexp', '--expression', '-f', '--file', '--files');
  return [...parsed.operands.slice(isGiven ? 0 : 1), ...parsed.values('-f', '--file')];
}

const SEARCH = `-eABCm= --regexp= --after-context= --before-context= --max-count= --line-number --ignore-case --count
  --invert-match --word-regexp --line-regexp --fixed-strings --files-with-matches --files-without-match --only-matching
  --quiet --with-filename --no-filename --no-messages --text --null`;

const gnuGrep = reader(
  `${SEARCH} -#EFGPivwxclLoqsbHhnaIrZ --recursive --extended-regexp --perl-regexp --color? --colour? --context=
  --include= --exclude= --exclude-dir= --binary-files= --line-buffered`,
  (parsed) => {
    const reads = afterScript(parsed);
    if (!parsed.has('-r', '-R', '--recursive', '--dereference-recursive')) return { reads };
    const globs = [
      ...parsed.values('--include'),
      ...parsed.values('--exclude').map((glob) => `!${glob}`),
      ...parsed.values('--exclude-dir').map((glob) => `!${glob}/`),
    ];
    if (globs.length === 0) return { reads: orHere(reads), depth: 'all' };
    return {
      reads: orHere(reads),
      depth: 'some',
      shows: { searched: ['-uu', ...globs.map((glob) => `--glob=${glob}`)] },
    };
  },
);

/** On macOS `--context` takes no word after it, so another word is the pattern. */
const grep: Program = (args) => ({ ...gnuGrep(args), ...(args.includes('--context') && onlyIf(false)) });

const treeOptions = reader('-adfhisF -LIP= --dirsfirst --noreport --prune', wholeTree);

/** Its values are never attached: in `-Po a b`, `-o` writes `b`. */
const tree: Program = (args) => ({
  ...treeOptions(args),
  ...(args.some((word) => /^-[a-zF]*[LIP]./s.test(word)) && onlyIf(false)),
});

const RG_FILTERS = '-g -t -T -d -u --glob --iglob --type --type-not --max-depth --hidden --no-ignore'.split(' ');

const rg = reader(
  `${SEARCH} -FPivwxcloqsSHInNaUu0 -gtTMdr= --glob= --iglob= --type= --type-not= --context= --color= --max-depth= --sort=
  --max-columns= --replace= --files --hidden --no-ignore --smart-case --case-sensitive --multiline --pcre2 --heading
  --no-heading --no-line-number --column --json --vimgrep --count-matches --stats --trim`,
  (parsed) => ({
    reads: orHere(afterScript(parsed)),
    depth: 'some',
    shows: parsed.has('--files') ? undefined : { searched: parsed.words(...RG_FILTERS) },
  }),
);

const FIND_TEST = /^([!()]|-(a|o|and|or|not|print0?|prune|quit|empty|depth|xdev|ls|true|false|readable|executable))$/;
const FIND_TEST_WITH_VALUE =
  /^-(i?(name|path|wholename|regex)|type|(max|min)depth|size|[acm](time|min)|perm|user|printf)$/;

/** What `find` can do beside finding. */
export const FIND_ACTION = /^-(delete|(exec|ok)(dir)?|fprint[0f]?|fls|files0-from)$/;

const find: Program = (args) => {
  const start = args.findIndex((word) => /^(-|[!()]$)/.test(word));
  const reads = orHere(start === -1 ? args : args.slice(0, start));
  let isKnown = true;
  for (let at = start; at !== -1 && at < args.length; at++) {
    const word = args[at] ?? '';
    if (FIND_TEST_WITH_VALUE.test(word)) at++;
    else isKnown &&= FIND_TEST.test(word);
  }
  return { ...onlyIf(isKnown), reads, depth: 'some' };
};

const ADDRESS = String.raw`(\d+|\$|/([^/\\[\n]|\\[^\n]|\[\^?[\w -]+\])*/)`;
const PRINTS_LINES = new RegExp(String.raw`^(${ADDRESS}(,(${ADDRESS}|\+\d+))? ?[pq=](; ?|$))+$`);

const sed = reader('-nEr -e= --quiet --silent --expression=', (parsed) => {
  const files = afterScript(parsed);
  if (parsed.has('-i', '--in-place')) return { reads: files, changes: files };
  const given = parsed.values('-e', '--expression');
  const scripts = given.length > 0 ? given : parsed.operands.slice(0, 1);
  // On macOS an `-e` that follows an operand is a file, and that operand is the script.
  const isPlain = parsed.strays.length === 0 && scripts.every((text) => text.length < 1000 && PRINTS_LINES.test(text));
  return { ...onlyIf(isPlain), reads: files };
});

/** A filter can print the environment, and load files. */
const BEYOND_THE_INPUT = /(?<![.\w])(env|import|include|modulemeta)\b|ENV/;

const jq = reader(
  '-rcjnesSRMCa --raw-output --compact-output --null-input --exit-status --slurp --sort-keys --raw-input --tab',
  ({ operands: [filter = '', ...reads] }) => ({ ...onlyIf(!BEYOND_THE_INPUT.test(filter)), reads }),
);

/** `-v` and `%n` set a variable. */
const printf: Program = ([format = '-']) => onlyIf(!/^-|%/.test(format.replace(/%(%|[-+ 0-9.]{0,9}[sdifxbq])/g, '_')));

/** `-v` evaluates a subscript. */
const test: Program = (args) => {
  const [first = '', second = '', ...rest] = args[0] === '!' ? args.slice(1) : args;
  if (rest.length === 0 && /^-[efdrwxsLh]$/.test(first)) return { only: 'reads', reads: [second] };
  return onlyIf(
    rest.length === 0 ? /^-[nz]$/.test(first) : rest.length === 1 && /^([=!]?=|-(eq|ne|[lg][te]))$/.test(second),
  );
};

const editor = (listed: string): Program =>
  reader(listed, ({ operands }) => ({ only: 'edits', reads: [], changes: operands }));

const placer = (listed: string, moves: boolean): Program =>
  reader(listed, ({ operands }) => {
    const [sources, target] = [operands.slice(0, -1), operands.at(-1)];
    if (target === undefined || sources.length === 0) return { only: undefined };
    const usage = { only: 'edits' as const, reads: sources, lands: { sources, target }, depth: 'all' as const };
    return moves ? { ...usage, changes: sources } : { ...usage, follows: true };
  });

/** These always need permission. Their files are named for the sake of deny and ask rules. */
const operandsOf = optionReader('');
const opens: Program = (args) => ({ reads: operandsOf(args).operands });
const alters: Program = (args) => ({ changes: operandsOf(args).operands });
const awkOptions = optionReader('-Fvf=');

const each = (names: string, program: Program): Record<string, Program> =>
  Object.fromEntries(names.split(' ').map((name) => [name, program]));

export const PROGRAMS: ReadonlyMap<string, Program> = new Map(
  Object.entries<Program>({
    ...each('echo true false :', harmless),
    ...each('pwd whoami', shaped(/^(-[LP])?$/)),
    ...each('node python python3', shaped(/^--version$/)),
    ...each('which type', shaped(/^(-[at] )?\w[\w.+-]*( \w[\w.+-]*)*$/)),
    ...each('basename dirname', noFiles('-a -s=')),
    id: noFiles('-ugGnr'),
    uname: noFiles('-asnrvmpo'),
    hostname: shaped(/^(-s)?$/),
    // Any other operand sets the clock.
    date: reader('-uR -I? --utc', ({ operands }) => ({
      ...onlyIf(operands.every((word) => word[0] === '+')),
      reads: [],
    })),
    // An `e` that is read in the BSD way shows each process's environment.
    ps: shaped(/^([auxw]+|-[Ae]?f?|-p [\d,]+)?$/),
    sleep: shaped(/^[\d.]+[smh]?$/),
    seq: noFiles('-w -s='),
    tr: noFiles('-cdsC'),
    printf,
    test,
    '[': (args) => (args.at(-1) === ']' ? test(args.slice(0, -1)) : {}),

    cat: reader('-AbeEnstTuv --number --show-all'),
    ...each('head tail', reader('-#qv -nc= --lines= --bytes= --quiet')),
    wc: reader('-clmwL --lines --words --bytes --chars'),
    cut: reader('-s -bcdf= --fields= --delimiter= --characters= --complement'),
    sort: reader('-bdfghnMrsuVz -kt= --key= --reverse --unique --numeric-sort --human-numeric-sort'),
    // Its second operand is written.
    uniq: reader('-cdui --count', ({ operands }) => ({
      ...onlyIf(operands.length === 0),
      reads: operands.slice(0, 1),
      changes: operands.slice(1),
    })),
    nl: reader('-bnswv='),
    tac: reader(''),
    od: reader('-bcdxv -AtNj='),
    sha256sum: reader('-b --tag'),
    base64: reader('-d -w= --decode', ({ operands }) => onlyIf(operands.length < 2)),
    cmp: reader('-bls --silent'),
    diff: reader(
      '-uqrsiwbBNyac -U= --unified? --brief --recursive --color? --ignore-all-space --new-file',
      (parsed) => ({
        depth: parsed.has('-r', '--recursive') ? 'all' : 'some',
        follows: true,
      }),
    ),
    stat: reader('-L -c= --format= --printf='),
    file: reader('-bi --brief --mime --mime-type'),
    realpath: reader('-emsq'),
    readlink: reader('-femn'),
    df: reader('-hHkPTi'),
    du: reader('-achkms -d= --max-depth= --summarize --human-readable --apparent-size --exclude=', wholeTree),
    tree,
    ls: reader(
      '-1aAcCdFgGhiklmnopRrsStuUvxX --all --almost-all --human-readable --recursive --color? --group-directories-first',
      (parsed) => (parsed.has('-R', '--recursive') ? wholeTree(parsed) : { reads: orHere(parsed.operands) }),
    ),
    ...each('grep egrep fgrep', grep),
    rg,
    find,
    sed,
    jq,
    git,

    mkdir: editor('-pv --parents'),
    touch: editor('-acm'),
    cp: placer('-rRapfnv --recursive', false),
    mv: placer('-fnv', true),

    ...each('less more bat strings xxd hexdump rev paste comm fold column md5sum sha1sum shasum source .', opens),
    ...each('rm rmdir unlink tee truncate shred', alters),
    awk: (args) => ({ reads: afterScript(awkOptions(args)) }),
  }),
);
