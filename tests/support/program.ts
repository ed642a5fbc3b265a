import { type ChildProcessWithoutNullStreams, execFileSync, spawn, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { PACKAGE_ROOT } from '../../shared/installation.ts';

let built: string | undefined;

/** The client of today's sources, built if need be. It stays the same build even if they change during a test. */
export function builtClient(): string {
  const setup = join(PACKAGE_ROOT, 'scripts/setup.mjs');
  built ??= execFileSync(process.execPath, [setup, '--print-client'], { encoding: 'utf8' }).trim();
  return built;
}

/** One run of a program. `out` and `err` grow as it writes. */
export class Run {
  readonly child: ChildProcessWithoutNullStreams;
  /** Resolves once it has exited and closed both pipes. */
  readonly done: Promise<Run>;
  out = '';
  err = '';
  /** Its exit code, or the signal that ended it. */
  code: number | string | null = null;

  /** With `stdin` null, its standard input stays open. */
  constructor(program: string, args: string[], place: { cwd: string; env: NodeJS.ProcessEnv }, stdin: string | null) {
    this.child = spawn(program, args, place);
    this.child.stdin.on('error', () => {});
    if (stdin !== null) this.child.stdin.end(stdin);
    for (const name of ['out', 'err'] as const) {
      this.child[`std${name}`].setEncoding('utf8').on('data', (text: string) => {
        this[name] += text;
      });
    }
    this.done = new Promise((resolve, reject) => {
      this.child.on('error', reject).on('close', (code, signal) => {
        this.code = code ?? signal;
        resolve(this);
      });
    });
  }
}

export function isAlive(pid: number): boolean {
  const state = spawnSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' }).stdout.trim();
  return state !== '' && !state.startsWith('Z');
}

/** Polls until `check` gives something truthy, and returns that. */
export async function until<T>(what: string, check: () => T | Promise<T>): Promise<NonNullable<T>> {
  for (const deadline = Date.now() + 30_000; Date.now() < deadline; await sleep(20)) {
    const value = await check();
    if (value) return value;
  }
  throw new Error(`Gave up waiting for ${what}.`);
}
