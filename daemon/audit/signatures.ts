import type { Event } from '../../shared/events/index.ts';
import type { ApproveQuestion } from '../../shared/events/question.ts';
import type { Signed } from '../../shared/events/step.ts';
import type { Environment } from '../../shared/protocol/frames.ts';
import { checkSignature } from '../../shared/signatures.ts';
import { signedText } from '../../shared/steps.ts';

type Claim = { signature: string; reason: string | null; time: string };

/** Who of the question's signers made this signature, with a key that was valid at that `time`. Null if none did. */
export async function signerOf(
  question: ApproveQuestion,
  { signature, reason, time }: Claim,
  env: Environment,
): Promise<Signed | null> {
  const allowed = question.signers?.allowed ?? '';
  const signed = await checkSignature({ text: signedText(question, reason), signature, allowed, time }, env);
  return typeof signed === 'string' ? null : signed;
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
