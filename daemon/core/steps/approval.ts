import { createHash } from 'node:crypto';
import type { Data } from '../../../shared/events/index.ts';
import type { ApproveQuestion } from '../../../shared/events/question.ts';
import type { FlowStep, StepOf } from '../../../shared/events/skill.ts';
import { changedPaths } from '../../../shared/runs.ts';
import { who } from '../../../shared/wording.ts';
import type { Draft } from '../draft.ts';
import { filledIn, knownLines, paragraphs } from '../flow/questions.ts';
import { coveredFiles, type Run } from '../flow/run.ts';
import { endRuns } from '../flow/runs.ts';
import { wordingFor } from '../flow/wording.ts';
import type { Session } from '../session.ts';
import type { Step } from '../step.ts';
import { openQuestion } from '../turn/state.ts';
import { authorOf } from '../turn/turn.ts';
import { isWanted } from './current.ts';

const LISTED_FILES = 50;

export const lookAt = ({ id, invocation }: Run): Step => [
  { key: `look:${id}`, kind: 'inspect_outputs', invocations: [invocation], withSources: true },
];

export type PendingApproval = { question: ApproveQuestion; run: Run };

/** The open `approve` question, and its run. */
export function awaitedApproval({ turns, flow }: Session): PendingApproval | null {
  const question = openQuestion(turns)?.asked;
  const run = question?.kind === 'approve' && flow.runs.find(({ id }) => id === question.run);
  return run ? { question, run } : null;
}

/** `time` is in milliseconds since 1970. */
export function overdueQuestion(state: Session, time: number): ApproveQuestion | null {
  const question = awaitedApproval(state)?.question;
  return question?.expires && Date.parse(question.expires) <= time ? question : null;
}

export const approvalStep = (run: Run, step: StepOf<'approve'>): Step =>
  run.procedure.sight === 'fresh' ? (draft) => ask(draft, run, step, []) : lookAt(run);

/** After any wait, an approval is asked for again if a file that it was about has changed, gone or appeared, or after a redaction. */
export function coverStep(run: Run): Step | null {
  const { cover, sight } = run.procedure;
  const step = run.skill.flow?.steps?.find(({ name }) => name === cover?.step);
  if (!cover || step?.kind !== 'approve' || sight === 'old') return null;
  if (sight === 'waited') return lookAt(run);
  const changed = changedPaths(cover.files, coveredFiles(run));
  const words = wordingFor(run.skill.description);
  const news = [
    ...(changed.length > 0 ? [words.changed(firstOf(changed.map(quotedIfBroken)).join(', '))] : []),
    ...(cover.isRedacted ? [words.redacted] : []),
  ];
  return news.length > 0 ? (draft) => ask(draft, run, step, news) : null;
}

/** A name or a value with a line break in it must not pass for more lines of the question. */
const quotedIfBroken = (text: string): string => (/\p{Cc}/u.test(text) ? JSON.stringify(text) : text);

function withShownValues(run: Run): Run {
  const shown = Object.entries(run.params).map(([name, one]) => [
    name,
    { ...one, value: quotedIfBroken(String(one.value)) },
  ]);
  return { ...run, params: Object.fromEntries(shown) };
}

const firstOf = (lines: readonly string[]): string[] =>
  lines.length > LISTED_FILES ? [...lines.slice(0, LISTED_FILES), `  … +${lines.length - LISTED_FILES}`] : [...lines];

const entry = (label: string, text: string): string => `  ${label}: ${text.replaceAll('\n', '\n      ')}`;

function stepLines(step: FlowStep, run: Run): string[] {
  if (step.kind === 'approve') return [entry(`${step.name} (approve)`, filledIn(step.text, run))];
  const own = entry(`${step.name} (${step.kind})`, step.kind === 'run' ? step.command : step.text);
  return step.check === null ? [own] : [own, entry(`${step.name} (check)`, step.check)];
}

function linesToCome(run: Run, step: FlowStep): string[] {
  const { steps = [], on_failure: undo } = run.skill.flow ?? {};
  const later = steps.slice(steps.findIndex(({ name }) => name === step.name) + 1).filter((one) => isWanted(one, run));
  return [
    ...later.flatMap((one) => stepLines(one, run)),
    ...(undo && later.length > 0 ? [entry('on_failure', undo)] : []),
  ];
}

const titled = (title: string, lines: readonly string[]): string[] => (lines.length > 0 ? [title, ...lines] : []);

/** The text holds all that is approved, so a signature of it does too. */
function ask(draft: Draft, run: Run, step: StepOf<'approve'>, news: readonly string[]): void {
  const words = wordingFor(run.skill.description);
  const { signers, expires_ms: ms } = step;
  const expires = ms === null ? null : new Date(Date.parse(draft.time) + ms).toISOString();
  const fingerprint = createHash('sha256')
    .update(JSON.stringify(coveredFiles(run)))
    .digest('hex');
  const shown = withShownValues(run);
  const text = paragraphs(
    news,
    [filledIn(step.text, shown)],
    knownLines({ run, params: shown.params }, words),
    titled(
      words.outputs,
      firstOf(run.procedure.outputs.map(({ path, sha256 }) => `  ${sha256}  ${quotedIfBroken(path)}`)),
    ),
    titled(words.stepsToCome, linesToCome(run, step)),
    [words.fingerprint(fingerprint)],
    [
      signers ? words.howToSign(signers.count, signers.file) : words.howToApprove,
      ...(expires ? [words.expires(expires)] : []),
    ],
  );
  const named = { run: run.id, step: step.name };
  draft.emit('step.started', named);
  draft.emit('question.asked', {
    id: draft.newId('question'),
    kind: 'approve',
    text,
    ...named,
    signers: signers && {
      allowed: signers.allowed,
      count: signers.count,
      barred: signers.self ? null : run.firstPrompt.user,
    },
    expires,
  });
}

/** Named like `ana` are `Ana` and `ana@example.com`. A line of `allowed_signers` may give a key several names. */
const namesUser = (principal: string, user: string): boolean =>
  principal
    .split(',')
    .some((name) => [name, name.split('@')[0]].some((part) => part?.toLowerCase() === user.toLowerCase()));

/** Why an approval cannot count, if it cannot. That its signature is sound has been seen to. */
export function approvalProblem(
  { question: { id, signers }, run }: PendingApproval,
  { by_tool, signed }: Pick<Data<'approval.given'>, 'by_tool' | 'signed'>,
): string | null {
  if (by_tool) return "a session's tool cannot approve. Do that from your own terminal.";
  if (!signers) return null;
  if (!signed) return `this approval needs a signature. Run: annal approve ${id} --key FILE`;
  const { principal, fingerprint } = signed;
  if (signers.barred !== null && namesUser(principal, signers.barred))
    return `${principal} started this run, and so cannot approve it. Ask another signer, or give the step "self: true".`;
  const names = principal.split(',');
  const isRepeated = run.procedure.signatures.some(
    (other) => other.fingerprint === fingerprint || other.principal.split(',').some((name) => names.includes(name)),
  );
  return isRepeated ? `${principal} has approved this already. It needs another signer.` : null;
}

export function approvalsMissing({ question, run }: PendingApproval): number {
  const given = run.procedure.steps.find(({ name }) => name === question.step)?.approvals.length ?? 0;
  return (question.signers?.count ?? 1) - given;
}

function answer(draft: Draft, verdict: Data<'approval.refused'>, answer: 'yes' | 'no'): void {
  const { question: id, prompt = draft.state.seq } = verdict;
  draft.emit('question.answered', { id, prompt, ...authorOf(verdict), answer, granted: [] }, 'user');
}

/** Follows an `approval.given`. The daemon records none that has a problem, and one that is in a log anyway counts for nothing. */
export function countApproval(draft: Draft, approval: Data<'approval.given'>, before: Session): void {
  const [then, now] = [awaitedApproval(before), awaitedApproval(draft.state)];
  if (!now || then?.question.id !== approval.question || approvalProblem(then, approval) || approvalsMissing(now) > 0)
    return;
  answer(draft, approval, 'yes');
  draft.emit('step.ended', { run: approval.run, step: approval.step, status: 'done', reason: null });
}

export const rejectionOf = ({ step, reason, ...person }: Data<'approval.refused'>): string =>
  `${who(person)} rejected the step "${step}"${reason ? `: ${reason}` : '.'}`;

/** Follows an `approval.refused`. */
export function reject(draft: Draft, rejection: Data<'approval.refused'>): void {
  const awaited = awaitedApproval(draft.state);
  if (awaited?.question.id !== rejection.question) return;
  answer(draft, rejection, 'no');
  endRuns(draft, [awaited.run], 'cancelled', rejectionOf(rejection));
}

export function expire(draft: Draft, id: string): void {
  const awaited = awaitedApproval(draft.state);
  if (awaited?.question.id !== id) return;
  const { step, expires } = awaited.question;
  endRuns(draft, [awaited.run], 'failed', `the step "${step}" was not approved by ${expires}.`);
}
