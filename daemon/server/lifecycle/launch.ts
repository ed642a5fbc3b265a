import { closeSync, readFileSync, writeSync } from 'node:fs';
import { annalHome, socketPath } from '../../../shared/home.ts';
import { REPORT_FD } from '../../../shared/protocol/wire.ts';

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

/** Started by hand, the descriptor is Node's own, and must not be closed. */
let isHeard = false;

export function report(text: string): void {
  try {
    writeSync(REPORT_FD, text);
    isHeard = true;
  } catch {
    // The client that started us has left. Others may come.
  }
}

export function endReport(): void {
  if (isHeard) closeSync(REPORT_FD);
}
