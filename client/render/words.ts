import { escapeControls } from '../../shared/escape.ts';

const CLIP_LENGTH = 160;

/** Most cells of a long listing are such, and need no closer look. */
export const isPlainAscii = (text: string): boolean => !/[^ -~]/.test(text);

/** Recorded text on one line, escaped. */
export function oneLine(text: string): string {
  return isPlainAscii(text) ? text : escapeControls(text).replaceAll('\n', '\\n').replaceAll('\t', ' ');
}

/** The start of a text, on one line. */
export function clip(text: string): string {
  const start = Array.from(text.trim().slice(0, CLIP_LENGTH * 2 + 1));
  return oneLine(start.slice(0, CLIP_LENGTH).join('')) + (start.length > CLIP_LENGTH ? '…' : '');
}

export const shortId = (id: string): string => id.slice(0, 8);

/** `2026-03-01 14:05:09`, in the local zone. */
export function localTime(iso: string): string {
  const time = new Date(iso);
  const shifted = new Date(time.getTime() - time.getTimezoneOffset() * 60_000);
  return Number.isNaN(shifted.getTime()) ? iso : shifted.toISOString().slice(0, 19).replace('T', ' ');
}
