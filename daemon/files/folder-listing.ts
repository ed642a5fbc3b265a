import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rgPath } from '@vscode/ripgrep';
import { oneLine } from '../../shared/escape.ts';
import { pacer } from './pace.ts';

const MOST_SHOWN = 200;
const MOST_READ = 10_000;
const TIMEOUT_MS = 3000;
const FLAGS = ['--hidden', '--no-require-git', '--glob=!.git'];

/** The files that ripgrep would search, given these arguments. Links are left out. */
export async function filesIn(
  folder: string,
  userHome: string | undefined,
  args: string[],
): Promise<{ files: string[]; whole: boolean }> {
  // The home holds git's global list of ignored files.
  const options = { cwd: folder, env: { HOME: userHome }, timeout: TIMEOUT_MS };
  const ripgrep = spawn(rgPath, ['--files', '--null', '--no-config', ...args], {
    ...options,
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  await once(ripgrep, 'spawn');
  let files: string[] = [];
  let rest = '';
  for await (const piece of ripgrep.stdout.setEncoding('utf8')) {
    files = files.concat(`${rest}${piece}`.split('\0'));
    rest = files.pop() ?? '';
    if (files.length > MOST_READ) ripgrep.kill();
  }
  return { files, whole: !ripgrep.killed };
}

/** What a folder holds, a name to a line. Where that is too much, what is nearest its top. */
export async function listFolder(
  folder: string,
  userHome: string,
  isDenied: (name: string) => boolean,
): Promise<string> {
  const { files, whole } = await filesIn(folder, userHome, FLAGS);
  const levels: Set<string>[] = [];
  const pause = pacer();
  for (const file of files) {
    await pause();
    if (isDenied(file)) continue;
    let name = '';
    for (const [depth, part] of file.split(/(?<=\/)/).entries()) {
      name += part;
      levels[depth] = (levels[depth] ?? new Set<string>()).add(name);
    }
  }
  const names = levels.flatMap((level) => [...level].sort());
  const lines = names.slice(0, MOST_SHOWN).sort().map(oneLine);
  if (!whole || names.length > MOST_SHOWN) lines.push('[There is more. Glob finds the rest.]');
  return lines.join('\n') || '[No files.]';
}
