// A hook's process. Its input and output are files: it need not read the one, and what it leaves running holds nothing up.
import { once } from 'node:events';
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import type { Hook } from '../../../shared/events/hook.ts';
import type { JsonObject } from '../../../shared/events/values.ts';
import { HOOK_OUTPUT_BYTES, MB } from '../../../shared/limits.ts';
import type { Environment } from '../../../shared/protocol/frames.ts';
import { decodeText } from '../../../shared/text.ts';
import { currentConversation } from '../../core/context/state.ts';
import type { Message } from '../../core/message.ts';
import { supervise } from '../../tools/process/supervise.ts';
import { type EffectContext, heldBy } from '../effects/context.ts';
import type { Exit } from './verdict.ts';

const REDIRECT = 'exec <"$0/input" >>"$0/stdout" 2>>"$0/stderr"; exec "$@"';
const SIZE_CHECK_MS = 100;
const TOO_MUCH = `its output passed the limit of ${HOOK_OUTPUT_BYTES / MB} MB.`;
const FOLDERS = /\$\{(CLAUDE_PROJECT_DIR|CLAUDE_PLUGIN_ROOT|CLAUDE_PLUGIN_DATA)\}/g;

function contentOf(message: Message): JsonObject[] {
  if (message.role === 'assistant') {
    const calls = message.calls.map(({ id, name, input }) => ({ type: 'tool_use', id, name, input }));
    return [...(message.text ? [{ type: 'text', text: message.text }] : []), ...calls];
  }
  const content = message.parts.filter(({ type }) => type === 'text');
  return message.role === 'tool'
    ? [{ type: 'tool_result', tool_use_id: message.call, content, is_error: message.error }]
    : content;
}

/** The conversation as the model has it now, in the rows that hooks written for Claude Code read. */
function transcript(messages: readonly Message[], sessionId: unknown): string {
  const rows = messages.map((message) => {
    const role = message.role === 'assistant' ? 'assistant' : 'user';
    return `${JSON.stringify({ type: role, message: { role, content: contentOf(message) }, sessionId })}\n`;
  });
  return rows.join('');
}

/** A shell expands the folders itself. One that is a plain word is put in for it, since plugins also write it in single quotes. */
function argumentsOf({ command, args }: Extract<Hook, { type: 'command' }>, env: Environment): string[] {
  if (args) return [command, ...args].map((word) => word.replace(FOLDERS, (_, name: string) => env[name] ?? ''));
  const line = command.replace(
    FOLDERS,
    (written, name: string) => /^[\w@+./-]+$/.exec(env[name] ?? '')?.[0] ?? written,
  );
  return ['/bin/sh', '-c', line];
}

/** It throws where the hook gave no exit to go by. */
export async function runCommand(
  hook: Extract<Hook, { type: 'command' }>,
  { input, env, cwd }: { input: JsonObject; env: Environment; cwd: string },
  context: EffectContext,
): Promise<Exit> {
  const { conditions } = heldBy(context).sender;
  const ending = await supervise({ ...context, conditions }, hook.timeout_ms, async (call) => {
    const [path, stdout, stderr] = [
      join(call.folder, 'transcript.jsonl'),
      join(call.folder, 'stdout'),
      join(call.folder, 'stderr'),
    ];
    writeFileSync(path, transcript(currentConversation(context.state.contexts).messages, input.session_id));
    const paths = {
      transcript_path: path,
      ...(input.hook_event_name === 'SubagentStop' && { agent_transcript_path: path }),
    };
    writeFileSync(join(call.folder, 'input'), `${JSON.stringify({ ...input, ...paths })}\n`);

    const isTooMuch = (): boolean =>
      [stdout, stderr].some((file) => (statSync(file, { throwIfNoEntry: false })?.size ?? 0) > HOOK_OUTPUT_BYTES);
    const watch = setInterval(() => isTooMuch() && call.stop(TOO_MUCH), SIZE_CHECK_MS);
    call.over.addEventListener('abort', () => clearInterval(watch));
    const child = call.start('/bin/sh', ['-c', REDIRECT, call.folder, ...argumentsOf(hook, env)], {
      cwd,
      env: { ...env, PWD: cwd },
    });
    await once(child, 'exit');
    if (isTooMuch()) throw new Error(TOO_MUCH);
    const read = (file: string): string => (existsSync(file) ? decodeText(readFileSync(file)) : '');
    const status = child.signalCode ? 128 + constants.signals[child.signalCode] : (child.exitCode ?? 1);
    return { status, stdout: read(stdout), stderr: read(stderr) };
  });
  if ('stopped' in ending) throw new Error(ending.stopped.replace(/^Stopped: /, 'it '));
  return ending.result;
}
