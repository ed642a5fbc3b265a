import { InvalidArgumentError } from 'commander';
import { durationMs, spanMs } from '../../../shared/duration.ts';

const DATE = /^(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[t ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(z|[+-]\d\d:?\d\d)?)?$/;

function spanStart(text: string, now: Date): Date | undefined {
  const ms = spanMs(text.replace(/ ago$/, ''));
  return ms === undefined ? undefined : new Date(now.getTime() - ms);
}

/** In milliseconds. */
export function duration(typed: string): number {
  const ms = durationMs(typed);
  if (ms) return ms;
  throw new InvalidArgumentError('Give a time such as 90s, 10m or 2h.');
}

function dayStart(text: string, now: Date): Date | undefined {
  const back = ['today', 'yesterday'].indexOf(text);
  return back < 0 ? undefined : new Date(now.getFullYear(), now.getMonth(), now.getDate() - back);
}

function date(text: string): Date | undefined {
  const [, year, month = '', day = '', time = '00:00', zone = ''] = DATE.exec(text) ?? [];
  // Date would roll February 30 over into March.
  if (new Date(Number(year), Number(month) - 1, Number(day)).getDate() !== Number(day)) return undefined;
  return new Date(`${year}-${month.padStart(2, '0')}-${day.padStart(2, '0')}T${time}${zone.toUpperCase()}`);
}

/** A date or a span back from now, as an ISO 8601 time. A date with no zone is local, like the times in listings. */
export function parseSince(typed: string, now: Date): string {
  const text = typed.trim().toLowerCase();
  const start = spanStart(text, now) ?? dayStart(text, now) ?? date(text);
  if (start && start.getFullYear() >= 0) return start.toISOString();
  throw new InvalidArgumentError('Give a date such as 2026-03-01, or a span such as 2h or 7d.');
}

/** The same for the last moment of a period: a day, or a second as listings show it, is included whole. */
export function parseUntil(typed: string, now: Date): string {
  const [text, end] = [typed.trim().toLowerCase(), new Date(parseSince(typed, now))];
  const [isDate, , , , time] = DATE.exec(text) ?? [];
  if (dayStart(text, now) || (isDate && !time)) end.setHours(23, 59, 59, 999);
  else if (time && !time.includes('.')) end.setUTCMilliseconds(999);
  return end.toISOString();
}
