import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished, test } from 'vitest';
import { builtClient, until } from '../support/program.ts';
import { testWorld } from '../support/test-world.ts';
import type { World, WorldOptions } from '../support/world.ts';

const HAS_TMUX = spawnSync('tmux', ['-V']).status === 0;
/** Longer than the UI distrusts a key after a question has appeared. */
const READING_MS = 700;
/** A shell outlives the program, to show its exit code and whether it left the terminal's modes as they were. */
const SHELL = `modes=$(stty -g); sh -c 'echo $$ > "$0"; exec "$@"' "$0" "$@"; code=$?
[ "$modes" = "$(stty -g)" ] && state=restored; echo "[exit $code, $state]"; read _`;

/** `before` is run by the shell first. */
type Options = { columns?: number; env?: string[]; before?: string };

/** Annal in a real terminal: a session of a tmux server that belongs to one world. */
class Terminal {
  static #opened = 0;
  readonly #name = `terminal-${++Terminal.#opened}`;
  readonly #world: World;

  constructor(world: World, args: string[], { columns = 90, env = [], before = '' }: Options = {}) {
    this.#world = world;
    const size = ['-x', String(columns), '-y', '30'];
    const command = ['env', ...env, 'sh', '-c', `${before}\n${SHELL}`, `${this.#name}.pid`, builtClient(), ...args];
    tmux(world, 'new-session', '-d', '-s', this.#name, ...size, ...command);
  }

  get pid(): number {
    return Number(this.#world.read(`${this.#name}.pid`));
  }

  /** The screen and what has scrolled off it. With `-e`, also the styles. */
  text(...flags: string[]): string {
    return this.command('capture-pane', '-p', '-S', '-', ...flags);
  }

  async sees(wanted: string | RegExp): Promise<string> {
    const shows = (text: string): boolean => (typeof wanted === 'string' ? text.includes(wanted) : wanted.test(text));
    return until(String(wanted), () => [this.text()].find(shows)).catch((error: Error) => {
      throw new Error(`${error.message}\n${this.text()}`);
    });
  }

  async reads(question: string | RegExp): Promise<void> {
    await this.sees(question);
    await sleep(READING_MS);
  }

  type(text: string): void {
    this.command('send-keys', '-l', text);
  }

  press(...keys: string[]): void {
    this.command('send-keys', ...keys);
  }

  enter(text: string): void {
    this.type(text);
    this.press('Enter');
  }

  paste(text: string): void {
    tmux(this.#world, 'set-buffer', text);
    this.command('paste-buffer', '-p');
  }

  command(name: string, ...args: string[]): string {
    return tmux(this.#world, name, '-t', this.#name, ...args);
  }
}

function tmux({ root, env, cwd }: World, ...args: string[]): string {
  const server = ['-u', '-f', '/dev/null', '-S', join(root, 'tmux')];
  return spawnSync('tmux', [...server, ...args], { env, cwd, encoding: 'utf8' }).stdout;
}

type Open = (args?: string[], options?: Options) => Promise<Terminal>;

/** A test with a world, and a way to open terminals in it that waits for their first screen. */
export function terminalTest(
  name: string,
  body: (world: World, open: Open) => Promise<void>,
  options?: WorldOptions,
): void {
  test(name, async ({ skip }) => {
    skip(!HAS_TMUX, 'tmux is not installed');
    const world = await testWorld(options);
    onTestFinished(async () => {
      tmux(world, 'kill-server');
      await world.run(['daemon', 'stop']);
    });
    await body(world, async (args = [], size = {}) => {
      const terminal = new Terminal(world, args, size);
      await terminal.sees(/\S/);
      return terminal;
    });
  });
}
