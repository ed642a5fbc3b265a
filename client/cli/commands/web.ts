import { once } from 'node:events';
import type { Command } from 'commander';
import { refusal } from '../../../shared/errors.ts';
import type { Client } from '../../connection/client.ts';
import { wholeNumber } from '../arguments/values.ts';
import { examples, type JsonFlag, jsonOption, show } from './parts.ts';

type Flags = JsonFlag & { port?: number; open: boolean; readOnly?: true };

export function defineWeb(command: Command, client: Client): void {
  command
    .description('serve a page for watching, approving and auditing, on this machine only')
    .option('--port <n>', 'where to listen; 0 is any (default: 4127, if it is free)', wholeNumber(0))
    .option('--no-open', 'only print the address')
    .option('--read-only', 'for an auditor: nothing can be sent or changed')
    .addOption(jsonOption())
    .addHelpText('after', examples('annal web', 'annal web --read-only --no-open'))
    .action(async (flags: Flags) => {
      if (flags.port !== undefined && flags.port > 65_535) throw refusal('--port is over 65535. Give a lower one.');
      const { serve } = await import('../../web/server/server.ts');
      await client.connect();
      const url = await serve(client, { port: flags.port, readOnly: flags.readOnly ?? false });
      show({ url }, flags, () => [`Annal is at ${url}`, 'Keep that address to yourself. Ctrl-C stops it.']);
      if (flags.open) (await import('../../web/server/open-browser.ts')).openBrowser(url);
      await Promise.race(['SIGTERM', 'SIGHUP'].map((signal) => once(process, signal)));
    });
}
