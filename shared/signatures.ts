// OpenSSH signatures, for approvals and seals. Node cannot load an OpenSSH key, and one may live in an agent.
import { execFile, spawnSync } from 'node:child_process';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { codeOf, failure, refusal } from './errors.ts';
import type { Signed } from './events/step.ts';
import type { Environment } from './protocol/frames.ts';

/** Keeps out a signature that was made for anything else. Within it, a text's first word says what it is. */
const NAMESPACE = 'annal';
const TIMEOUT_MS = 10_000;

/** The key never leaves this process's machine, and its passphrase is asked for on the terminal. */
export function sign(text: string, key: string): string {
  const args = ['-Y', 'sign', '-q', '-n', NAMESPACE, '-f', key];
  const { error, status, stdout, stderr } = spawnSync('ssh-keygen', args, { input: text, encoding: 'utf8' });
  if (status === 0) return stdout;
  if (status === null && error) throw refusal('signing needs ssh-keygen, which could not be run. Install OpenSSH.');
  throw refusal(
    `ssh-keygen could not sign with ${key}: ${stderr.trim()}\nGive a private key, or the .pub file of one in your agent.`,
  );
}

/** Null where it says no. */
function sshKeygen(args: string[], input: string | Buffer, { PATH = '' }: Environment): Promise<string | null> {
  return new Promise((resolve, reject) => {
    const options = { env: { PATH: `${PATH}:/usr/bin:/bin`.replace(/^:/, ''), TZ: 'UTC' }, timeout: TIMEOUT_MS };
    const child = execFile('ssh-keygen', ['-Y', ...args], options, (error, stdout) => {
      if (codeOf(error) === 'ENOENT')
        reject(failure('signatures are checked by ssh-keygen, which was not found. Install OpenSSH 8.9 or later.'));
      else resolve(error ? null : stdout);
    });
    child.stdin?.on('error', () => {}).end(input);
  });
}

type Claim = { text: string | Buffer; signature: string; allowed: string; time: string };

/** The names that a line of signers begins with. */
const namesIn = (line: string): string | undefined => /^\s*(?:"([^"]*)"|(\S+))/.exec(line)?.findLast(Boolean);

/**
 * Who of the `allowed` signers made this signature of the text, with a key that was valid at that `time`. It is
 * `unlisted` if no line lets its key sign for Annal, and `bad` if the key is listed and it is not of this text.
 */
export async function checkSignature(
  { text, signature, allowed, time }: Claim,
  env: Environment,
): Promise<Signed | 'unlisted' | 'bad'> {
  const folder = await mkdtemp(join(tmpdir(), 'annal-signers-'));
  const [list, file] = [join(folder, 'allowed'), join(folder, 'signature')];
  const given = ['-f', list, '-s', file, `-Overify-time=${time.replace(/\D/g, '').slice(0, 14)}`];
  const among = async (lines: string[]): Promise<Signed | 'unlisted' | 'bad'> => {
    await writeFile(list, lines.join('\n'));
    const names = (await sshKeygen(['find-principals', ...given], '', env))?.split('\n').filter(Boolean) ?? [];
    const [name, principal] = [names.find((one) => !one.startsWith('!')), names.join(',')];
    if (!name) return 'unlisted';
    const verdict = await sshKeygen(['verify', ...given, '-n', NAMESPACE, '-I', name], text, env);
    const fingerprint = verdict && /SHA256:\S+\s*$/.exec(verdict)?.[0].trim();
    if (fingerprint) return { signature, principal, fingerprint };
    if ((await sshKeygen(['check-novalidate', '-s', file, '-n', NAMESPACE], text, env)) === null) return 'bad';
    // find-principals stops at the key's first line, even one that keeps it to another namespace, such as git's.
    const rest = lines.filter((line) => namesIn(line) !== principal);
    return rest.length < lines.length ? among(rest) : 'unlisted';
  };
  try {
    await writeFile(file, signature);
    return await among(allowed.split('\n'));
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
