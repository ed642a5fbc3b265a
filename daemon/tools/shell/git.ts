// The forms of git that only look.
import { onlyIf, type Parsed, type Program, reader, shaped, type Usage } from './options.ts';

const SUMMARIES = ['--stat', '--shortstat', '--numstat', '--name-only', '--name-status', '--no-patch', '-s', '--quiet'];
/** These print or search what files hold. */
const PATCHES = ['-p', '-u', '--patch', '-U', '--unified', '--word-diff', '--color-words', '--check', '-S', '-G'];
const DIFF = `-pusbwRz -UMC? -SG= --patch --no-patch --unified? --stat? --shortstat --numstat --name-only --name-status
  --summary --check --quiet --exit-code --color? --no-color --word-diff? --color-words? --diff-filter= --find-renames?
  --no-renames --ignore-all-space --ignore-space-change --ignore-blank-lines --no-ext-diff --no-textconv --no-prefix
  --minimal --patience --histogram --relative?`;
const LOG = `${DIFF} -#iEF -n= --oneline --graph --all --branches? --tags? --remotes? --decorate? --no-decorate --format?
  --pretty? --abbrev-commit --abbrev? --date= --max-count= --skip= --since= --after= --until= --before= --author=
  --committer= --grep= --merges --no-merges --first-parent --reverse --follow --left-right --topo-order --date-order`;

/** An operand may be a revision, a path, or both, as in `HEAD:.env`. Taking a revision for a path does no harm. */
const named = (operands: string[]): string[] => [
  '.',
  ...operands.flatMap((operand) => (operand.includes(':') ? [operand, operand.replace(/^.*:/s, '')] : operand)),
];

const looking = ({ operands }: Parsed, showsContents = false): Usage => ({
  reads: named(operands),
  strays: [],
  depth: showsContents ? 'history' : undefined,
});

/** With no operand, or with `--list`, these make nothing. */
const listing = (parsed: Parsed): Usage => ({
  ...onlyIf(parsed.operands.length === 0 || parsed.has('-l', '--list')),
  reads: ['.'],
});

const SUBCOMMANDS = new Map<string, Program>(
  Object.entries({
    status: reader(
      '-sbz -u? --short --branch --long --porcelain? --untracked-files? --ignored? --show-stash --no-renames',
      looking,
    ),
    log: reader(LOG, (parsed) => looking(parsed, parsed.has(...PATCHES))),
    diff: reader(`${DIFF} --cached --staged --merge-base`, (parsed) =>
      looking(parsed, parsed.has(...PATCHES) || !parsed.has(...SUMMARIES)),
    ),
    // It prints a blob whole, whatever its options.
    show: reader(LOG, (parsed) => looking(parsed, true)),
    blame: reader('-lsewfn -MC? -L= --porcelain --line-porcelain --date=', (parsed) => looking(parsed, true)),
    grep: reader(
      `-niwvlLchHIEFPoqpW -eABCm= --line-number --ignore-case --word-regexp --count --files-with-matches --name-only
      --extended-regexp --fixed-strings --cached --heading --break --color? --no-color`,
      (parsed) => looking({ ...parsed, operands: parsed.operands.slice(parsed.has('-e') ? 0 : 1) }, true),
    ),
    'ls-files': reader(
      '-cdmosuiz --cached --deleted --modified --others --stage --unmerged --ignored --exclude-standard --error-unmatch',
      looking,
    ),
    'rev-parse': reader(
      `-q --verify --quiet --short? --abbrev-ref? --symbolic-full-name --show-toplevel --show-prefix --git-dir
      --git-common-dir --is-inside-work-tree`,
      looking,
    ),
    branch: reader(
      '-arvl --all --remotes --verbose --list --show-current --merged= --no-merged= --contains= --sort= --format= --no-color',
      listing,
    ),
    tag: reader('-l -n? --list --contains= --points-at= --sort=', listing),
    remote: shaped(/^(-v|--verbose)?$/),
    stash: shaped(/^list$/),
    // Your own settings may hold a token.
    config: shaped(/^(--get )?(user\.(name|email)|(core|init|pull|push)\.\w+|(remote|branch)\.[\w./-]+)$/),
    '--version': shaped(/^$/),
  }),
);

export const git: Program = (args) => {
  const [name = '', ...rest] = args[0] === '--no-pager' ? args.slice(1) : args;
  const usage = SUBCOMMANDS.get(name)?.(rest) ?? {};
  return { reads: ['.'], ...usage, ...(name === 'diff' && { shows: { diffed: rest } }) };
};
