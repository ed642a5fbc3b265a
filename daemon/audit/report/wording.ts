import type { Confirmation, Param } from '../../../shared/events/run.ts';
import { who } from '../../../shared/wording.ts';

const GLIMPSE_LENGTH = 120;

/** The pieces that are there, on one line. */
export const joined = (...pieces: (string | false | null | undefined)[]): string => pieces.filter(Boolean).join(' · ');

/** A document is read in other time zones, so it stays in UTC. */
export const utc = (time: string): string => `${time.slice(0, 10)} ${time.slice(11, 19)} UTC`;

export function glimpse(text: string): string {
  const start = text.trim().slice(0, GLIMPSE_LENGTH).replace(/\s+/g, ' ').toWellFormed();
  return text.trim().length > GLIMPSE_LENGTH ? `${start}…` : start;
}

export function consent(confirmation: Omit<Confirmation, 'time' | 'seq'>): string {
  if (confirmation.how === 'unasked') return `no confirmation needed; started by ${who(confirmation)}`;
  return `confirmed by ${who(confirmation)}${confirmation.how === 'flag' ? ', in advance with --yes' : ''}`;
}

export const sourceOf = ({ source, seq }: Param['overrode'][number]): string =>
  seq === null ? source : `${source} #${seq}`;
