import { withheld } from '../../../shared/conditions.ts';
import { refusal } from '../../../shared/errors.ts';
import type { Fact } from '../../../shared/events/index.ts';
import type { Attachment, TurnOptions } from '../../../shared/events/turn.ts';
import { type Caller, personOf } from '../../caller.ts';
import { openRuns } from '../../core/flow/state.ts';
import { RULES_VERSION } from '../../core/rules.ts';
import type { Session } from '../../core/session.ts';
import { interruption } from '../../core/turn/control.ts';
import { activeTurn, openQuestion } from '../../core/turn/state.ts';
import { hasTurnToSteer } from '../../core/turn/steering.ts';
import { readAttachments } from '../../files/attachments.ts';
import { INHERITED } from '../../files/conditions.ts';
import { type Masker, maskerFor } from '../../files/mask.ts';
import { credentialsFor } from '../../mcp/servers.ts';
import { closedQuestion } from '../../store/lookup.ts';
import type { Sender } from '../effects/context.ts';
import { builtInTools } from '../effects/offer.ts';
import { prepare, unprepared } from '../effects/prepare.ts';
import { mcpConfigsOf, type Preparing } from '../effects/setup.ts';
import { deniedIn, type ProjectScan, scanProject } from '../project-scan.ts';
import { refuseTypedSecret, secretsInUse, setSecretsApart } from '../secrets.ts';
import type { Driver } from '../sessions/driver.ts';
import { Follower } from '../sessions/follower.ts';
import { preview } from '../sessions/journal.ts';
import type { Runtime } from '../sessions/sessions.ts';
import type { Destination } from './destination.ts';
import { copyWorkFolder } from './fork.ts';
import { credentialsOfFlags, holdIfMasked, recordedSettings, scanFor } from './scan-flags.ts';
import { checkedOptions, type Submission } from './submission.ts';
import type { Watched } from './turn-stream.ts';
import { checkFit } from './typed-answer.ts';

type Admission = { runtime: Runtime; to: Destination; submission: Submission; caller: Caller };

/**
 * Stores a prompt, unless something refuses it first. A refused prompt leaves no trace.
 * A submission that is made from the session's directory is given as a function, since that may not exist yet.
 */
export async function admit(
  runtime: Runtime,
  to: Destination,
  given: Submission | (() => Promise<Submission>),
  caller: Caller,
): Promise<Watched> {
  const work = async (): Promise<Watched> =>
    storePrompt({ runtime, to, submission: typeof given === 'function' ? await given() : given, caller });
  if (!to.worktree) return work();
  const { inWorktree } = await import('../worktrees.ts');
  return inWorktree(runtime, to.worktree, caller, work);
}

async function storePrompt(admission: Admission): Promise<Watched> {
  const { runtime, to, caller } = admission;
  const tighter = withheld(INHERITED, caller.conditions).join(', ');
  if (tighter) {
    const text = `The daemon was started with a lower ${tighter} than yours, and is busy, so this turn has that too. An idle one is replaced.`;
    await caller.send({ kind: 'notice', text });
  }
  let waited = false;
  const { driver, watched } = await runtime.sessions.write(
    to.id,
    async (driver) => ({ driver, watched: await record(admission, driver) }),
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
  await driver.committed(({ seq }) => seq >= watched.prompt);
  return watched;
}

/** Cancel and start over do not wait for a turn on another machine either. */
async function interruptElsewhere({ runtime, to, submission, caller }: Admission): Promise<void> {
  const state = await runtime.sessions.state(to.id);
  const cause = interruption(state, {
    text: submission.text,
    seen: to.seen,
    rules: RULES_VERSION,
    attachments: [],
    options: submission.options ?? {},
  });
  const turn = activeTurn(state.turns);
  if (!cause || !turn) return;
  const request = { ...personOf(caller), prompt: turn.latest.seq, cause };
  await runtime.store.signal({ session: to.id, kind: 'cancel', command: `${submission.command}:stop`, request });
}

function checkDestination(to: Destination, { seq, turns }: Session): void {
  if (to.isNew && seq > 0)
    throw refusal(`the session ${to.id} exists already. Resume it with -r, or choose another id.`);
  if (!to.isNew && seq === 0) throw refusal(`the session ${to.id} has just been deleted. Start a new one.`);
  const question = openQuestion(turns);
  const isOpen = question?.asked.id === to.answers && turns.queue.every(({ seen }) => seen < question.seq);
  if (to.answers !== null && !isOpen) throw closedQuestion(to.answers);
}

function attachmentsOf(
  { runtime, to, submission, caller }: Admission,
  scan: ProjectScan,
  options: TurnOptions,
  masker: Masker,
): Promise<Attachment[]> {
  const { cwd, userHome } = scan;
  const { files, stdin } = submission;
  // What a rerun's arguments mention is attached from the record, and an @ in a value is text.
  const text = submission.rerun || submission.typed || submission.values || options.shell ? '' : submission.text;
  return readAttachments({
    text,
    files,
    stdin,
    clientCwd: caller.cwd,
    sessionCwd: cwd,
    userHome,
    isDenied: deniedIn(scan, options),
    masker,
    blobs: runtime.blobsFor(to.id),
  });
}

/** The prompt's own words and files may repeat a credential of its flags or servers, or of those of the turn that it answers. */
async function learnCredentials(preparing: Omit<Preparing, 'prompt'>): Promise<void> {
  const { state, sender, scan } = preparing;
  sender.masker.learn(await credentialsOfFlags(scan.flags));
  const { turn } = state.turns;
  const waiting = turn?.paused ? mcpConfigsOf(turn.prompt, preparing) : null;
  for (const configs of waiting ? [sender.mcpConfigs, waiting] : [sender.mcpConfigs])
    sender.masker.learn(await credentialsFor({ ...scan, configs, env: sender.env, conditions: sender.conditions }));
}

async function record(admission: Admission, driver: Driver): Promise<Watched> {
  const { runtime, to, submission, caller } = admission;
  const { command, rerun, typed } = submission;
  const { journal } = driver;
  const before = journal.state;
  checkDestination(to, before);

  for (const { skill } of openRuns(before.flow)) refuseTypedSecret(submission, skill);
  const asked = openQuestion(before.turns)?.asked;
  if (typed && asked) checkFit(typed, asked);
  if (typeof submission.options?.remember === 'string' && !(asked?.kind === 'permission' && asked.rules.length > 0))
    await caller.send({ kind: 'notice', text: 'Nothing is remembered, since no open question offers a rule.' });

  const opening = [...to.opening, ...runtime.jobs.lostIn(before)];
  const state = preview(to.fork?.past.state ?? before, opening);
  const given = checkedOptions(submission.options ?? {}, caller);
  const words = {
    ...personOf(caller),
    text: submission.text.toWellFormed(),
    seen: to.seen,
    rules: RULES_VERSION,
    ...(submission.resume && { resume: submission.resume }),
    ...(submission.values && { values: submission.values }),
    ...(typed && 'reason' in typed && typed.reason && { reason: typed.reason.toWellFormed() }),
  };
  const unstored = { seq: state.seq + 1, arguments: null };
  const scan = await scanFor(state, { ...words, ...unstored, options: given, attachments: [] }, (flags) =>
    scanProject(runtime.home, to.moveTo ?? state.workspace.cwd, caller.env, flags),
  );
  const { cwd, conditions } = caller;
  const { env } = scan.preferences;
  const masker = maskerFor(env, caller.env);
  const sender: Sender = {
    ...setSecretsApart(env, [...scan.catalog.secrets, ...secretsInUse(state)], masker),
    command,
    conditions,
    cwd,
    mcpConfigs: submission.options?.mcp_config ?? [],
    moveTo: to.moveTo,
    model: to.fork?.model ?? null,
    rerun: rerun ?? null,
  };
  const { settings } = scan.flags;
  const options = { ...given, ...scan.flags, ...(settings && { settings: recordedSettings(settings) }) };
  await learnCredentials({ resources: runtime, state, sender, scan });
  const data = masker.json({
    ...words,
    options,
    attachments: [...(rerun?.attachments ?? []), ...(await attachmentsOf(admission, scan, options, masker))],
    sent: submission.sent,
    ...(rerun && { rerun: { run: rerun.run, invoked_by: rerun.invoked_by, values: rerun.values } }),
  });
  const prompt = { ...data, ...unstored };
  // A message that only joins a turn needs no model of its own. Should that turn end first, it is prepared then.
  const joins = options.steer && hasTurnToSteer(state.turns);
  const preparation = joins ? unprepared(scan, []) : await prepare({ resources: runtime, state, prompt, sender, scan });
  if (to.fork) await copyWorkFolder(runtime.home, to.fork.parent, to.id);

  // From here on nothing is awaited, so the follower is in place before the first commit.
  const unchanged = journal.state === before;
  if (to.answers !== null) checkDestination(to, journal.state);
  if (to.fork) journal.startFrom(to.fork.parent, to.fork.past);
  for (const input of opening) driver.record(input, command);
  const seq = journal.state.seq + 1;
  holdIfMasked(to.id, { seq, options: data.options }, scan.flags);
  const follower = new Follower(runtime, to.id, { after: seq - 1, fresh: true });
  const received: Fact = { type: 'prompt.received', actor: 'user', data };
  driver.record(received, command, {
    sender,
    preparation: { ...preparation, after: unchanged && !joins ? seq : null },
  });
  const changed = preparation.inputs.find((input) => input.type === 'setup.changed')?.data;
  return {
    session: to.id,
    prompt: seq,
    follower,
    cwd: scan.cwd,
    model: preparation.model?.name ?? state.workspace.setup?.model.name ?? '',
    tools: changed?.tools ?? state.workspace.setup?.tools ?? builtInTools(),
  };
}
