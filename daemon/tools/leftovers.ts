import { rm } from 'node:fs/promises';
import { basename } from 'node:path';
import { abandonedPaths } from '../files/home-folders.ts';

/** Clears up after a daemon that was killed. Its tools are stopped by their lifelines, unless those were killed too. */
export async function stopLeftovers(home: string): Promise<void> {
  for (const path of abandonedPaths(home)) {
    if (/-call-\d+$/.test(path)) {
      const { tieLifeline } = await import('./process/lifeline.ts');
      await tieLifeline(basename(path)).cut();
    }
    await rm(path, { recursive: true, force: true });
  }
}
