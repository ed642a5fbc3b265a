import { appendFileSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { failure, messageOf } from '../../shared/errors.ts';

/** A private temporary file that lasts as long as this process. */
export class Spool {
  readonly path: string;

  constructor() {
    const folder = orExplain(() => mkdtempSync(join(process.env.TMPDIR || '/tmp', 'annal-stdin-')));
    const remove = (): void => rmSync(folder, { recursive: true, force: true });
    this.path = join(folder, 'stdin');
    process.once('exit', remove);
    for (const signal of ['SIGHUP', 'SIGTERM', 'SIGQUIT']) {
      process.once(signal, () => {
        remove();
        process.kill(process.pid, signal);
      });
    }
  }

  write(chunks: readonly Buffer[]): void {
    for (const chunk of chunks) orExplain(() => appendFileSync(this.path, chunk, { mode: 0o600 }));
  }
}

function orExplain<T>(action: () => T): T {
  try {
    return action();
  } catch (error) {
    throw failure(`cannot keep the piped data: ${messageOf(error)}. Set TMPDIR to a directory with room.`);
  }
}
