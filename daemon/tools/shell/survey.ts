import { constants } from 'node:fs';
import { isAbsolute, resolve } from 'node:path';
import { type Command, forEachChild, parse, type Redirect, type SyntaxNode } from 'unbash';
import type { Access } from '../../../shared/events/tool.ts';
import { MB } from '../../../shared/limits.ts';
import type { Environment } from '../../../shared/protocol/frames.ts';
import type { Work } from '../../files/pace.ts';
import { isAllowed, LONGEST_PATH, realPath } from '../../files/real-path.ts';
import { joined } from './disk.ts';
import { evaluationIn } from './evaluations.ts';
import { expand } from './expansion.ts';
import { type Argument, expandWord, pathVariables, programOf, readArgument, UNKNOWN } from './words.ts';
import { unwrap } from './wrappers.ts';

const NO_FILE = /^\/dev\/(null|stdout|stderr|fd\/[12])$/;
/** Bash opens a connection for these, whichever way the arrow points. */
const NETWORK = /^\/dev\/(tcp|udp)\//;

/** The file that a redirection writes, expanded as far as it can be; null if it writes none. */
function writtenFile({ operator, target }: Redirect, variables: Environment): string | null {
  if (target === undefined) return null;
  const file = expandWord(target, variables);
  if (operator === '<' || operator === '<&') return NETWORK.test(file) ? file : null;
  const isDescriptor = operator === '>&' && /^(\d+-?|-)$/.test(file);
  const isPipe = target.parts?.length === 1 && target.parts[0]?.type === 'ProcessSubstitution';
  return isDescriptor || isPipe || NO_FILE.test(file) ? null : file;
}

/** The text of a command's here-documents and here-strings. */
function inlineInput(command: Command): string[] {
  return command.redirects.flatMap((redirect) => {
    if (redirect.type === 'HereDoc') return redirect.body.text;
    return redirect.type === 'HereString' ? (redirect.target?.value ?? []) : [];
  });
}

/** Wrappers nest and fork, so following them is bounded. A line that goes past this is not understood. */
const MAX_UNWRAPPED = 200;
/** The parser cannot be interrupted, so its input is bounded. */
const MOST_SUBSTITUTIONS = 20_000;
const MOST_SEPARATORS = 150_000;
/** Nesting repeats text, and all that is found is recorded and judged. */
const FOUND_LENGTH = 4 * MB;
const TOO_COMPLEX = 'The command is too long or too complex to check. Save it as a script, and run that.';

export const MOVES = ['cd', 'pushd', 'popd'];
/** After one of these, or in such syntax, a command's name and words may not mean what they seem to. */
const CHANGES_THE_SHELL =
  /^(\.|source|eval|exec|trap|export|declare|typeset|local|readonly|unset|read|readarray|mapfile|getopts|let|set|shopt|alias|hash|enable)$/;
const NOT_PLAIN = /^(For|ArithmeticFor|Select|While|Case|Function|Coproc)$/;

/** A place where the line runs a command. `spellings` has it and all that it wraps, as far as can be told. */
export type Step = {
  written: string;
  assignments: string[];
  words: Argument[];
  spellings: Argument[][];
  /** It has a here-document or a here-string. */
  isFed: boolean;
  /** It stands at the top of the line, where nothing runs beside it. */
  isStraight: boolean;
};

type Findings = {
  access: Extract<Access, { kind: 'shell' }>;
  steps: Step[];
  /** What redirections read. */
  inputs: Argument[];
  /** Nothing in the line's syntax makes a command do more than its own words say. */
  isPlain: boolean;
  /** Where a `cd` that opens the line is sure to lead. */
  leading: string | null;
};

type Survey = Pick<Findings, 'steps' | 'inputs' | 'isPlain'> & {
  variables: Environment;
  commands: Set<string>;
  unwrapped: Set<string>;
  files: Set<string>;
  /** Where each `cd` goes. */
  moves: string[];
  unwrapsLeft: number;
  lengthLeft: number;
  understood: boolean;
  /** It redirects to a name such as `/dev/stdout`. */
  reopens: boolean;
};

/** The text that nodes' positions refer to, and the step that hands it to a shell, if it is not the line itself. */
type Scope = { source: string; owner: Step | null; isStraight: boolean };

export function* surveyLine(line: string, cwd: string, env: Environment): Work<Findings> {
  const exceeds = (most: number, pattern: RegExp): boolean => line.split(pattern, most + 2).length > most + 1;
  if (line.length > MB || exceeds(MOST_SUBSTITUTIONS, /\$[({]|[<>]\(|`[^`]*`/) || exceeds(MOST_SEPARATORS, /[;&|\n]/))
    throw new Error(TOO_COMPLEX);
  const survey: Survey = {
    variables: pathVariables(line, env),
    commands: new Set(),
    unwrapped: new Set(),
    files: new Set(),
    steps: [],
    inputs: [],
    isPlain: true,
    reopens: false,
    moves: [],
    unwrapsLeft: MAX_UNWRAPPED,
    lengthLeft: FOUND_LENGTH,
    understood: !line.includes(UNKNOWN),
  };
  yield* visit(line, null, survey);
  const { steps, inputs } = survey;
  const leading = /^\s*cd /.test(line) ? leadingFolder(steps[0], line, cwd, env) : null;
  const isSettled = leading !== null && survey.moves.length === 1;
  const moved = survey.moves.length > 0 && !isSettled ? resolve(cwd, ...survey.moves) : null;
  const writes = [];
  for (const file of survey.files) {
    for (const write of locate(file, isSettled ? leading : cwd, moved))
      writes.push({ ...write, given: counted(write.given, survey) });
    yield;
  }
  const access = {
    kind: 'shell' as const,
    line,
    commands: [...survey.commands],
    unwrapped: [...survey.unwrapped].filter((spelling) => !survey.commands.has(spelling)),
    writes,
    understood: survey.understood,
  };
  // A file that is open for reading can be opened again for writing, under the name of its descriptor.
  const isPlain = survey.isPlain && !(inputs.length > 0 && survey.reopens);
  return { access, steps, inputs, isPlain, leading };
}

/** Where `cd` goes with these arguments; null if that is not sure. */
export function folderAfter(args: Argument[], from: string, variables: Environment, env: Environment): string | null {
  const { words = [], isSure = false } = args.length === 1 && args[0] ? expand(args[0], variables) : {};
  const [target] = words;
  if (!isSure || !target || words.length > 1 || target.glob || /^(-|$)/.test(target.text)) return null;
  if (from.length + target.text.length > LONGEST_PATH) return null;
  if (from.includes(UNKNOWN) || (env.CDPATH && !/^\.{0,2}\//.test(target.text))) return null;
  // Bash drops `link/..` unless that fails, so it is sure only where both ways agree.
  const folder = resolve(from, target.text);
  return realPath(folder) === realPath(joined(from, target.text)) ? folder : null;
}

function leadingFolder(step: Step | undefined, line: string, cwd: string, env: Environment): string | null {
  const isAlone = step?.isStraight && /^[ \t]*(&&|;|\n|$)/.test(line.trimStart().slice(step.written.length));
  const [, target] = step?.words ?? [];
  const folder = isAlone && target && folderAfter(step.words.slice(1), cwd, pathVariables(line, env), env);
  if (!folder) return null;
  return [folder, joined(cwd, target.expanded)].every((path) => isAllowed(`${path}/`, constants.X_OK)) ? folder : null;
}

function counted(found: string, survey: Survey): string {
  survey.lengthLeft -= found.length;
  if (survey.lengthLeft < 0) throw new Error(TOO_COMPLEX);
  return found;
}

function* visit(source: string, owner: Step | null, survey: Survey): Work<void> {
  yield;
  const script = parse(source);
  const list = owner ? survey.unwrapped : survey.commands;
  const waiting: [SyntaxNode, Scope][] = [[script, { source, owner, isStraight: owner === null }]];
  for (let next = waiting.pop(); next; next = waiting.pop()) {
    yield;
    const [node, outer] = next;
    const scope = node.type === 'Script' && node.source !== undefined ? { ...outer, source: node.source } : outer;
    if (isUnparsed(node)) survey.understood = false;
    if (node.type === 'Command') yield* noteCommand(node, scope, survey);
    if (!owner && !isPlain(node)) survey.isPlain = false;
    if (node.type === 'Redirect') noteInput(node, survey);
    const file = node.type === 'Redirect' ? writtenFile(node, survey.variables) : null;
    if (file !== null) survey.files.add(file);
    const evaluation = evaluationIn(node, scope.source);
    if (evaluation !== null) list.add(counted(evaluation, survey));
    const children: SyntaxNode[] = [];
    forEachChild(node, (child) => void children.push(child));
    const keepsStraight = node.type === 'Statement' ? !node.background : /^(Script|AndOr)$/.test(node.type);
    const inner = scope.isStraight && !keepsStraight ? { ...scope, isStraight: false } : scope;
    for (const child of children.reverse()) waiting.push([child, inner]);
  }
}

/** An expansion in a here-document may print a key. */
function isPlain(node: SyntaxNode): boolean {
  if (node.type === 'Statement') return !node.background;
  if (node.type === 'HereDoc') return node.delimiter?.quoted === true || !/[$`]/.test(node.body.text);
  if (node.type === 'HereString') return /^('[^']*'|[^$`]*)$/.test(node.target?.text ?? '');
  return node.type === 'Command' ? node.name !== undefined : !NOT_PLAIN.test(node.type);
}

function noteInput({ operator, target }: Redirect, survey: Survey): void {
  if (target === undefined) return;
  const file = readArgument(target, survey.variables);
  if (operator.startsWith('<')) survey.inputs.push(file);
  if (NO_FILE.test(file.expanded) && file.expanded !== '/dev/null') survey.reopens = true;
}

function isUnparsed(node: SyntaxNode): boolean {
  if (node.type === 'Script') return (node.errors?.length ?? 0) > 0;
  return 'script' in node && node.script === undefined;
}

function* noteCommand(command: Command, scope: Scope, survey: Survey): Work<void> {
  const assignments = command.prefix.filter((node) => node.type === 'Assignment');
  const words = command.name ? [command.name, ...command.args] : [];
  const written = [...assignments, ...words].map(({ text }) => text).join(' ');
  if (written !== '') (scope.owner ? survey.unwrapped : survey.commands).add(counted(written, survey));
  const args = [];
  for (const word of words) {
    yield;
    args.push(readArgument(word, survey.variables));
  }
  const input = inlineInput(command);
  const step = scope.owner ?? {
    written,
    assignments: assignments.map(({ text }) => text),
    words: args,
    spellings: [],
    isFed: input.length > 0,
    isStraight: scope.isStraight,
  };
  if (!scope.owner && written !== '') survey.steps.push(step);
  yield* noteSpellings(args, input, step, survey);
}

function* noteSpellings(words: Argument[], input: string[], step: Step, survey: Survey): Work<void> {
  yield;
  const [name, args] = [words[0], words.slice(1)];
  if (name === undefined) return;
  const program = programOf(name);
  if (program.includes(UNKNOWN)) survey.understood = false;
  // On macOS, `RM` runs rm.
  const names = program.includes(UNKNOWN) ? [name.value] : [name.value, program, program.toLowerCase()];
  for (const first of new Set(names))
    survey.unwrapped.add(counted([first, ...args.map(({ value }) => value)].join(' '), survey));
  step.spellings.push(words);
  if (changesTheShell(program, args)) survey.isPlain = false;
  if (MOVES.includes(program)) survey.moves.push(args.at(-1)?.expanded ?? UNKNOWN);

  const { commands = [], scripts = [], readsScript = false } = unwrap(name, args);
  if (readsScript && input.length === 0) survey.understood = false;
  for (const command of commands) {
    if (!mayUnwrap(survey)) break;
    yield* noteSpellings(command, input, step, survey);
  }
  for (const source of readsScript ? input : scripts) {
    if (!mayUnwrap(survey)) break;
    yield* visit(source, step, survey);
  }
}

const changesTheShell = (program: string, [first]: Argument[]): boolean =>
  CHANGES_THE_SHELL.test(program) || (program === 'printf' && first?.value.startsWith('-v') === true);

function mayUnwrap(survey: Survey): boolean {
  if (survey.unwrapsLeft-- > 0) return true;
  survey.understood = false;
  return false;
}

/** After a `cd`, a relative file may be here or there: the guesses serve deny rules, and no allow rule takes them. */
function locate(file: string, cwd: string, moved: string | null): { path: string | null; given: string }[] {
  const guess = (from = cwd): string => resolve(from, file).replaceAll(UNKNOWN, '*');
  if (!isAbsolute(file) && moved !== null) return [guess(), guess(moved)].map((given) => ({ path: null, given }));
  const path = file.includes(UNKNOWN) ? null : realPath(joined(cwd, file));
  return [{ path, given: guess() }];
}
