import { setTimeout as sleep } from 'node:timers/promises';
import type { TurnOptions } from '../../shared/events/turn.ts';
import { type Client, newCommandId } from './client.ts';

/** A daemon that does not answer keeps nobody from leaving. */
const PATIENCE_MS = 2000;

/** What a `SessionEnd` hook is told. */
export type LeavingReason = 'prompt_input_exit' | 'clear' | 'other';

/** For a client whose prompts had `stays`: sets off the session's `SessionEnd` hooks, and does not wait for them. */
export async function leaveSession(
  client: Client,
  session: string,
  reason: LeavingReason,
  flags: TurnOptions,
): Promise<void> {
  // The hooks are read again, from wherever the flags had them.
  const { settings, plugin_dirs, agent, agents, permission_mode } = flags;
  const options = { settings, plugin_dirs, agent, agents, permission_mode, leaves: true };
  async function tell(): Promise<void> {
    const { awaits_leaving, state } = await client.request('status', { session });
    if (!awaits_leaving || state === 'running') return;
    const prompt = { command: newCommandId(), text: reason, target: { resume: session }, options };
    await client.request('prompt', { ...prompt, detach: true });
  }
  // The session may have been deleted, and whoever leaves has no use for an error.
  await Promise.race([tell().catch(() => {}), sleep(PATIENCE_MS, undefined, { ref: false })]);
}
