import { existsSync } from 'node:fs';
import * as z from 'zod/mini';
import type { Target, ToolOutcome } from '../../shared/events/tool.ts';
import { Capture, OVERFLOW_NOTE, shownText } from '../files/capture.ts';
import { pacer } from '../files/pace.ts';
import { isInside, realPath } from '../files/real-path.ts';
import { withNote } from '../files/show-file.ts';
import { startJob } from './jobs.ts';
import type { ShellExit } from './process/shell.ts';
import type { Ending } from './process/supervise.ts';
import { confining, LEAVING, runsInside } from './sandbox/calls.ts';
import { defineTool, Flag, NonEmpty, type ToolContext, type ToolSandbox, WholeNumber } from './tool.ts';

const DEFAULT_TIMEOUT_MS = 120_000;

function mayStayIn(folder: string, { cwd, addedDirs, sandbox }: ToolContext): boolean {
  return (
    existsSync(folder) &&
    [cwd, ...addedDirs, ...(sandbox?.folders ?? [])].some((allowed) => isInside(realPath(folder), realPath(allowed)))
  );
}

/** The last call's directory may have been removed since, or have been in one that was added for that turn only. */
function startOf(context: ToolContext): string {
  return context.shellCwd === context.cwd || mayStayIn(context.shellCwd, context) ? context.shellCwd : context.cwd;
}

/** A blob that cannot be restored is left for the command to miss. */
async function restoreBlobsNamedIn(line: string, { blobs }: ToolContext): Promise<void> {
  for (const [, blob = ''] of line.matchAll(/\/blobs\/([0-9a-f]{64})/g)) await blobs.restore(blob).catch(() => {});
}

async function execute(
  line: string,
  timeoutMs: number,
  confine: ToolSandbox['confine'],
  capture: Capture,
  context: ToolContext,
): Promise<Ending<ShellExit>> {
  const [{ supervise }, { runShell }, { Screen }] = await Promise.all([
    import('./process/supervise.ts'),
    import('./process/shell.ts'),
    import('./process/screen.ts'),
  ]);
  const screen = new Screen((bytes) => capture.write(bytes));
  const ending = await supervise(context, timeoutMs, (call) => {
    const onOutput = (bytes: Buffer): void => {
      screen.write(bytes);
      context.printed?.(() => screen.shown);
      if (capture.overflowed) call.stop(OVERFLOW_NOTE);
    };
    return runShell(call, { line, cwd: startOf(context), env: context.shellEnv(), onOutput, confine });
  });
  screen.end();
  return ending;
}

function failureOf(ending: Ending<ShellExit>): string | null {
  if ('stopped' in ending) return ending.stopped;
  const { status } = ending.result;
  if (status === null) return 'The shell was killed.';
  return status === 0 ? null : `Exit code ${status}`;
}

/** A `cd` lasts while it stays inside the session's directory or an added one. */
function nextStart(start: string, end: string | null, context: ToolContext): { cwd: string; note?: string } {
  if (end === null || end === realPath(start)) return { cwd: start };
  if (mayStayIn(end, context)) return { cwd: end };
  return {
    cwd: context.cwd,
    note: `The command ended outside the session's directories, so the next starts in ${context.cwd}`,
  };
}

async function runCommand(
  line: string,
  timeoutMs: number,
  capture: Capture,
  context: ToolContext,
): Promise<ToolOutcome> {
  const start = startOf(context);
  const { confine, refusals } = confining(context.sandbox);
  const ending = await execute(line, timeoutMs, confine, capture, context);
  const { note: refusal, ...refused } = refusals();
  const { text, ...kept } = await capture.finish();
  const end = 'result' in ending ? ending.result.cwd : null;
  const next = nextStart(start, (confine && end && context.sandbox?.outside(end)) || end, context);
  const moved = start !== context.shellCwd && `${context.shellCwd} is no longer available, so this ran in ${start}`;
  const failure = failureOf(ending);
  const notes = [...(context.inline ? [] : [moved, next.note]), refusal, failure].filter(
    (note) => typeof note === 'string',
  );
  return {
    ...shownText({ ...kept, text: notes.reduce(withNote, text) }),
    error: failure !== null,
    ...refused,
    ...(next.cwd !== context.shellCwd && { cwd: next.cwd }),
  };
}

export const bash = defineTool({
  name: 'Bash',
  description:
    'Runs a bash command with no stdin, and returns its stdout and stderr, then its exit code if not 0. ' +
    "A cd lasts to the next call while it stays in the session's directories; variables do not. " +
    'With run_in_background, as for a server, it returns at once with a job id and an output file, and you are told when the job ends.',
  traits: { effect: 'changes' },
  input: z.object({
    command: NonEmpty,
    timeout: z.optional(WholeNumber).check(z.describe(`Milliseconds, default ${DEFAULT_TIMEOUT_MS}`)),
    run_in_background: z.optional(Flag),
    [LEAVING]: z.optional(Flag),
  }),
  unlisted: LEAVING,
  async inspect({ command, [LEAVING]: asksToLeave = false }, context) {
    // The shell drops a NUL, so it would run another line than the one that was judged.
    if (command.includes('\0')) throw new Error('A command cannot hold a NUL character.');
    const { inspectLine } = await import('./shell/inspect.ts');
    const start = startOf(context);
    const access = await inspectLine(command, start, context);
    // A log that is appended to changes all the time, so of a redirection's file only its being there counts.
    const names = [realPath(start), ...access.writes.flatMap(({ path }) => path ?? [])];
    const targets: Target[] = [];
    const pause = pacer(context.signal);
    for (const name of names) {
      targets.push({ name, version: existsSync(name) ? '' : null });
      await pause();
    }
    const sandboxed = context.sandbox && runsInside(context.sandbox, access.commands, asksToLeave);
    return { access: { ...access, ...(sandboxed !== undefined && { sandboxed }) }, targets };
  },
  async run({ command, timeout, run_in_background }, context) {
    if (!existsSync(startOf(context))) throw new Error(`The session's directory ${startOf(context)} no longer exists.`);
    await restoreBlobsNamedIn(command, context);
    if (run_in_background) return startJob({ line: command, cwd: startOf(context), timeoutMs: timeout }, context);
    return Capture.during(context, (capture) => runCommand(command, timeout || DEFAULT_TIMEOUT_MS, capture, context));
  },
});
