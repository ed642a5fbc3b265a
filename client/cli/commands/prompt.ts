import { isatty } from 'node:tty';
import { type Command, Option } from 'commander';
import { refusal } from '../../../shared/errors.ts';
import { clip } from '../../../shared/escape.ts';
import type { Client } from '../../connection/client.ts';
import { STDIN, STDOUT } from '../../terminal/output.ts';
import type { Start } from '../../tui/index.ts';
import { addSdkFlags, checkSdkFlags, type HostFlags } from '../arguments/sdk-flags.ts';
import { addSessionFlags, type SessionFlags, targetOf } from '../arguments/session-flags.ts';
import { addOutputFlags, addTurnFlags, type TurnFlags, turnOptions } from '../arguments/turn-flags.ts';
import { itemsFor } from '../print/printer.ts';
import { promptEachLine, promptOnce } from '../print/prompts.ts';

type Flags = SessionFlags &
  TurnFlags &
  HostFlags & {
    print?: true;
    steer?: true;
    remember?: 'session' | 'project';
    sessionPersistence: boolean;
  };

const EXAMPLES = `
Examples:
  annal                                        start a conversation
  annal --model echo -p "/apple /grape 4127"   try two stacked skills, with no key
  git diff | annal -p "review this"            send data beside a prompt
  annal -p "/analyze goal=trend" --file a.csv  start a flow with an upload
  annal -c -p yes                              answer this directory's open question
  annal runs --since 7d                        see which skills ran this week

Exit codes: 0 finished, 1 failed, 2 refused, 3 waiting for an answer, 130 cancelled.
Each command has help of its own: annal COMMAND --help`;

/** What `annal` does when it is given no command. */
export function definePrompt(program: Command, client: Client): void {
  program
    .description('Runs Agent Skills, and keeps a verifiable log of everything that it does.')
    .usage('[options] [prompt]\n       annal <command> [arguments]')
    .argument('[prompt]', 'what to ask; start it with /NAME to run a skill')
    .allowExcessArguments()
    .addHelpText('after', EXAMPLES)
    .option('-p, --print', 'run one turn, print its reply and exit')
    .option('--no-session-persistence', 'with -p, delete the session once its turn is over')
    .addOption(new Option('--steer', 'join the turn that is under way, at its next step').conflicts('answer'))
    .addOption(
      new Option('--remember <scope>', "with a yes: allow the question's rules from now on").choices([
        'session',
        'project',
      ]),
    )
    .addOption(
      new Option('--input-format <format>', 'with stream-json, a turn for each line of stdin')
        .choices(['text', 'stream-json'])
        .default('text'),
    );
  addSdkFlags(addOutputFlags(addTurnFlags(addSessionFlags(program)))).action(() =>
    prompt(client, program.args, program.opts<Flags>()),
  );
}

/** Flags that only make sense for a script stand for `-p`, and so does a missing terminal. */
function isInteractive(flags: Flags): boolean {
  const { outputFormat, inputFormat } = flags;
  const isScripted =
    flags.print || flags.detach || flags.stdin || flags.steer || flags.remember || flags.cancelOnExit || flags.wait;
  return !isScripted && outputFormat === 'text' && inputFormat === 'text' && atTerminal();
}

function isEphemeral(flags: Flags): boolean {
  if (flags.sessionPersistence) return false;
  if (isInteractive(flags)) throw refusal('--no-session-persistence is for scripts. Add -p, or leave it out.');
  if ((flags.continue || flags.resume || flags.answer) && !flags.forkSession) {
    throw refusal('--no-session-persistence cannot go on in a stored session. Add --fork-session to use a copy.');
  }
  return true;
}

async function prompt(client: Client, [text, extra]: string[], flags: Flags): Promise<void> {
  if (extra !== undefined) {
    throw refusal(`the prompt must be one argument, but "${clip(extra)}" follows it. Put it in quotes.`);
  }
  checkSdkFlags(flags);
  const ephemeral = isEphemeral(flags) || undefined;
  const options = { ...(await turnOptions(flags)), steer: flags.steer, remember: flags.remember, ephemeral };
  const start = { target: targetOf(flags), options, files: flags.file ?? [] };
  const pick = flags.resume === true;
  if (isInteractive(flags)) return openTerminalUi(client, { ...start, prompt: text, pick });
  if (pick) throw refusal('--resume needs a session here. annal sessions lists them.');
  const params = { ...start, ...itemsFor(flags), cancel_on_exit: flags.cancelOnExit };
  if (flags.inputFormat === 'text') return promptOnce(client, text, { ...params, detach: flags.detach }, flags);
  if (text !== undefined || flags.detach) {
    throw refusal(
      `--input-format stream-json runs the prompts on standard input. Leave out ${flags.detach ? '--detach' : 'the prompt'}.`,
    );
  }
  return promptEachLine(client, params, flags);
}

export const atTerminal = (): boolean => isatty(STDIN) && isatty(STDOUT);

/** The only way into the terminal UI, so that nothing else pays for loading it. */
export async function openTerminalUi(client: Client, start: Start): Promise<void> {
  const tui = await import('../../tui/index.ts');
  process.exitCode = await tui.runInteractive(client, start);
}
