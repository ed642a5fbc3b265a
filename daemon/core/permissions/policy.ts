import type { PermissionMode } from '../../../shared/events/values.ts';

export type Policy = {
  mode: PermissionMode;
  allow: string[];
  ask: string[];
  deny: string[];
  cwd: string;
  /** The user's home, for `~/` in a rule. */
  home: string;
  /** From `--add-dir`: free to read. */
  addedDirs: string[];
  /** The session's work and output folders: free to read and write. */
  ownDirs: string[];
  /** Attached and spilled files, by real path. */
  readable: string[];
};
