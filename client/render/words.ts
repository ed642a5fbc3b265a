import { escapeControls } from '../../shared/escape.ts';
import type { Usage } from '../../shared/events/values.ts';

const CLIP_LENGTH = 160;

/** Recorded text on one line, escaped. */
export function oneLine(text: string): string {
  return escapeControls(text).replaceAll('\n', '\\n').replaceAll('\t', ' ');
}

/** The start of a text, on one line. */
export function clip(text: string): string {
  const start = Array.from(text.trim().slice(0, CLIP_LENGTH * 2 + 1));
  return oneLine(start.slice(0, CLIP_LENGTH).join('')) + (start.length > CLIP_LENGTH ? '…' : '');
}

export const shortId = (id: string): string => id.slice(0, 8);

export const who = ({ user, host }: { user: string; host: string }): string => `${user}@${host}`;

export const grouped = (number: number): string => String(number).replace(/\B(?=(\d{3})+$)/g, ',');

export const count = (number: number, noun: string): string => `${grouped(number)} ${noun}${number === 1 ? '' : 's'}`;

/** `2026-03-01 14:05:09`, in the local zone. */
export function localTime(iso: string): string {
  const time = new Date(iso);
  const shifted = new Date(time.getTime() - time.getTimezoneOffset() * 60_000);
  return Number.isNaN(shifted.getTime()) ? iso : shifted.toISOString().slice(0, 19).replace('T', ' ');
}

export function cost(dollars: number | null): string {
  return dollars === null ? 'unknown' : `$${dollars.toFixed(dollars < 1 ? 4 : 2)}`;
}

export function spend(usage: Usage, dollars: number | null): string {
  const cached = usage.cache_read_input_tokens;
  const input = grouped(usage.input_tokens + usage.cache_creation_input_tokens + cached);
  const tokens = `${input} tokens in${cached > 0 ? ` (${grouped(cached)} cached)` : ''}, ${grouped(usage.output_tokens)} out`;
  return dollars === null ? tokens : `${tokens}, ${cost(dollars)}`;
}
