import type { Command, Redirect } from 'unbash';
import type { Environment } from '../../../shared/protocol/frames.ts';
import { expandWord } from './words.ts';

const NO_FILE = /^\/dev\/(null|stdout|stderr|fd\/[12])$/;
/** Bash opens a connection for these, whichever way the arrow points. */
const NETWORK = /^\/dev\/(tcp|udp)\//;

/** The file that a redirection writes, expanded as far as it can be; null if it writes none. */
export function writtenFile({ operator, target }: Redirect, variables: Environment): string | null {
  if (target === undefined) return null;
  const file = expandWord(target, variables);
  if (operator === '<' || operator === '<&') return NETWORK.test(file) ? file : null;
  const isDescriptor = operator === '>&' && /^(\d+-?|-)$/.test(file);
  const isPipe = target.parts?.length === 1 && target.parts[0]?.type === 'ProcessSubstitution';
  return isDescriptor || isPipe || NO_FILE.test(file) ? null : file;
}

/** The text of a command's here-documents and here-strings. */
export function inlineInput(command: Command): string[] {
  return command.redirects.flatMap((redirect) => {
    if (redirect.type === 'HereDoc') return redirect.body.text;
    return redirect.type === 'HereString' ? (redirect.target?.value ?? []) : [];
  });
}
