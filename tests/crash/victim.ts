import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { connect } from 'node:net';
import { dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { Connection, ConnectionLost } from '../../client/connection/connection.ts';
import { Link } from '../../client/connection/link.ts';
import { PROTOCOL_VERSION, READY, REPORT_FD } from '../../shared/protocol/wire.ts';
import { builtClient } from '../support/program.ts';
import type { World } from '../support/world.ts';

/** The built daemon as a child process, so that the moment and the manner of its death are known. */
export class Victim {
  /** The signal or the exit code that ended it. */
  readonly ended: Promise<string>;
  /** Whether it was `kill` that ended it, rather than a fault point. */
  struck = false;
  readonly #world: World;
  readonly #socket: string;
  readonly #child: ChildProcess;
  readonly #report: Promise<string>;

  constructor(world: World, databaseUrl: string, faultPoint: string) {
    mkdirSync(world.annalHome, { recursive: true, mode: 0o700 });
    this.#world = world;
    this.#socket = join(world.annalHome, 'daemon.sock');
    const env = { ANNAL_HOME: world.annalHome, ANNAL_SOCKET: this.#socket, ANNAL_IDLE_SECONDS: '60' };
    this.#child = spawn(process.execPath, [join(dirname(builtClient()), 'daemon.cjs')], {
      cwd: '/',
      env: { ...env, ANNAL_FAULT_POINT: faultPoint },
      stdio: ['pipe', 'ignore', 'inherit', 'pipe'],
    });
    this.#child.stdin?.on('error', () => {}).end(databaseUrl);
    const report = this.#child.stdio[REPORT_FD];
    this.#report = report instanceof Readable ? text(report).catch(() => '') : Promise.resolve('');
    this.ended = once(this.#child, 'exit').then(([code, signal]) => String(signal ?? code));
  }

  kill(): void {
    this.struck = this.#child.kill('SIGKILL') || this.struck;
  }

  /** A new client. It throws `ConnectionLost` if the daemon has died. */
  async connect(): Promise<Connection> {
    const report = await this.#report;
    if (report !== READY) throw report ? new Error(`the daemon did not start: ${report}`) : new ConnectionLost(false);
    const link = new Link(connect(this.#socket));
    const { cwd, env } = this.#world;
    const hello = { type: 'hello', protocol: PROTOCOL_VERSION, cwd, env };
    if (await link.opened) link.send(JSON.stringify(hello));
    if (!(await link.next())) throw new ConnectionLost(false);
    return new Connection(link);
  }
}
