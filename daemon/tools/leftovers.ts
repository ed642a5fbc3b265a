import { rm } from 'node:fs/promises';
import { basename } from 'node:path';
import { abandonedDrafts } from '../files/drafts.ts';

/** Clears up after a daemon that was killed. Its tools are stopped by their lifelines, unless those were killed too. */
export async function stopLeftovers(home: string): Promise<void> {
  for (const draft of abandonedDrafts(home)) {
    if (/-call-\d+$/.test(draft)) {
      const { tieLifeline } = await import('./process/lifeline.ts');
      await tieLifeline(basename(draft)).cut();
    }
    await rm(draft, { recursive: true, force: true });
  }
}
