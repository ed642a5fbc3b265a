import { refusal } from '../../../shared/errors.ts';
import type { Target } from '../../../shared/protocol/methods.ts';
import type { Line } from './line.ts';

/** `session` is shown at once. `target` is where the first prompt goes. */
export type Opening = { session: string | null; target: Target; remark?: string };

async function existing(line: Line, target: Target, here: string): Promise<string | undefined> {
  if (target.resume !== undefined) return (await line.insist('status', { session: target.resume })).id;
  if (!target.continue) return undefined;
  return (await line.insist('sessions', {})).find(({ cwd }) => cwd === here)?.id;
}

/** Settles which session the flags mean. A new one, or a copy, exists only once it has a prompt. */
export async function openingOf(line: Line, flags: Target, here: string): Promise<Opening> {
  const id = await existing(line, flags, here);
  const target = { ...flags, resume: id, continue: undefined, answer: undefined };
  if (flags.fork && id === undefined) throw refusal('--fork-session needs a session to copy. Name one with -r.');
  if (flags.fork) return { session: null, target, remark: `Your first prompt goes to a copy of ${id}.` };
  if (id !== undefined || !flags.continue) return { session: id ?? null, target };
  return { session: null, target, remark: 'This directory has no session yet, so a new one begins.' };
}
