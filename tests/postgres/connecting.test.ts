import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { messageOf } from '../../shared/errors.ts';
import { openForTest, temporaryHome } from '../store/place.ts';
import { listenOnLoopback, PASSWORD, query, serverAccount } from './cluster.ts';
import { clusterForFile } from './file-cluster.ts';

const PGBOUNCER = '/usr/sbin/pgbouncer';
const cluster = await clusterForFile();
const outcomeOf = (url: string) => openForTest(temporaryHome(), url).then(() => 'opened', messageOf);

function selfSigned(): { key: string; certificate: string } {
  const folder = temporaryHome();
  const [key, certificate] = [join(folder, 'key'), join(folder, 'certificate')];
  const flags = '-x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=elsewhere'.split(' ');
  execFileSync('openssl', ['req', ...flags, '-keyout', key, '-out', certificate], { stdio: 'ignore' });
  return { key, certificate };
}

test('sslmode=require insists on encryption, and checks the certificate only against a root that is given', async () => {
  const url = await cluster.createDatabase();
  expect(await outcomeOf(`${url}?sslmode=require`)).toContain('does not support SSL');
  const { key, certificate } = selfSigned();
  await cluster.useTls(readFileSync(key), readFileSync(certificate));
  expect(await outcomeOf(`${url}?sslmode=require`)).toBe('opened');
  expect(await outcomeOf(`${url}?sslmode=require&sslrootcert=${certificate}`)).toBe('opened');
  expect(await outcomeOf(`${url}?sslmode=require&sslrootcert=${selfSigned().certificate}`)).toContain('certificate');
  expect(await outcomeOf(`${url}?sslmode=verify-full`)).toContain('certificate');

  vi.stubEnv('PGSSLMODE', 'require');
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(await outcomeOf(url)).toBe('opened');
  expect(await outcomeOf(`${url}?sslmode=verify-full`)).toContain('certificate');
});

async function pooled(direct: string, settings: string): Promise<string> {
  const [url, folder, probe] = [new URL(direct), temporaryHome(), createServer()];
  const port = await listenOnLoopback(probe);
  await once(probe.close(), 'close');
  const file = join(folder, 'pgbouncer.ini');
  const databases = `* = host=127.0.0.1 port=${url.port} user=annal password=${PASSWORD}`;
  const own = `listen_addr = 127.0.0.1\nlisten_port = ${port}\nunix_socket_dir =\nauth_type = any\n${settings}`;
  writeFileSync(file, `[databases]\n${databases}\n[pgbouncer]\n${own}\n`);
  chmodSync(folder, 0o755);
  const pooler = spawn(PGBOUNCER, [file], { ...serverAccount(), env: {} });
  onTestFinished(() => void pooler.kill('SIGKILL'));
  for await (const chunk of pooler.stderr.iterator({ destroyOnReturn: false })) if (/process up/.test(chunk)) break;
  pooler.stderr.resume();
  url.port = String(port);
  return url.href;
}

test
  .skipIf(!existsSync(PGBOUNCER))
  .for(['pool_mode = transaction', 'pool_mode = transaction\nserver_round_robin = 1', 'pool_mode = statement'])(
  'a pooler with %j is refused, and is left as it was',
  async (settings) => {
    const url = await pooled(await cluster.createDatabase(), `${settings}\nignore_startup_parameters = options`);
    await Promise.all([1, 2, 3].map(() => query(url, 'SELECT pg_sleep(0.2)')));
    expect(await outcomeOf(url)).toMatch(/pooler in transaction or statement mode.*\n.*session mode/);
    expect(await query(url, 'SHOW enable_seqscan')).toEqual([{ enable_seqscan: 'on' }]);
  },
);

test.skipIf(!existsSync(PGBOUNCER))('a pooler in session mode is taken', async () => {
  expect(await outcomeOf(await pooled(await cluster.createDatabase(), 'pool_mode = session'))).toBe('opened');
});
