// The checkpoints at the two ends of a span.
import type { Caller } from '../caller.ts';
import { accessFor } from './access.ts';
import { pruneSoon } from './forget.ts';
import { Repository } from './repository.ts';
import { type Checkpoint, takeCheckpoint } from './take.ts';

/** Whoever opens a span. `added` are the other folders that its commands may write to. */
type Opener = Pick<Caller, 'env' | 'conditions' | 'signal'> & { added: string[] };

export async function checkpointOf(
  home: string,
  root: string,
  session: string,
  opener: Opener | null,
): Promise<Checkpoint> {
  const repository = Repository.of(home, root);
  const access = opener && (await accessFor(home, root, opener, opener.added));
  return repository
    .alone(() => {
      if (access) repository.prepare(access);
      return takeCheckpoint({ repository, home, root }, session, opener?.signal);
    })
    .finally(() => opener || pruneSoon(home));
}
