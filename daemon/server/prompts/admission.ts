import { refusal } from '../../../shared/errors.ts';
import type { Data, Fact } from '../../../shared/events/index.ts';
import type { Skill } from '../../../shared/events/skill.ts';
import type { Attachment, TurnOptions } from '../../../shared/events/turn.ts';
import { PROMPT_BYTES } from '../../../shared/limits.ts';
import type { ParamsOf } from '../../../shared/protocol/methods.ts';
import { denyRules } from '../../core/calls/policy.ts';
import { isReadDenied } from '../../core/permissions/judge.ts';
import type { Session } from '../../core/session.ts';
import { interruption } from '../../core/turn/control.ts';
import { readAttachments } from '../../files/attachments.ts';
import { maskerFor } from '../../files/mask.ts';
import { person } from '../caller.ts';
import { prepare } from '../effects/prepare.ts';
import type { Visit } from '../effects/visit.ts';
import { closedQuestion } from '../lookup.ts';
import type { Caller } from '../method.ts';
import type { Runtime } from '../runtime.ts';
import type { Driver } from '../sessions/driver.ts';
import { Follower } from '../sessions/follower.ts';
import { preview } from '../sessions/journal.ts';
import { readWorkspace, type Workspace } from '../workspace.ts';
import type { Destination } from './destination.ts';
import { copyWorkFolder } from './fork.ts';
import { checkedOptions } from './options.ts';
import type { Watched } from './turn-stream.ts';

export type Submission = Pick<ParamsOf<'prompt'>, 'command' | 'text' | 'options' | 'files' | 'stdin'> & {
  rerun?: { skill: Skill; attachments: Attachment[] } & NonNullable<Data<'prompt.received'>['rerun']>;
};

type Admission = { runtime: Runtime; to: Destination; submission: Submission; caller: Caller };

export function checkText(text: string): void {
  if (!text.trim()) throw refusal('the prompt is empty. Say what you want done.');
  if (Buffer.byteLength(text) > PROMPT_BYTES)
    throw refusal('the prompt is over the limit of 1 MB. Attach the rest as a file.');
}

/** Stores a prompt, unless something refuses it first. A refused prompt leaves no trace. */
export function admit(runtime: Runtime, to: Destination, submission: Submission, caller: Caller): Promise<Watched> {
  const admission = { runtime, to, submission, caller };
  let waited = false;
  return runtime.sessions.write(
    to.id,
    (driver) => record(admission, driver),
    async () => {
      caller.signal.throwIfAborted();
      if (!waited)
        await caller.send({
          kind: 'notice',
          text: 'Another machine is running this session. The prompt waits for it.',
        });
      waited = true;
      await interruptElsewhere(admission);
    },
  );
}

/** Cancel and start over do not wait for a turn on another machine either. */
async function interruptElsewhere({ runtime, to, submission }: Admission): Promise<void> {
  const state = await runtime.sessions.state(to.id);
  const cause = interruption(state, { text: submission.text, seen: to.seen, attachments: [] });
  const { turn } = state.turns;
  if (!cause || !turn || turn.paused) return;
  const request = { ...person(), prompt: turn.latest.seq, cause };
  await runtime.store.signal({ session: to.id, kind: 'cancel', command: `${submission.command}:stop`, request });
}

function checkDestination(to: Destination, { seq, turns: { question, queue } }: Session): void {
  if (to.isNew && seq > 0)
    throw refusal(`the session ${to.id} exists already. Resume it with -r, or choose another id.`);
  if (!to.isNew && seq === 0) throw refusal(`the session ${to.id} has just been deleted. Start a new one.`);
  const isOpen = question?.asked.id === to.answers && queue.every(({ seen }) => seen < question.seq);
  if (to.answers !== null && !isOpen) throw closedQuestion(to.answers);
}

function attachmentsOf(
  { runtime, submission, caller }: Admission,
  workspace: Workspace,
  options: TurnOptions,
  visit: Visit,
): Promise<Attachment[]> {
  const { cwd, userHome, settings } = workspace;
  const isDenied = (path: string): boolean =>
    isReadDenied(path, { cwd, home: userHome, deny: denyRules(settings, options) });
  const { files, stdin } = submission;
  // What a rerun's arguments mention is attached from the record.
  const text = submission.rerun ? '' : submission.text;
  return readAttachments({
    text,
    files,
    stdin,
    clientCwd: caller.cwd,
    sessionCwd: cwd,
    userHome,
    isDenied,
    masker: visit.masker,
    blobs: runtime.blobs,
  });
}

async function record(admission: Admission, driver: Driver): Promise<Watched> {
  const { runtime, to, submission, caller } = admission;
  const { command, rerun } = submission;
  const { journal } = driver;
  const before = journal.state;
  checkDestination(to, before);

  const { env, cwd } = caller;
  const masker = maskerFor(env);
  const visit: Visit = {
    command,
    env,
    cwd,
    masker,
    moveTo: to.moveTo,
    model: to.fork?.model ?? null,
    skill: rerun?.skill ?? null,
    ready: null,
    catalog: null,
    mcp: null,
  };
  const state = preview(to.fork?.past.state ?? before, to.opening);
  const workspace = await readWorkspace(runtime.home, to.moveTo ?? state.workspace.cwd, env);
  const options = checkedOptions(submission.options ?? {}, caller);
  const data = masker.json({
    ...person(),
    text: submission.text.toWellFormed(),
    seen: to.seen,
    options,
    attachments: [...(rerun?.attachments ?? []), ...(await attachmentsOf(admission, workspace, options, visit))],
    ...(rerun && { rerun: { run: rerun.run, invoked_by: rerun.invoked_by, values: rerun.values } }),
  });
  const prompt = { ...data, seq: state.seq + 1, arguments: null };
  const { inputs, model } = await prepare({ resources: runtime, state, prompt, visit, workspace });
  if (to.fork) await copyWorkFolder(runtime.home, to.fork.parent, to.id);

  // From here on nothing is awaited, so the follower is in place before the first commit.
  const unchanged = journal.state === before;
  if (to.answers !== null) checkDestination(to, journal.state);
  if (to.fork) journal.startFrom(to.fork.parent, to.fork.past);
  for (const input of to.opening) driver.record(input, command);
  const seq = journal.state.seq + 1;
  if (unchanged) visit.ready = { seq, inputs };
  const follower = new Follower(runtime, to.id, { after: seq - 1, fresh: true });
  const received: Fact = { type: 'prompt.received', actor: 'user', data };
  driver.record(received, command, visit);
  return {
    session: to.id,
    prompt: seq,
    follower,
    cwd: workspace.cwd,
    model: model?.name ?? state.workspace.setup?.model.name ?? '',
    tools: visit.mcp?.specs ?? [],
  };
}
