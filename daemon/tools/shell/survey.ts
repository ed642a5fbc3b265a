import { isAbsolute, resolve } from 'node:path';
import { type Command, forEachChild, parse, type Redirect, type SyntaxNode } from 'unbash';
import type { Access } from '../../../shared/events/tool.ts';
import { MB } from '../../../shared/limits.ts';
import type { Environment } from '../../../shared/protocol/frames.ts';
import type { Work } from '../../files/pace.ts';
import { realPath } from '../../files/real-path.ts';
import { evaluationIn } from './evaluations.ts';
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

type Survey = {
  variables: Environment;
  commands: Set<string>;
  unwrapped: Set<string>;
  files: Set<string>;
  /** Where each `cd` goes. */
  moves: string[];
  unwrapsLeft: number;
  lengthLeft: number;
  understood: boolean;
};

/** The text that nodes' positions refer to, and where the commands found in it are listed. */
type Scope = { source: string; list: Set<string> };

export function* surveyLine(line: string, cwd: string, env: Environment): Work<Extract<Access, { kind: 'shell' }>> {
  const exceeds = (most: number, pattern: RegExp): boolean => line.split(pattern, most + 2).length > most + 1;
  if (line.length > MB || exceeds(MOST_SUBSTITUTIONS, /\$[({]|[<>]\(|`[^`]*`/) || exceeds(MOST_SEPARATORS, /[;&|\n]/))
    throw new Error(TOO_COMPLEX);
  const survey: Survey = {
    variables: pathVariables(line, env),
    commands: new Set(),
    unwrapped: new Set(),
    files: new Set(),
    moves: [],
    unwrapsLeft: MAX_UNWRAPPED,
    lengthLeft: FOUND_LENGTH,
    understood: !line.includes(UNKNOWN),
  };
  yield* visit(line, survey.commands, survey);
  const moved = survey.moves.length > 0 ? resolve(cwd, ...survey.moves) : null;
  const writes = [];
  for (const file of survey.files) {
    for (const write of locate(file, cwd, moved)) writes.push({ ...write, given: counted(write.given, survey) });
    yield;
  }
  return {
    kind: 'shell',
    line,
    commands: [...survey.commands],
    unwrapped: [...survey.unwrapped].filter((spelling) => !survey.commands.has(spelling)),
    writes,
    understood: survey.understood,
  };
}

function counted(found: string, survey: Survey): string {
  survey.lengthLeft -= found.length;
  if (survey.lengthLeft < 0) throw new Error(TOO_COMPLEX);
  return found;
}

function* visit(source: string, list: Set<string>, survey: Survey): Work<void> {
  yield;
  const waiting: [SyntaxNode, Scope][] = [[parse(source), { source, list }]];
  for (let next = waiting.pop(); next; next = waiting.pop()) {
    yield;
    const [node, outer] = next;
    const scope = node.type === 'Script' && node.source !== undefined ? { ...outer, source: node.source } : outer;
    if (isUnparsed(node)) survey.understood = false;
    if (node.type === 'Command') yield* noteCommand(node, scope, survey);
    const file = node.type === 'Redirect' ? writtenFile(node, survey.variables) : null;
    if (file !== null) survey.files.add(file);
    const evaluation = evaluationIn(node, scope.source);
    if (evaluation !== null) scope.list.add(counted(evaluation, survey));
    const children: SyntaxNode[] = [];
    forEachChild(node, (child) => void children.push(child));
    for (const child of children.reverse()) waiting.push([child, scope]);
  }
}

function isUnparsed(node: SyntaxNode): boolean {
  if (node.type === 'Script') return (node.errors?.length ?? 0) > 0;
  return 'script' in node && node.script === undefined;
}

function* noteCommand(command: Command, scope: Scope, survey: Survey): Work<void> {
  const assignments = command.prefix.filter((node) => node.type === 'Assignment');
  const words = command.name ? [command.name, ...command.args] : [];
  const written = [...assignments, ...words].map(({ text }) => text).join(' ');
  if (written !== '') scope.list.add(counted(written, survey));
  const args = [];
  for (const word of words) {
    yield;
    args.push(readArgument(word, survey.variables));
  }
  yield* noteSpellings(args, inlineInput(command), survey);
}

function* noteSpellings(words: Argument[], input: string[], survey: Survey): Work<void> {
  yield;
  const [name, args] = [words[0], words.slice(1)];
  if (name === undefined) return;
  const program = programOf(name);
  if (program.includes(UNKNOWN)) survey.understood = false;
  // On macOS, `RM` runs rm.
  const names = program.includes(UNKNOWN) ? [name.value] : [name.value, program, program.toLowerCase()];
  for (const first of new Set(names))
    survey.unwrapped.add(counted([first, ...args.map(({ value }) => value)].join(' '), survey));
  if (['cd', 'pushd', 'popd'].includes(program)) survey.moves.push(args.at(-1)?.expanded ?? UNKNOWN);

  const { commands = [], scripts = [], readsScript = false } = unwrap(name, args);
  if (readsScript && input.length === 0) survey.understood = false;
  for (const command of commands) {
    if (!mayUnwrap(survey)) break;
    yield* noteSpellings(command, input, survey);
  }
  for (const source of readsScript ? input : scripts) {
    if (!mayUnwrap(survey)) break;
    yield* visit(source, survey.unwrapped, survey);
  }
}

function mayUnwrap(survey: Survey): boolean {
  if (survey.unwrapsLeft-- > 0) return true;
  survey.understood = false;
  return false;
}

/** After a `cd`, a relative file may be here or there: the guesses serve deny rules, and no allow rule takes them. */
function locate(file: string, cwd: string, moved: string | null): { path: string | null; given: string }[] {
  const guess = (from = cwd): string => resolve(from, file).replaceAll(UNKNOWN, '*');
  if (!isAbsolute(file) && moved !== null) return [guess(), guess(moved)].map((given) => ({ path: null, given }));
  // Joined by hand, since `resolve` would drop `link/..` before the link is followed.
  const path = file.includes(UNKNOWN) ? null : realPath(isAbsolute(file) ? file : `${cwd}/${file}`);
  return [{ path, given: guess() }];
}
