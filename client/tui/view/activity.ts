import { clip } from '../../../shared/escape.ts';
import type { Present } from '../session/present.ts';
import { callLabel, type Layout } from './blocks.ts';
import { cyan, dim } from './style.ts';
import { fit } from './text.ts';

const FRAMES = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
export const FRAME_MS = 100;
const QUEUED_SHOWN = 5;

function elapsed(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  return seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
}

function doing({ turn, calls, summarising, reply }: Present, layout: Layout): string {
  if (turn?.stopping) return 'Stopping';
  if (summarising) return 'Compacting';
  const call = [...calls.values()].at(-1);
  if (call) return callLabel(call, layout);
  return reply ? 'Writing' : 'Thinking';
}

export function spinnerLine(label: string, since: number, now: number, width: number): string {
  const frame = FRAMES.charAt(Math.floor(now / FRAME_MS) % FRAMES.length);
  const aside = `  ${elapsed(now - since)} · Esc cancels`;
  return `${cyan(frame)} ${fit(label, Math.max(10, width - aside.length - 2))}${dim(aside)}`;
}

/** The running turn, and the prompts that wait behind it. */
export function activityLines(present: Present, now: number, layout: Layout): string[] {
  if (!present.turn) return [];
  const queued = [...present.queue.values()].map(({ text }) => dim(`  queued: ${clip(text.replace(/\s+/g, ' '))}`));
  const more = queued.length > QUEUED_SHOWN ? [dim(`  and ${queued.length - QUEUED_SHOWN} more`)] : [];
  const spinner = spinnerLine(doing(present, layout), present.turn.since, now, layout.width);
  return [spinner, ...queued.slice(0, QUEUED_SHOWN), ...more];
}
