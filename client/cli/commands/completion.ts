import { Argument, type Command, Option } from 'commander';
import type { Client } from '../../connection/client.ts';
import { print, printLines } from '../../terminal/output.ts';
import { optionNamed } from '../arguments/sort.ts';
import { examples } from './parts.ts';

export function defineCompletion(command: Command, client: Client, whole: () => Command): void {
  command
    .description('print a script that completes commands, flags, skills and sessions')
    .addArgument(new Argument('<shell>', 'the shell to complete in').choices(Object.keys(SCRIPTS)))
    // The scripts call back with the command line up to the cursor.
    .addOption(new Option('--line <text>').hideHelp())
    .addHelpText(
      'after',
      examples(
        'eval "$(annal completion bash)"   # in ~/.bashrc',
        'eval "$(annal completion zsh)"    # in ~/.zshrc, after compinit',
      ),
    )
    .action(async (shell: keyof typeof SCRIPTS, { line }: { line?: string }) => {
      if (line === undefined) print(SCRIPTS[shell]);
      else printLines(await candidates(client, whole(), line));
    });
}

// Both scripts only ask `annal completion --line`, and fall back on file names. Nothing that it prints is evaluated.

const bash = `_annal() {
  local line=\${COMP_LINE:0:COMP_POINT} candidate
  local word=\${line##*[[:space:]]} before=\${line%"$2"}
  COMPREPLY=()
  while IFS= read -r candidate; do
    if [[ $before == *[\\"\\'] ]]; then
      # Inside an open quote, nothing can be escaped.
      [[ $candidate == *[\\"\\'\\$\\\`\\\\!]* ]] && continue
    else
      # bash ends a word at a colon, and replaces only what follows it.
      [[ $word == *:* && $COMP_WORDBREAKS == *:* ]] && candidate=\${candidate#"\${word%:*}:"}
      printf -v candidate %q "$candidate"
    fi
    COMPREPLY+=("$candidate")
  done < <(annal completion bash --line "$line" 2>/dev/null </dev/null)
}
complete -o default -F _annal annal
`;

const zsh = `#compdef annal
_annal() {
  local -a candidates
  candidates=(\${(f)"$(annal completion zsh --line "\${words[1,CURRENT-1]} $QIPREFIX$PREFIX" 2>/dev/null </dev/null)"})
  compadd -a candidates || _files
}
if [[ $funcstack[1] == _annal ]]; then _annal "$@"; else compdef _annal annal; fi
`;

const SCRIPTS = { bash, zsh };

/** A shell word. The last one's quote may still be open. */
const WORD = /(?:"[^"]*"?|'[^']*'?|\\.|\S)+/gs;

/** The words after the program's name, unquoted. The last is the one being typed, and may be empty. */
function wordsOf(line: string): string[] {
  const words = `${line}\0`.match(WORD) ?? [];
  return words.slice(1).map((word) => word.replace(/\\(.)|"([^"]*)"?|'([^']*)'?/gs, '$1$2$3').replace('\0', ''));
}

const skillNames = async (client: Client): Promise<string[]> =>
  (await client.request('skills', {})).map(({ name }) => name);

/** Skills can be stacked, so each name is offered after those already typed. */
async function promptStarts(client: Client, typed: string): Promise<string[]> {
  const [, stack] = /^((?:\/\S+\s+)*)\/\S*$/.exec(typed) ?? [];
  return stack === undefined ? [] : (await skillNames(client)).map((name) => `${stack}/${name}`);
}

async function sessionNames(client: Client, typed: string): Promise<string[]> {
  const sessions = await client.request('sessions', {});
  return sessions.map(({ id, name }) => (name?.startsWith(typed) ? name : id));
}

/** What only the daemon knows, by the name that an argument or a flag's value has in the help. */
const LOOKUPS: Record<string, (client: Client, typed: string) => Promise<string[]>> = {
  prompt: promptStarts,
  skill: skillNames,
  session: sessionNames,
  question: async (client) => (await client.request('inbox', {})).map(({ id }) => id),
  run: async (client) => (await client.request('runs', {})).map(({ id }) => id),
};

async function valuesOf(client: Client, slot: Option | Argument | undefined, typed: string): Promise<string[]> {
  if (!slot) return [];
  const name = 'flags' in slot ? /[<[](\w+)/.exec(slot.flags)?.[1] : slot.name();
  return slot.argChoices ?? (await LOOKUPS[name ?? '']?.(client, typed).catch(() => [])) ?? [];
}

type Position = { command: Command; operands: number; awaited: Option | undefined };

function advance({ command, operands, awaited }: Position, word: string): Position {
  if (word.startsWith('-')) {
    const option = optionNamed(word, optionsOf(command));
    return { command, operands, awaited: option?.isBoolean() ? undefined : option };
  }
  if (awaited) return { command, operands, awaited: undefined };
  const subcommand = operands === 0 ? command.commands.find((each) => each.name() === word) : undefined;
  return { command: subcommand ?? command, operands: subcommand ? 0 : operands + 1, awaited: undefined };
}

/** A command's own flags, and those that it shares with its siblings, as `state get` does. */
function optionsOf(command: Command): Option[] {
  const { parent } = command;
  return [...command.createHelp().visibleOptions(command), ...(parent?.parent ? parent.options : [])];
}

async function offers(client: Client, { command, operands, awaited }: Position, typed: string): Promise<string[]> {
  if (typed.startsWith('-')) return optionsOf(command).flatMap(({ long }) => long ?? []);
  if (awaited) return valuesOf(client, awaited, typed);
  const subcommands = operands === 0 ? command.commands.map((each) => each.name()) : [];
  return [...subcommands, ...(await valuesOf(client, command.registeredArguments[operands], typed))];
}

/** What could finish the last word of a command line. */
async function candidates(client: Client, program: Command, line: string): Promise<string[]> {
  const words = wordsOf(line);
  const typed = words.pop() ?? '';
  const position = words.reduce(advance, { command: program, operands: 0, awaited: undefined });
  return [...new Set(await offers(client, position, typed))].filter(
    (word) => word.startsWith(typed) && !word.includes('\n'),
  );
}
