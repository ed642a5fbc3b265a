import { isatty } from 'node:tty';
import { STDIN, STDOUT } from '../io/output.ts';
import type { runInteractive } from '../tui/index.ts';

export const atTerminal = (): boolean => isatty(STDIN) && isatty(STDOUT);

/** The only way into the terminal UI, so that nothing else pays for loading it. */
export async function interact(start: Parameters<typeof runInteractive>[0]): Promise<void> {
  const tui = await import('../tui/index.ts');
  process.exitCode = await tui.runInteractive(start);
}
