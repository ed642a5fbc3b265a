import type { Command } from 'commander';

type Load = () => Promise<{ define(command: Command): void }>;

/** Every command, in the order of `--help`. Each is loaded only when it is used. */
export const COMMANDS = new Map<string, Load>([
  ['sessions', () => import('./sessions.ts')],
  ['status', () => import('./status.ts')],
  ['attach', () => import('./attach.ts')],
  ['cancel', () => import('./cancel.ts')],
  ['log', () => import('./log.ts')],
  ['search', () => import('./search.ts')],
  ['runs', () => import('./runs.ts')],
  ['run', () => import('./run.ts')],
  ['request', () => import('./request.ts')],
  ['verify', () => import('./verify.ts')],
  ['replay', () => import('./replay.ts')],
  ['rerun', () => import('./rerun.ts')],
  ['export', () => import('./export.ts')],
  ['import', () => import('./import.ts')],
  ['redact', () => import('./redact.ts')],
  ['delete', () => import('./delete.ts')],
  ['state', () => import('./state.ts')],
  ['skills', () => import('./skills.ts')],
  ['trust', () => import('./trust.ts')],
  ['daemon', () => import('./daemon.ts')],
  ['doctor', () => import('./doctor.ts')],
  ['backup', () => import('./backup.ts')],
  ['completion', () => import('./completion.ts')],
  ['help', () => import('./help.ts')],
]);

export const commandNames = (): string[] => [...COMMANDS.keys()];
