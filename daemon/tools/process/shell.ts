import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import type { Readable } from 'node:stream';
import { pacer } from '../../files/pace.ts';
import { LONGEST_PATH } from '../../files/real-path.ts';
import { PRELUDE_VARIABLE, type ToolSandbox } from '../tool.ts';
import { CALL_VARIABLE } from './lifeline.ts';
import type { Supervision } from './supervise.ts';

/** Notes its last directory both after the command and on exit: a command may call `exit`, or set a trap of its own. */
const COMMAND_SHELL = [
  'annal_folder=$1',
  'shift',
  'annal_note() { builtin pwd -P >|"$annal_folder/cwd" || :; }',
  `trap '{ annal_note; } 2>/dev/null' EXIT`,
  `eval "$${PRELUDE_VARIABLE}"; unset ${PRELUDE_VARIABLE}`,
  'eval "$(<"$annal_folder/command")"',
  '{ annal_status=$?; set +x; annal_note; } 2>/dev/null',
  'exit $annal_status',
].join('; ');

/**
 * The output goes through a real pipe, since `>/dev/stderr` cannot open the socket that Node would give it. The exit
 * status follows it there, so that the output is known to be whole even while a background process keeps the pipe
 * open. Once the daemon stops reading, the second `cat` discards what that process writes. The traps outlast a `kill 0`.
 */
const OUTER_SHELL = `
trap '' INT TERM
{ trap : INT TERM; "$BASH" --norc -c "$1" bash "$2" 2>&1; printf '\\1%s\\2%03d' "$${CALL_VARIABLE}" $?; } |
  { PATH=/usr/bin:/bin:$PATH; cat; exec cat >/dev/null; }
`;
const STATUS_DIGITS = 3;
/** A few bytes of cursor movement can draw a great deal. */
const SLICE_BYTES = 16 * 1024;

const setTo = (value: string, names: string[]): [string, string][] => names.map((name) => [name, value]);

/** Nobody is there to answer. An editor leaves its file as it is, a pager prints, and a request for a password fails. */
const UNATTENDED = Object.fromEntries([
  ...setTo('true', ['EDITOR', 'VISUAL', 'GIT_EDITOR', 'GIT_SEQUENCE_EDITOR', 'GH_EDITOR', 'HGEDITOR', 'JJ_EDITOR']),
  ...setTo('true', ['SVN_EDITOR', 'SUDO_EDITOR', 'KUBE_EDITOR']),
  ...setTo('cat', ['PAGER', 'GIT_PAGER', 'GH_PAGER', 'MANPAGER', 'AWS_PAGER']),
  ...setTo('', ['GIT_ASKPASS', 'GPG_TTY']),
  ...setTo('false', ['SSH_ASKPASS', 'SUDO_ASKPASS']),
  ...setTo('never', ['SSH_ASKPASS_REQUIRE', 'GCM_INTERACTIVE']),
  ['GIT_TERMINAL_PROMPT', '0'],
]);

/** In CI these are scripts that print a token, and ask nobody. */
const ownAskpass = (env: Command['env']): Command['env'] =>
  Object.fromEntries(Object.entries(env).filter(([name]) => env.CI && name.includes('_ASKPASS')));

type Command = Pick<ToolSandbox, 'confine'> & {
  line: string;
  cwd: string;
  env: Record<string, string>;
  onOutput(bytes: Buffer): void;
};

/** `status` is null if the shell was killed before it could give one. */
export type ShellExit = { status: number | null; cwd: string | null };

const COMPLAINT_BYTES = 2000;

function findBash(path = ''): string {
  const folders = [...path.split(':').filter(isAbsolute), '/bin', '/usr/bin'];
  const bash = folders.map((folder) => join(folder, 'bash')).find(existsSync);
  if (!bash) throw new Error('bash was not found on PATH. Install it to use this tool.');
  return bash;
}

/** Passes on what comes before `mark`, and returns the status that follows it. */
async function readUntil(mark: Buffer, output: Readable, onOutput: Command['onOutput']): Promise<number | null> {
  let held = Buffer.alloc(0);
  const pause = pacer();
  for await (const piece of output) {
    const bytes = Buffer.concat([held, piece]);
    const at = bytes.indexOf(mark);
    const unfinished = bytes.indexOf(mark.subarray(0, 1), Math.max(0, bytes.length - mark.length));
    const plain = [at, unfinished].find((index) => index !== -1) ?? bytes.length;
    for (let from = 0; from < plain; from += SLICE_BYTES) {
      onOutput(bytes.subarray(from, Math.min(from + SLICE_BYTES, plain)));
      await pause();
    }
    held = bytes.subarray(plain);
    const end = mark.length + STATUS_DIGITS;
    if (at !== -1 && held.length >= end) return Number(held.toString('latin1', mark.length, end));
  }
  onOutput(held);
  return null;
}

/** Runs a line with no standard input, and with its two outputs as one, until the shell exits. */
export async function runShell(
  call: Supervision,
  { line, cwd, env: given, onOutput, confine }: Command,
): Promise<ShellExit> {
  const files = { command: join(call.folder, 'command'), cwd: join(call.folder, 'cwd') };
  // In a file, since one argument can hold only 128 kB.
  writeFileSync(files.command, line);
  const { wrapper = [], env = given } = (await confine?.({ line, cwd, env: given, files }, call)) ?? {};
  // The mark is also the shell's name, because macOS hides the environment of its own programs.
  const args = ['--norc', '-c', OUTER_SHELL, `${CALL_VARIABLE}=${call.id}`, COMMAND_SHELL, call.folder];
  const [program = '', ...rest] = [...wrapper, findBash(env.PATH), ...args];
  const shell = call.start(program, rest, { cwd, env: { ...env, ...UNATTENDED, ...ownAskpass(env), PWD: cwd } });
  let complaint = Buffer.alloc(0);
  shell.stderr.on('data', (piece: Buffer) => {
    if (complaint.length < COMPLAINT_BYTES) complaint = Buffer.concat([complaint, piece]);
  });
  const status = await readUntil(Buffer.from(`\x01${call.id}\x02`), shell.stdout, onOutput);
  if (status === null && confine) onOutput(complaint);
  const size = statSync(files.cwd, { throwIfNoEntry: false })?.size ?? 0;
  return { status, cwd: size > 1 && size <= LONGEST_PATH ? readFileSync(files.cwd, 'utf8').slice(0, -1) : null };
}
