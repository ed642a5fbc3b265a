import { refusal } from '../../shared/errors.ts';
import { LONGEST_TIMER_MS } from '../../shared/limits.ts';
import type { Environment } from '../../shared/protocol/frames.ts';

/** A blank variable counts as unset. */
export function variable(env: Environment, name: string): string | undefined {
  return env[name]?.trim() || undefined;
}

/** Refusals leave the value out, since a URL can hold a password. */
export function httpUrl(name: string, text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol === 'http:' || url?.protocol === 'https:') return url;
  throw refusal(`${name} is not a URL that starts with http:// or https://. Correct it, or unset it.`);
}

export function headerVariable(env: Environment, name: string): string | undefined {
  const value = variable(env, name);
  if (value === undefined || /^[\x20-\x7e]+$/.test(value)) return value;
  throw refusal(`${name} holds a line break or a character outside ASCII, so it cannot be sent. Set it again.`);
}

export function tokens(env: Environment, name: string): number | undefined {
  const text = variable(env, name);
  if (text === undefined) return undefined;
  if (/^[1-9]\d{0,14}$/.test(text)) return Number(text);
  throw refusal(`${name} is ${JSON.stringify(text)}. Give a whole number of tokens, such as 32768.`);
}

export function oneOf<T extends string>(env: Environment, name: string, choices: readonly T[]): T | undefined {
  const text = variable(env, name);
  const choice = choices.find((one) => one === text?.toLowerCase());
  if (text === undefined || choice) return choice;
  throw refusal(`${name} is ${JSON.stringify(text)}. Give one of ${choices.join(', ')}, or unset it.`);
}

/** A variable that counts `unitMs` milliseconds, in milliseconds. */
export function duration(env: Environment, name: string, fallback: number, unitMs: 1 | 1000): number {
  const text = variable(env, name) ?? String(fallback);
  if (/^\d*\.?\d+$/.test(text) && Number(text) > 0) return Math.min(Number(text) * unitMs, LONGEST_TIMER_MS);
  const unit = unitMs === 1 ? 'milliseconds' : 'seconds';
  throw refusal(`${name} is ${JSON.stringify(text)}. Give a number of ${unit} above 0, such as ${fallback}.`);
}

export const stallMs = (env: Environment): number => duration(env, 'ANNAL_STALL_SECONDS', 300, 1000);
