import { execFile } from 'node:child_process';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { codeOf, failure } from '../../shared/errors.ts';
import type { Event } from '../../shared/events/index.ts';
import type { ApproveQuestion } from '../../shared/events/question.ts';
import type { Signed } from '../../shared/events/step.ts';
import type { Environment } from '../../shared/protocol/frames.ts';
import { SIGNATURE_NAMESPACE, signedText } from '../../shared/steps.ts';

const TIMEOUT_MS = 10_000;

/** Null where it says no. */
function sshKeygen(args: string[], input: string, { PATH = '' }: Environment): Promise<string | null> {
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

type Claim = { signature: string; reason: string | null; time: string };

/** Who of the question's signers made this signature, with a key that was valid at that `time`. Null if none did. */
export async function signerOf(
  question: ApproveQuestion,
  { signature, reason, time }: Claim,
  env: Environment,
): Promise<Signed | null> {
  const folder = await mkdtemp(join(tmpdir(), 'annal-signers-'));
  try {
    const [list, file] = [join(folder, 'allowed'), join(folder, 'signature')];
    await Promise.all([writeFile(list, question.signers?.allowed ?? ''), writeFile(file, signature)]);
    const given = ['-f', list, '-s', file, `-Overify-time=${time.replace(/\D/g, '').slice(0, 14)}`];
    const names = (await sshKeygen(['find-principals', ...given], '', env))?.split('\n').filter(Boolean) ?? [];
    const [name] = names;
    const verdict =
      name &&
      (await sshKeygen(['verify', ...given, '-n', SIGNATURE_NAMESPACE, '-I', name], signedText(question, reason), env));
    const fingerprint = verdict && /SHA256:\S+\s*$/.exec(verdict)?.[0].trim();
    return fingerprint ? { signature, principal: names.join(','), fingerprint } : null;
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** Checks the approvals among a session's events, which it is given in order. */
export class SignatureCheck {
  readonly #env: Environment;
  #asked: Event<'question.asked'> | undefined;

  constructor(env: Environment) {
    this.#env = env;
  }

  /** What is wrong with the event, if anything. A signature cannot be checked once the text that it covers `isRedacted`. */
  async problemOf(event: Event, isRedacted: (seq: number) => boolean): Promise<string | null> {
    if (event.type === 'question.asked' && event.data.kind === 'approve') this.#asked = event;
    if (event.type !== 'approval.given') return null;
    const { question: id, signed, reason } = event.data;
    const question = this.#asked?.data;
    if (question?.kind !== 'approve' || question.id !== id) return `it approves question ${id}, which was not open`;
    if (!question.signers) return null;
    if (!signed) return 'it is an approval with no signature, where one is needed';
    if (isRedacted(event.seq) || isRedacted(this.#asked?.seq ?? 0)) return null;
    const found = await signerOf(question, { signature: signed.signature, reason, time: event.time }, this.#env);
    const isSame = found?.principal === signed.principal && found.fingerprint === signed.fingerprint;
    return isSame ? null : `its signature is not that of ${signed.principal} over question ${id}`;
  }
}
