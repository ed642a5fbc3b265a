// CLAUDE_ENV_FILE: what a SessionStart hook leaves for later Bash calls.
import { join } from 'node:path';
import type { Hook } from '../../../shared/events/hook.ts';
import type { Setup } from '../../../shared/events/session.ts';
import { identityOf } from '../../core/hooks/state.ts';
import { sha256 } from '../../files/hash.ts';

/** It lies beside the work folder, in which a model may write unasked. */
export const envFileOf = (hook: Hook, { folders }: Setup): string =>
  join(`${folders.work}.env`, `${sha256(identityOf(hook)).slice(0, 16)}.sh`);

/** Only those of hooks that may still run. */
export const envFilesOf = (setup: Setup): string[] =>
  (setup.hooks ?? []).flatMap((hook) => (hook.event === 'SessionStart' ? envFileOf(hook, setup) : []));
