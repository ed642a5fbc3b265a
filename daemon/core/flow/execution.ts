import type { Attachment } from '../../../shared/events/turn.ts';
import type { HashedFile } from '../../../shared/events/values.ts';
import { filesGiven } from '../../../shared/runs.ts';
import { permissionStep } from '../calls/permit.ts';
import { finishCall, requestOf } from '../calls/results.ts';
import type { CallRequest } from '../calls/state.ts';
import { openFork } from '../context/opening.ts';
import { currentConversation } from '../context/state.ts';
import { type Draft, sendAttachments } from '../draft.ts';
import type { InlineCommand } from '../expansion/command.ts';
import { expandBody, inlineCommand, type Oversize } from '../expansion/expand.ts';
import type { Bindings } from '../expansion/values.ts';
import { rulesOf } from '../rules.ts';
import { type Session, setupOf, turnOf } from '../session.ts';
import type { Step } from '../step.ts';
import { confirmedValues } from './brief.ts';
import { parametersOf } from './reading.ts';
import { nextInlineId, type Run } from './run.ts';
import { failRun } from './runs.ts';
import { itemsOf } from './values.ts';

/** Longer than the model's default, since only a `run` step can ask for more. */
const INLINE_TIMEOUT_MS = 10 * 60_000;

/** The body of a flow with steps goes with the first prompt. */
const isBodyDue = ({ procedure: { steps } }: Run): boolean =>
  steps.length === 0 || steps.some(({ kind, status }) => kind === 'prompt' && status === 'running');

const unexpanded = ({ flow }: Session): Run[] =>
  flow.runs.filter((run) => run.stage === 'executing' && !run.expanded && isBodyDue(run));

/** The `Skill` call that waits for this run's body or reply. A flow's call was answered before it was confirmed. */
function waitingCall(state: Session, run: Run | undefined): CallRequest | null {
  const [open] = currentConversation(state.contexts).open;
  return open && open.id === run?.call ? requestOf(state, open) : null;
}

/** The attachments that the model has not seen yet, less the uploads that were displaced or have changed since. */
export function unsentAttachments(state: Session, runs: readonly Run[]): Attachment[] {
  const turn = turnOf(state);
  const params = runs.flatMap((run) => Object.values(run.params));
  const displaced = (path: string): boolean =>
    params.every(({ value }) => !itemsOf(value).includes(path)) &&
    params.some(({ overrode }) => overrode.some(({ value }) => itemsOf(value).includes(path)));
  const outdated = (file: HashedFile): boolean =>
    runs.some((run) => filesGiven(run.params).some(({ path, sha256 }) => path === file.path && sha256 !== file.sha256));
  const all = turn.attachmentsSent ? [] : [...state.flow.held, ...turn.prompt.attachments];
  return all.filter(({ file }) => !file || !(displaced(file.path) || outdated(file)));
}

export function bindingsOf(state: Session, run: Run): Bindings {
  const { folders } = setupOf(state);
  const argumentsFromModel = run.invokedBy === 'model' || turnOf(state).prompt.rerun?.invoked_by === 'model';
  const values = parametersOf(run).map(({ name, list }) => {
    const value = run.params[name]?.value;
    return [name, list ? itemsOf(value ?? []).map(String) : String(value ?? '')];
  });
  return {
    arguments: run.arguments,
    params: run.skill.flow ? Object.fromEntries(values) : null,
    append: !(run.skill.fork && argumentsFromModel),
    sessionId: state.id,
    projectDir: folders.project,
    workDir: folders.work,
    outputDir: `${folders.outputs}/${run.invocation}`,
    uploads: [...state.flow.held, ...turnOf(state).prompt.attachments].flatMap(({ file }) => (file ? [file.path] : [])),
  };
}

type Refused = Oversize & { run: Run };

const refuse = (draft: Draft, { run, problem }: Refused): void => failRun(draft, run.id, problem);

/** A command of the run's own, as against one of the model's. */
export function ownCall(
  state: Session,
  run: Run,
  id: string,
  { command, env }: InlineCommand,
  timeout?: number | null,
): CallRequest {
  const context = Math.max(currentConversation(state.contexts).id, 1);
  return { id, name: 'Bash', input: { command, timeout: timeout ?? INLINE_TIMEOUT_MS }, context, inline: run.id, env };
}

export function nextInlineCall(state: Session): CallRequest | null {
  const next = nextInline(state);
  return next && 'problem' in next ? null : next;
}

function nextInline(state: Session): CallRequest | Refused | null {
  for (const run of unexpanded(state)) {
    const next = inlineCommand(run.skill, bindingsOf(state, run), run.inline.length, rulesOf(turnOf(state)));
    if (!next) continue;
    if ('problem' in next) return { ...next, run };
    return ownCall(state, run, nextInlineId(run), next);
  }
  return null;
}

/** Runs the inline commands of every run that has begun to execute, and only then sends their bodies. */
export function executionStep(state: Session): Step | null {
  const runs = unexpanded(state);
  if (runs.length === 0) return null;
  const failed = runs.find((run) => run.inlineError !== null);
  if (failed)
    return (draft) => failRun(draft, failed.id, `an inline command did not succeed: ${failed.inlineError?.trim()}`);
  const next = nextInline(state);
  if (!next) return (draft) => sendBodies(draft, runs);
  return 'problem' in next ? (draft) => refuse(draft, next) : permissionStep(state, next);
}

function sendBodies(draft: Draft, runs: readonly Run[]): void {
  const { state } = draft;
  const call = waitingCall(state, runs[0]);
  const texts = new Map<Run, string>();
  for (const run of runs) {
    const text = expandBody(run.skill, bindingsOf(state, run), run.inline, rulesOf(turnOf(state)));
    if (typeof text !== 'string') {
      refuse(draft, { ...text, run });
      return;
    }
    texts.set(run, text);
  }
  for (const [run, text] of texts) {
    const body = { run: run.id, skill: run.skill.name, text };
    if (run.skill.fork) openFork(draft, run);
    if (call && !run.skill.fork) {
      draft.emit('skill.expanded', { ...body, context: null });
      finishCall(draft, call, body.text);
    } else {
      draft.emit('skill.expanded', { ...body, context: currentConversation(draft.state.contexts).id });
    }
  }
  for (const { id, skill } of runs)
    if (skill.lacks?.length) draft.say('notice', `Of what /${skill.name} asks for:\n${skill.lacks.join('\n')}`, id);
  for (const run of runs) if (Object.keys(run.params).length > 0) draft.say('values', confirmedValues(run), run.id);
  sendAttachments(draft, unsentAttachments(state, runs));
}

/** Only a forked run's last reply returns: as its call's result or, where it was typed, as the turn's reply. */
export function returnFromFork(draft: Draft): void {
  const { id, run: runId } = currentConversation(draft.state.contexts);
  const run = draft.state.flow.runs.find((one) => one.id === runId);
  const reply = turnOf(draft.state).reply.trim() || '(The skill gave no reply.)';
  draft.emit('context.closed', { context: id });
  const call = waitingCall(draft.state, run);
  if (call) {
    finishCall(draft, call, reply);
  } else {
    draft.say('notice', `The user ran /${run?.skill.name} in a conversation of its own.`);
    draft.say('fork_reply', reply);
  }
}
