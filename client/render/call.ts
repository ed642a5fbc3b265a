import type { JsonObject } from '../../shared/events/values.ts';
import { clip } from './words.ts';

/** The input that says most about a call, for the tools that have one. */
const SUBJECTS = ['command', 'file_path', 'pattern', 'skill'];

/** `Bash(git status)` */
export function describeCall({ name, input }: { name: string; input: JsonObject }): string {
  const subject = SUBJECTS.map((key) => input[key]).find((value) => typeof value === 'string');
  return `${clip(name)}(${clip(subject ?? JSON.stringify(input))})`;
}
