import type { Usage } from './events/values.ts';

export const who = ({ user, host }: { user: string; host: string }): string => `${user}@${host}`;

export const grouped = (number: number): string => String(number).replace(/\B(?=(\d{3})+$)/g, ',');

export const count = (number: number, noun: string): string => `${grouped(number)} ${noun}${number === 1 ? '' : 's'}`;

export function cost(dollars: number | null): string {
  return dollars === null ? 'unknown' : `$${dollars.toFixed(dollars < 1 ? 4 : 2)}`;
}

export const tokensIn = (usage: Usage): number =>
  usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens;

export function spend(usage: Usage, dollars: number | null): string {
  const cached = usage.cache_read_input_tokens;
  const input = grouped(tokensIn(usage));
  const tokens = `${input} tokens in${cached > 0 ? ` (${grouped(cached)} cached)` : ''}, ${grouped(usage.output_tokens)} out`;
  return dollars === null ? tokens : `${tokens}, ${cost(dollars)}`;
}
