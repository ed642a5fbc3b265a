// Commands that run on in the background.

import { appendFileSync, closeSync, mkdirSync, openSync } from 'node:fs';
import { dirname } from 'node:path';
import * as z from 'zod/mini';
import { messageOf } from '../../shared/errors.ts';
import type { JobEnd, ToolOutcome } from '../../shared/events/tool.ts';
import { DATA_BYTES, LONGEST_TIMER_MS, MB } from '../../shared/limits.ts';
import { confining } from './sandbox/calls.ts';
import { defineTool, NonEmpty, type ToolContext, type ToolSandbox, textOutcome } from './tool.ts';

type Command = { line: string; cwd: string; timeoutMs: number | undefined };

async function runJob(
  { line, cwd, timeoutMs, confine }: Command & Pick<ToolSandbox, 'confine'>,
  output: string,
  context: ToolContext,
): Promise<JobEnd> {
  // Before anything is awaited, so that the file is there when the model hears of it.
  const env = context.shellEnv();
  mkdirSync(dirname(output), { recursive: true });
  const file = openSync(output, 'w');
  const mask = context.masker.stream();
  let [room, isOpen] = [DATA_BYTES, true];
  try {
    const [{ supervise }, { runShell }] = await Promise.all([
      import('./process/supervise.ts'),
      import('./process/shell.ts'),
    ]);
    const ending = await supervise(context, timeoutMs || LONGEST_TIMER_MS, (call) => {
      const onOutput = (bytes: Buffer): void => {
        room -= bytes.length;
        if (room < 0) call.stop(`Stopped: its output passed the limit of ${DATA_BYTES / MB} MB.`);
        else if (isOpen) appendFileSync(file, mask.push(bytes.toString('latin1')), 'latin1');
      };
      return runShell(call, { line, cwd, env, onOutput, confine });
    });
    if ('stopped' in ending) throw new Error(ending.stopped.replace(/^Stopped: |\.$/g, ''));
    appendFileSync(file, mask.end(), 'latin1');
    const { status } = ending.result;
    return {
      state: status === 0 ? 'done' : 'failed',
      detail: status === null ? 'was killed' : `ended with exit code ${status}`,
    };
  } catch (error) {
    return context.signal.aborted
      ? { state: 'stopped', detail: 'was stopped' }
      : { state: 'failed', detail: `was stopped: ${messageOf(error)}` };
  } finally {
    isOpen = false;
    closeSync(file);
  }
}

export function startJob(command: Command, context: ToolContext): ToolOutcome {
  const { confine, refusals } = confining(context.sandbox);
  const job = context.jobs.start(command.line, async (output, signal) => {
    const end = await runJob({ ...command, confine }, output, { ...context, signal });
    const { refused_hosts } = refusals();
    return refused_hosts
      ? { ...end, refused_hosts, detail: `${end.detail}, and was refused ${refused_hosts.join(', ')}` }
      : end;
  });
  return { ...textOutcome(`Started the background job ${job.id}. Read its output from ${job.output}`), job };
}

export const taskStop = defineTool({
  name: 'TaskStop',
  description: 'Stops a background job.',
  traits: { effect: 'changes' },
  input: z.object({ task_id: NonEmpty }),
  inspect: () => ({ access: { kind: 'none' } }),
  async run({ task_id: id }, { jobs }) {
    return (await jobs.stop(id)) ? textOutcome(`Stopped ${id}.`) : textOutcome(`No job ${id} is running here.`, true);
  },
});
