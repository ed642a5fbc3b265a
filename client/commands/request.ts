import type { Command } from 'commander';
import { wholeNumber } from '../arguments/values.ts';
import { warn } from '../io/output.ts';
import { ask } from '../requests/ask.ts';
import { examples, sessionArgument } from './parts.ts';

export function defineRequest(command: Command): void {
  command
    .description('print the body of a model request, byte for byte as it was sent')
    .addArgument(sessionArgument())
    .argument('[n]', 'which request, from 1 (default: the last)', wholeNumber(1))
    .addHelpText('after', examples('annal request research 1 | jq .messages'))
    .action(async (session: string, number: number | undefined) => {
      const { redacted } = await ask('request', { session, number });
      if (redacted) warn('text in this request has been redacted since, so these are not the bytes that were sent.');
    });
}
