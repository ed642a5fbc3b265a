import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { InvalidArgumentError } from 'commander';
import { ruleProblem, splitRules } from '../../../shared/rules.ts';

export function nonEmpty(text: string): string {
  if (text.trim() === '') throw new InvalidArgumentError('It cannot be empty.');
  return text;
}

export function wholeNumber(least: number): (text: string) => number {
  return (text) => {
    const number = /^\d+$/.test(text.trim()) ? Number(text) : Number.NaN;
    if (Number.isSafeInteger(number) && number >= least) return number;
    throw new InvalidArgumentError(`Give a whole number, ${least} or more.`);
  };
}

export function dollars(text: string): number {
  const amount = /^\$?[\d.]+(e-?\d+)?$/i.test(text) ? Number(text.replace('$', '')) : Number.NaN;
  if (amount > 0 && Number.isFinite(amount)) return amount;
  throw new InvalidArgumentError('Give an amount above 0, such as 0.50.');
}

export function uuid(text: string): string {
  if (/^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i.test(text)) return text.toLowerCase();
  throw new InvalidArgumentError('Give a UUID, or use --name for a name.');
}

export function absolutePath(text: string): string {
  return resolve(nonEmpty(text));
}

export function folder(text: string): string {
  const path = absolutePath(text);
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return path;
  throw new InvalidArgumentError(`There is no directory ${path}.`);
}

export function mcpConfig(text: string): string {
  return text.trimStart().startsWith('{') ? text : absolutePath(text);
}

export function rules(text: string): string[] {
  const list = splitRules(text);
  const problem = list.map(ruleProblem).find((found) => found !== null);
  if (problem) throw new InvalidArgumentError(problem);
  return list;
}

/** For a flag that may be given again: its values add up. */
export function repeated(parse: (text: string) => string | string[]): (text: string, earlier?: string[]) => string[] {
  return (text, earlier = []) => earlier.concat(parse(text));
}

export function sha256(text: string): string {
  if (/^[0-9a-f]{64}$/i.test(text.trim())) return text.trim().toLowerCase();
  throw new InvalidArgumentError('Give all 64 hex digits of a hash that annal verify printed.');
}
