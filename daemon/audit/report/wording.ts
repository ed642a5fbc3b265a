import type { Confirmation, Param } from '../../../shared/events/run.ts';
import type { Usage } from '../../../shared/events/values.ts';
import type { Spend } from '../../../shared/usage.ts';

const GLIMPSE_LENGTH = 120;

const NUMBERS = new Intl.NumberFormat('en-US');
const DOLLARS = new Intl.NumberFormat('en-US', { style: 'currency', currency: 'USD', maximumFractionDigits: 4 });

export const figure = (number: number): string => NUMBERS.format(number);

export const counted = (number: number, noun: string): string =>
  `${figure(number)} ${number === 1 ? noun : `${noun}s`}`;

export const dollars = (cost: number | null): string => (cost === null ? 'unknown' : DOLLARS.format(cost));

export const personOf = (person: { user: string; host: string }): string => [person.user, person.host].join('@');

/** The pieces that are there, on one line. */
export const joined = (...pieces: (string | false | null | undefined)[]): string => pieces.filter(Boolean).join(' · ');

/** A document is read in other time zones, so it stays in UTC. */
export const utc = (time: string): string => `${time.slice(0, 10)} ${time.slice(11, 19)} UTC`;

export function glimpse(text: string): string {
  const start = text.trim().slice(0, GLIMPSE_LENGTH).replace(/\s+/g, ' ').toWellFormed();
  return text.trim().length > GLIMPSE_LENGTH ? `${start}…` : start;
}

export const tokensIn = (usage: Usage): number =>
  usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens;

export function spent({ usage, cost_usd }: Spend): string {
  const tokens = `${figure(tokensIn(usage))} tokens in, ${figure(usage.output_tokens)} out`;
  return joined(tokens, cost_usd !== null && dollars(cost_usd));
}

export function consent(confirmation: Omit<Confirmation, 'time' | 'seq'>): string {
  if (confirmation.how === 'unasked') return `no confirmation needed; started by ${personOf(confirmation)}`;
  return `confirmed by ${personOf(confirmation)}${confirmation.how === 'flag' ? ', in advance with --yes' : ''}`;
}

export const sourceOf = ({ source, seq }: Param['overrode'][number]): string =>
  seq === null ? source : `${source} #${seq}`;
