import { type ChildProcess, execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type Server } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';

export const PASSWORD = 'throw-away-password';
const DEBIAN = '/usr/lib/postgresql';

/** A PostgreSQL server of its own on loopback, in a temporary folder. */
export class Cluster {
  readonly #folder = mkdtempSync(join(tmpdir(), 'annal-postgres-'));
  readonly #data = join(this.#folder, 'data');
  readonly #programs = findPrograms();
  readonly #options = { ...serverAccount(), cwd: this.#folder, env: { PATH: process.env.PATH, LC_ALL: 'C' } };
  readonly #kill = (): void => void this.#server?.kill('SIGQUIT');
  #server: ChildProcess | undefined;
  #port = 0;
  #databases = 0;

  static async create(): Promise<Cluster> {
    const cluster = new Cluster();
    await cluster.#initialise();
    await cluster.start();
    return cluster;
  }

  /** Returns the URL of a new, empty database. */
  async createDatabase(options = ''): Promise<string> {
    const name = `test_${++this.#databases}`;
    await query(this.#url('postgres'), `CREATE DATABASE ${name} ${options}`);
    return this.#url(name);
  }

  /** Starts again after `stop`, on the same port and data. */
  async start(): Promise<void> {
    const settings = ['-D', this.#data, '-h', '127.0.0.1', '-p', String(this.#port), '-k', ''];
    const server = spawn(join(this.#programs, 'postgres'), settings, {
      ...this.#options,
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    this.#server = server;
    let log = '';
    await new Promise<void>((ready, fail) => {
      server.on('error', fail).on('exit', () => fail(new Error(`PostgreSQL did not start:\n${log}`)));
      server.stderr.on('data', (chunk) => {
        log = (log + chunk).slice(-10_000);
        if (log.includes('ready to accept connections')) ready();
      });
    });
  }

  /** `crash` skips the orderly shutdown, so the next start has to recover. */
  async stop(how: 'fast' | 'crash' = 'fast'): Promise<void> {
    const server = this.#server;
    this.#server = undefined;
    if (server?.kill(how === 'fast' ? 'SIGINT' : 'SIGQUIT')) await once(server, 'exit');
  }

  /** Starts again, with TLS on offer. */
  async useTls(key: Buffer, certificate: Buffer): Promise<void> {
    await this.stop();
    const { uid = -1, gid = -1 } = this.#options;
    const files = { 'server.key': key, 'server.crt': certificate, 'postgresql.auto.conf': 'ssl = on' };
    for (const [name, content] of Object.entries(files)) {
      writeFileSync(join(this.#data, name), content, { mode: 0o600 });
      chownSync(join(this.#data, name), uid, gid);
    }
    await this.start();
  }

  async remove(): Promise<void> {
    await this.stop('crash');
    process.off('exit', this.#kill);
    rmSync(this.#folder, { recursive: true, force: true });
  }

  async #initialise(): Promise<void> {
    const { uid, gid } = this.#options;
    if (uid !== undefined && gid !== undefined) chownSync(this.#folder, uid, gid);
    const passwordFile = join(this.#folder, 'password');
    writeFileSync(passwordFile, PASSWORD);
    const flags = [
      '-D',
      this.#data,
      '-U',
      'annal',
      '-E',
      'UTF8',
      '-A',
      'scram-sha-256',
      '--pwfile',
      passwordFile,
      '--no-sync',
    ];
    await promisify(execFile)(join(this.#programs, 'initdb'), flags, this.#options);
    const probe = createServer();
    this.#port = await listenOnLoopback(probe);
    await once(probe.close(), 'close');
    process.on('exit', this.#kill);
  }

  #url(database: string): string {
    return `postgres://annal:${PASSWORD}@127.0.0.1:${this.#port}/${database}`;
  }
}

/** Runs statements on a connection of their own. Returns the rows of a lone statement. */
export async function query(url: string, statements: string): Promise<pg.QueryResultRow[]> {
  const client = new pg.Client({ connectionString: url, options: '-c search_path=annal', ssl: false });
  await client.connect();
  return (await client.query(statements).finally(() => client.end())).rows;
}

export async function listenOnLoopback(server: Server): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const address = server.address();
  if (address === null || typeof address === 'string') throw new Error('the server has no port');
  return address.port;
}

function findPrograms(): string {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => Number(b) - Number(a)) : [];
  const folders = [
    ...versions.map((version) => join(DEBIAN, version, 'bin')),
    ...(process.env.PATH ?? '').split(delimiter),
  ];
  const found = folders.find((folder) => ['initdb', 'postgres'].every((name) => existsSync(join(folder, name))));
  if (found === undefined) throw new Error('No PostgreSQL server was found. Install one, and put its initdb on PATH.');
  return found;
}

/** PostgreSQL refuses to run as root. */
export function serverAccount(): { uid?: number; gid?: number } {
  if (process.getuid?.() !== 0) return {};
  const idOf = (flag: string): number => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }));
  return { uid: idOf('-u'), gid: idOf('-g') };
}
