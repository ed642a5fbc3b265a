import { failure, refusal } from '../../../shared/errors.ts';
import type { Skill } from '../../../shared/events/skill.ts';
import type { Attachment } from '../../../shared/events/turn.ts';
import type { ParamsOf } from '../../../shared/protocol/methods.ts';
import type { Caller } from '../../caller.ts';
import { maskerFor } from '../../files/mask.ts';
import { tryModel } from '../../models/choose.ts';
import { type EventStore, type RunRow, readEvents } from '../../store/event-store.ts';
import { findRun, findSession } from '../../store/lookup.ts';
import { decodeEvent } from '../../store/stored-event.ts';
import { readSkill, rereadSkill } from '../effects/skills.ts';
import { type ProjectScan, scanProject } from '../project-scan.ts';
import type { Runtime } from '../sessions/sessions.ts';
import { type Destination, toCopyOf } from './destination.ts';
import { scanFlagsOf } from './scan-flags.ts';
import type { Submission } from './submission.ts';
import { checkedOptions, sentWith } from './submission.ts';

/** The skill as it ran, and what was attached to the prompt that started it. */
async function recordOf(
  store: EventStore,
  run: RunRow,
  after: number,
): Promise<{ skill: Skill; attachments: Attachment[] }> {
  const prompts = new Map<number, Attachment[]>();
  let attachments: Attachment[] = [];
  let skill: Skill | undefined;
  for await (const page of readEvents(store, run.session, after, ['prompt.received', 'turn.started', 'skill.loaded'])) {
    for (const event of page.map(decodeEvent)) {
      if (event.seq > run.seq && skill) return { skill, attachments };
      if (event.type === 'skill.loaded' && event.data.name === run.view.skill && event.data.blob === run.blob)
        skill = event.data;
      if (event.type === 'prompt.received') prompts.set(event.seq, event.data.attachments);
      if (event.type === 'turn.started' && event.seq < run.seq) attachments = prompts.get(event.data.prompt) ?? [];
    }
  }
  if (skill) return { skill, attachments };
  if (after > 0) return recordOf(store, run, 0);
  throw failure(`the log holds no skill for run ${run.view.id}. Run "annal verify" to see what was changed.`);
}

/** A record grants only what the skill could grant today, and an imported one only if this very skill is installed. */
function withheldNow(
  skill: Skill,
  { trusted, catalog }: ProjectScan,
  today: Skill | null,
  imported: boolean,
): Skill['withheld'] {
  if (today?.sha256 === skill.sha256) return today.withheld;
  const entry = catalog.find(skill.name);
  const isTrusted = skill.scope === 'project' ? trusted || entry?.trusted : !skill.plugin || entry?.trusted !== false;
  const isOurs = !imported && isTrusted;
  return skill.withheld ?? (isOurs ? null : 'untrusted');
}

/** Its agent's hooks are not the skill's to pin, and so are those that the agent has now. */
function withHooksOfToday({ hooks, persona, ...skill }: Skill, { agents, disablesHooks }: ProjectScan): Skill {
  const agent = agents.find((one) => one.persona.name === persona?.name);
  return {
    ...skill,
    ...(hooks && !disablesHooks && { hooks }),
    ...(persona && { persona: { ...persona, hooks: agent?.persona.hooks ?? [] } }),
  };
}

/** A fork made just before a run, and the prompt that runs it again there. */
export async function planRerun(
  runtime: Runtime,
  params: ParamsOf<'rerun'>,
  caller: Caller,
): Promise<{ to: Destination; submission: () => Promise<Submission> }> {
  const run = await findRun(runtime.store, params.run);
  const to = await toCopyOf(
    runtime,
    await findSession(runtime.store, run.session),
    { ...params.target, at: run.seq },
    caller,
  );
  return { to, submission: () => promptAgain(runtime, params, run, to, caller) };
}

async function promptAgain(
  runtime: Runtime,
  params: ParamsOf<'rerun'>,
  run: RunRow,
  to: Destination,
  caller: Caller,
): Promise<Submission> {
  const { view } = run;
  const imported = to.opening.some(({ type }) => type === 'session.imported');
  const recorded = await recordOf(runtime.store, run, to.fork?.past.state.seq ?? 0);

  const { options = {} } = params;
  const scan = await scanProject(
    runtime.home,
    to.moveTo ?? caller.cwd,
    caller.env,
    scanFlagsOf(checkedOptions(options, caller)),
  );
  const model = tryModel(scan.preferences, options, to.fork?.model ?? null);
  const source = {
    ...runtime,
    blobs: runtime.blobsFor(to.id),
    scan,
    masker: maskerFor(scan.preferences.env, caller.env),
    model: model instanceof Error ? null : model,
    options,
  };
  const entry = scan.catalog.find(view.skill);
  const today =
    entry && (params.current_skills || !entry.summary.broken) ? (await readSkill(entry, source)).skill : null;
  if (params.current_skills && !today)
    throw refusal(
      `there is no skill /${view.skill} in ${scan.cwd} now. Leave out --current-skills to run the recorded one.`,
    );
  const same = today?.sha256 === recorded.skill.sha256 ? today : withHooksOfToday(recorded.skill, scan);
  const pinned = { ...same, pinned: true, withheld: withheldNow(recorded.skill, scan, today, imported) };
  const skill = params.current_skills && today ? today : await rereadSkill(pinned, scan.catalog, source);

  const given = Object.entries(view.params).filter(([, { source: from }]) => from !== 'default');
  const values = Object.fromEntries(given.map(([name, { value }]) => [name, value]));
  // What was attached on another machine is sent again as text, but opens no file on this one.
  const attachments = recorded.attachments.map((one) =>
    imported ? { file: null, mention: null, parts: one.parts } : one,
  );
  const text = `/${view.skill} ${view.arguments}`.trim();
  return {
    ...params,
    text,
    sent: sentWith(params),
    rerun: {
      run: view.id,
      invoked_by: view.invoked_by,
      values,
      skill,
      arguments: view.arguments.trim(),
      attachments,
    },
  };
}
