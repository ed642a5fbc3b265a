import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { refusal } from '../../../shared/errors.ts';

/** The text as the user's own editor leaves it. That must have the terminal. */
export async function editExternally(text: string): Promise<string> {
  const editor = process.env.VISUAL || process.env.EDITOR || 'vi';
  const folder = await mkdtemp(join(tmpdir(), 'annal-'));
  const file = join(folder, 'prompt.md');
  // Ctrl-C is then the editor's, though it is sent to both.
  const ignore = (): void => {};
  process.on('SIGINT', ignore);
  try {
    await writeFile(file, text && `${text}\n`);
    // The variable holds a command, which may have flags.
    const [code, signal] = await once(
      spawn('/bin/sh', ['-c', `${editor} "$1"`, 'sh', file], { stdio: 'inherit' }),
      'exit',
    );
    if (code === 0) return (await readFile(file, 'utf8')).replace(/\r?\n$/, '');
    const ending = signal ?? `exit code ${code}`;
    throw refusal(
      `The editor "${editor}" ended with ${ending}, so the text is unchanged. VISUAL or EDITOR names another.`,
    );
  } finally {
    process.off('SIGINT', ignore);
    await rm(folder, { recursive: true, force: true });
  }
}
