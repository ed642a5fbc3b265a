import { type Argument, programOf } from './words.ts';

/** What a command hands on to be run: other commands, and shell text. `readsScript`: it runs its standard input. */
type Wrapped = { commands?: Iterable<Argument[]>; scripts?: Iterable<string>; readsScript?: boolean };

const SHELLS = new Set(['sh', 'bash', 'dash', 'zsh', 'ksh', 'ash']);
const PREFIXES = new Set([
  ...['sudo', 'doas', 'env', 'command', 'builtin', 'exec', 'xargs', 'busybox'],
  ...['nohup', 'setsid', 'nice', 'ionice', 'stdbuf', 'time', 'caffeinate', 'strace'],
]);
/** These take one operand, such as a duration, before the command. */
const PREFIXES_WITH_OPERAND = new Set(['timeout', 'flock', 'chroot', 'taskset', 'chrt']);
/** The option whose value is shell text. */
const SCRIPT_OPTIONS = new Map([
  ['env', /^(-[a-z]*S|--split-string=?)/],
  ['su', /^(-[a-z]*c|--command=?)/],
  ['flock', /^(-c|--command=?)/],
]);

const isOption = (argument: Argument | undefined): boolean => /^[-+]/.test(argument?.value ?? '');
const valuesOf = (args: Argument[]): string[] => args.map(({ value }) => value);

const HARMLESS_VARIABLE =
  /^(NODE_ENV|LANG|LC_[A-Z]+|NO_COLOR|FORCE_COLOR|CI|TZ|RUST_BACKTRACE|PYTHONUNBUFFERED)=[\w.@-]*$/;
/** The wrappers that only run the command that follows, each with the words that may come between. */
const HARMLESS_WRAPPER = new RegExp(
  `^(${[
    String.raw`timeout( (-k [\d.]+[smh]?|-s \w+|--foreground|--preserve-status))* [\d.]+[smhd]?`,
    String.raw`nice( -n \d+)?`,
    String.raw`stdbuf( -[ioe]\w+)+`,
    'time( -p)?|nohup|command|xargs',
  ].join('|')}) (?!-)`,
);

/** A command without its harmless wrappers. `isHarmless` is false if it sets a variable that could change what it runs. */
export function peel(
  assignments: string[],
  all: Argument[],
): { words: Argument[]; wrappers: string[]; isHarmless: boolean } {
  const wrappers: string[] = [];
  let words = all;
  while (wrappers.length < 8) {
    const start = words.slice(0, 10).map(({ word }) => word?.text ?? '-');
    const taken = HARMLESS_WRAPPER.exec(start.join(' '))?.[1]?.split(' ');
    if (!taken?.[0]) break;
    wrappers.push(taken[0]);
    words = words.slice(taken.length);
  }
  return { words, wrappers, isHarmless: assignments.every((text) => HARMLESS_VARIABLE.test(text)) };
}

export function unwrap(name: Argument, args: Argument[]): Wrapped {
  const program = programOf(name).toLowerCase();
  if (SHELLS.has(program)) return unwrapShell(args);
  if (program === 'eval') return { scripts: [valuesOf(args).join(' ')] };
  if (program === 'trap') return { scripts: valuesOf(args.filter((arg) => !isOption(arg)).slice(0, 1)) };
  if (program === 'watch') return { scripts: asScripts(commandsAfterOptions(args, 0)) };
  if (program === 'find') return { commands: findActions(args) };
  if (program === 'git') return { commands: withoutGitOptions(name, args) };
  if (program === 'command' && /^-[vV]$/.test(args[0]?.value ?? '')) return {};
  const scripts = optionValues(args, SCRIPT_OPTIONS.get(program));
  if (PREFIXES_WITH_OPERAND.has(program)) return { scripts, commands: commandsAfterOptions(args, 1) };
  return { scripts, commands: PREFIXES.has(program) ? commandsAfterOptions(args, 0) : [] };
}

function* asScripts(commands: Iterable<Argument[]>): Generator<string> {
  for (const words of commands) yield valuesOf(words).join(' ');
}

/** Each program has its own options, so a word after one is taken both as its value and as the command. */
function* commandsAfterOptions(args: Argument[], operands: number): Generator<Argument[]> {
  let operandsLeft = operands;
  for (const [index, argument] of args.entries()) {
    if (isOption(argument) || /^\w+=/.test(argument.value)) continue;
    yield args.slice(index);
    if (!isOption(args[index - 1]) && operandsLeft-- === 0) break;
  }
}

function optionValues(args: Argument[], option: RegExp | undefined): string[] {
  return args.flatMap(({ value }, index) =>
    option?.test(value) ? ((value.replace(option, '') || args[index + 1]?.value) ?? []) : [],
  );
}

function unwrapShell(args: Argument[]): Wrapped {
  const takesValue = (argument: Argument | undefined): boolean => /^[-+][a-z]*[oO]$/.test(argument?.value ?? '');
  const start = args.findIndex((argument, index) => !isOption(argument) && !takesValue(args[index - 1]));
  const options = valuesOf(start === -1 ? args : args.slice(0, start));
  const has = (option: RegExp): boolean => options.some((value) => option.test(value));
  const operand = args[start]?.value;
  if (has(/^-[a-zA-Z]*c/)) return operand === undefined ? { readsScript: true } : { scripts: [operand] };
  if (has(/^--(version|help)$/)) return {};
  return { readsScript: operand === undefined || operand === '/dev/stdin' || has(/^-[a-zA-Z]*s/) };
}

function* findActions(args: Argument[]): Generator<Argument[]> {
  for (const [index, { value }] of args.entries()) {
    if (!/^-(exec|ok)(dir)?$/.test(value)) continue;
    const rest = args.slice(index + 1);
    const end = rest.findIndex((argument) => argument.value === ';' || argument.value === '+');
    yield end === -1 ? rest : rest.slice(0, end);
  }
}

/** `git push` for `git -C app push`. */
function withoutGitOptions(git: Argument, args: Argument[]): Argument[][] {
  const takesValue = (argument: Argument | undefined): boolean =>
    /^(-[cC]|--git-dir|--work-tree|--namespace)$/.test(argument?.value ?? '');
  const start = args.findIndex((argument, index) => !isOption(argument) && !takesValue(args[index - 1]));
  return start > 0 ? [[git, ...args.slice(start)]] : [];
}
