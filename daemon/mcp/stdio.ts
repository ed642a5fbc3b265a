import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { isSpecType, type JSONRPCMessage, type Transport } from '@modelcontextprotocol/client';
import { failure } from '../../shared/errors.ts';
import { under, withUmask } from '../files/conditions.ts';
import { CALL_VARIABLE, daemonStartTick, signalGroup, tieLifeline } from '../tools/process/lifeline.ts';
import type { Launch } from './config.ts';
import { linesOf, parseMessage } from './messages.ts';

/** How long a server gets to exit after the end of its input, and again after SIGTERM. */
const GRACE_MS = 1000;

/**
 * A shell stays as the server's parent and bears the lifeline's mark, since a launcher may clear its own environment.
 * Bash is preferred because dash drops variables with such names as `a-b`. These flags keep it from reading any file.
 */
const PARENT = 'trap : TERM; shift; (exec "$@")';
const [SHELL, SHELL_FLAGS] = existsSync('/bin/bash') ? ['/bin/bash', ['--norc', '-p']] : ['/bin/sh', []];

export type Observer = { onStderr(text: string): void; onTooLarge(): void };

/** The SDK's own transport copies all of a message for each piece that arrives, and stops only the process that it started. */
export class StdioTransport implements Transport {
  onclose?: () => void;
  onmessage?: (message: JSONRPCMessage) => void;
  readonly #launch: Extract<Launch, { type: 'stdio' }>;
  readonly #observer: Observer;
  #server: { child: ChildProcessWithoutNullStreams; ended: Promise<unknown>; cut(): Promise<void> } | undefined;
  #closing: Promise<void> | undefined;

  constructor(launch: Extract<Launch, { type: 'stdio' }>, observer: Observer) {
    this.#launch = launch;
    this.#observer = observer;
  }

  async start(): Promise<void> {
    const { command, args, env, conditions, cwd } = this.#launch;
    if (!existsSync(cwd)) throw failure(`there is no directory ${cwd} to run it in`);
    const id = `mcp-${randomUUID()}-${daemonStartTick()}`;
    const { cut } = tieLifeline(id);
    try {
      const line = [...SHELL_FLAGS, '-c', PARENT, 'sh', `${CALL_VARIABLE}=${id}`, command, ...args];
      const child = withUmask(conditions, () =>
        spawn(...under(conditions, SHELL, line), { cwd, env: { ...env, [CALL_VARIABLE]: id }, detached: true }),
      );
      await once(child, 'spawn');
      // A server that stops reading is noticed by its exit, or by its silence.
      child.stdin.on('error', () => {});
      child.stderr.setEncoding('utf8').on('data', this.#observer.onStderr);
      const ended = Promise.allSettled([once(child, 'close'), this.#read(child.stdout)]);
      this.#server = { child, ended, cut };
      void ended.then(() => this.close());
    } catch (error) {
      await cut();
      throw error;
    }
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#server?.child.stdin.write(`${JSON.stringify(message)}\n`);
  }

  close(): Promise<void> {
    this.#closing ??= this.#stop().then(() => this.onclose?.());
    return this.#closing;
  }

  async #stop(): Promise<void> {
    if (!this.#server) return;
    const { child, ended, cut } = this.#server;
    const grace = (): Promise<unknown> => Promise.race([ended, sleep(GRACE_MS, undefined, { ref: false })]);
    child.stdin.end();
    await grace();
    if (signalGroup(child, 'SIGTERM')) await grace();
    await cut();
    child.stdout.destroy();
    child.stderr.destroy();
  }

  /** One message a line. Any other line is ignored, since servers print their logs there too. */
  async #read(output: Readable): Promise<void> {
    for await (const line of linesOf(output, this.#observer.onTooLarge)) {
      const message = await parseMessage(line);
      if (isSpecType.JSONRPCMessage(message)) this.onmessage?.(message);
    }
  }
}
