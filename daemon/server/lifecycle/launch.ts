import { closeSync, readFileSync, writeSync } from 'node:fs';
import { annalHome } from '../../../shared/home.ts';
import { REPORT_FD } from '../../../shared/protocol/wire.ts';
import { socketPath } from '../../../shared/socket-path.ts';

/** All that the daemon learns from the client that starts it. */
export type Launch = { home: string; socket: string; databaseUrl: string | null; idleSeconds: number };

export function readLaunch(): Launch {
  const home = annalHome(process.env);
  return {
    home,
    socket: socketPath(home, process.env),
    databaseUrl: readFileSync(0, 'utf8') || null,
    idleSeconds: Number(process.env.ANNAL_IDLE_SECONDS),
  };
}

export function report(text: string): void {
  try {
    writeSync(REPORT_FD, text);
  } catch {
    // The client that started us has left. Others may come.
  }
}

export const endReport = (): void => closeSync(REPORT_FD);
