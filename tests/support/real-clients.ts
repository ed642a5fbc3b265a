import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { withLock } from '../../scripts/build/lock.mjs';
import { PACKAGE_ROOT } from '../../shared/installation.ts';

const FOLDER = join(PACKAGE_ROOT, 'tests/clients/real');

/** Installs acpx and the Agent SDK, and returns the folder that they resolve from. Claude Code itself is left out. */
export async function realClients(): Promise<string> {
  const args = ['install', '--no-save', '--omit=optional', '--ignore-scripts', '--no-audit', '--no-fund'];
  await withLock(join(PACKAGE_ROOT, 'dist/.clients-lock'), async () =>
    execFileSync('npm', args, { cwd: FOLDER, stdio: 'pipe' }),
  );
  return FOLDER;
}
