import { createHash, randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import pg from 'pg';
import { codeOf, refusal } from '../../../shared/errors.ts';

export type Server = {
  config: pg.ClientConfig;
  /** Names the database in messages, without its password. */
  label: string;
  /** Names this daemon in leases, and its connections to the server. */
  owner: string;
};

const CONNECT_MS = 4000;
const QUERY_MS = 20_000;
const KEEP_ALIVE_MS = 10_000;

export function serverAt(url: string, home: string): Server {
  const owner = ownerOf(home, url);
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  return {
    label: labelOf(url),
    owner,
    config: {
      connectionString: withLibpqRequire(url),
      application_name: owner,
      connectionTimeoutMillis: CONNECT_MS,
      query_timeout: QUERY_MS,
      keepAlive: true,
      keepAliveInitialDelayMillis: KEEP_ALIVE_MS,
      types,
    },
  };
}

/** `pg` takes `require` for `verify-full` unless it is told otherwise. Told so for other modes, it would refuse some. */
function withLibpqRequire(url: string): string {
  const query = new URLSearchParams(/\?(.*)/s.exec(url)?.[1]);
  const mode = query.getAll('sslmode').at(-1) ?? (query.has('ssl') ? undefined : process.env.PGSSLMODE);
  if (mode !== 'require' || query.has('uselibpqcompat')) return url;
  return `${url}${url.includes('?') ? '&' : '?'}sslmode=require&uselibpqcompat=true`;
}

function labelOf(url: string): string {
  // A later @ means that a password holds a bare / ? or #, and that part of it would be shown as the host or database.
  const isWellFormed = /^postgres(ql)?:\/\/[^/?#]*([/?][^@#]*)?$/i.test(url);
  const unusable = (cause: string): Error =>
    refusal(
      `ANNAL_DATABASE_URL cannot be used (${cause}).\nWrite it as postgres://user:password@host:5432/database, with special characters percent-encoded.`,
    );
  if (!isWellFormed) throw unusable('not a PostgreSQL URL');
  try {
    const { host, port, database } = new pg.Client({ connectionString: withLibpqRequire(url) });
    return `the PostgreSQL database at ${host}:${port}/${database}`;
  } catch (error) {
    throw unusable(codeOf(error) === 'ENOENT' ? 'a file that it names is missing' : 'it cannot be parsed');
  }
}

/**
 * Only one daemon at a time serves a URL from a home, so one that finds its own name on a lease knows that the holder
 * is dead. The host is part of the name because homes get copied, as into machine images.
 */
function ownerOf(home: string, url: string): string {
  const file = join(home, 'lease-owner');
  if (!existsSync(file)) {
    mkdirSync(home, { recursive: true, mode: 0o700 });
    writeFileSync(file, randomUUID(), { mode: 0o600 });
  }
  const digest = createHash('sha256').update(JSON.stringify([readFileSync(file, 'utf8'), hostname(), url]));
  return `annal-${digest.digest('hex').slice(0, 32)}`;
}
