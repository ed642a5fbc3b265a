import { rm } from 'node:fs/promises';
import { refusal } from '../../../shared/errors.ts';
import { clip } from '../../../shared/escape.ts';
import type { Skill } from '../../../shared/events/skill.ts';
import type { Attachment } from '../../../shared/events/turn.ts';
import type { ParamsOf } from '../../../shared/protocol/methods.ts';
import { FILES_DIFFER } from '../../../shared/wording.ts';
import { recordedSkill } from '../../audit/run-files.ts';
import type { Caller } from '../../caller.ts';
import { skillCopyFolder } from '../../files/home-folders.ts';
import { maskerFor } from '../../files/mask.ts';
import { tryModel } from '../../models/choose.ts';
import { type EventStore, type RunRow, readEvents } from '../../store/event-store.ts';
import { findRun, findSession } from '../../store/lookup.ts';
import { decodeEvent } from '../../store/stored-event.ts';
import { readSkill, rereadSkill, type SkillSource } from '../effects/skills.ts';
import { type ProjectScan, scanProject } from '../project-scan.ts';
import type { Runtime } from '../sessions/sessions.ts';
import { type Destination, toCopyOf } from './destination.ts';
import { scanFlagsOf } from './scan-flags.ts';
import { compareFiles, copySkill } from './skill-copy.ts';
import { checkedOptions, type Submission, sentWith } from './submission.ts';

/** What was attached to the prompt that started it. */
async function attachmentsOf(store: EventStore, run: RunRow, after: number): Promise<Attachment[]> {
  const prompts = new Map<number, Attachment[]>();
  let attachments: Attachment[] | undefined;
  for await (const page of readEvents(store, run.session, after, ['prompt.received', 'turn.started'])) {
    for (const event of page.map(decodeEvent).filter(({ seq }) => seq < run.seq)) {
      if (event.type === 'prompt.received') prompts.set(event.seq, event.data.attachments);
      if (event.type === 'turn.started') attachments = prompts.get(event.data.prompt);
    }
  }
  return attachments ?? (after > 0 ? attachmentsOf(store, run, 0) : []);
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

type Circumstances = { today: Skill | null; imported: boolean; folder: string; source: SkillSource };

/** The recorded skill with its recorded files: in place if they are as they were, and else in a copy in `folder`. */
async function asRecorded(
  recorded: Skill,
  { today, imported, folder, source }: Circumstances,
  params: ParamsOf<'rerun'>,
  caller: Caller,
): Promise<Skill> {
  const { scan } = source;
  const files = await compareFiles(recorded, scan.catalog.find(recorded.name)?.path);
  if (files.unpinned.length > 0) {
    const text = `${FILES_DIFFER} ${clip(files.unpinned.join(', '))}`;
    if (params.only_recorded) throw refusal(text);
    await caller.send({ kind: 'notice', text: `${text}\nThe rerun has today's, where there are any.` });
  }
  // That the installed skill is this very one says nothing of scripts that differ.
  const alike = today?.sha256 === recorded.sha256 && (files.isSame || !files.needsCopy) ? today : null;
  const pinned = {
    ...(alike ?? withHooksOfToday(recorded, scan)),
    pinned: true,
    withheld: withheldNow(recorded, scan, alike, imported),
  };
  if (alike || !files.needsCopy) return rereadSkill(pinned, source);
  const { copy, leadingBack } = await copySkill(pinned, files, folder, source.blobs);
  const notices = [
    `The skill's folder is not as it was, so the rerun has the recorded files, in ${folder}`,
    leadingBack.length > 0 &&
      `These name the skill's own folder by its path, and what they load from there is today's: ${clip(leadingBack.join(', '))}`,
    copy.withheld &&
      scan.trusted &&
      copy.allowed_tools.length > 0 &&
      "This project's trust does not cover the recorded files, so the skill's allowed-tools grant nothing.",
  ];
  for (const text of notices) if (text) await caller.send({ kind: 'notice', text });
  return rereadSkill(copy, source);
}

/** A fork made just before a run, and the prompt that runs it again there. */
export async function planRerun(
  runtime: Runtime,
  params: ParamsOf<'rerun'>,
  caller: Caller,
): Promise<{ to: Destination; submission: () => Promise<Submission>; discard(): Promise<void> }> {
  const run = await findRun(runtime.store, params.run);
  const to = await toCopyOf(
    runtime,
    await findSession(runtime.store, run.session),
    { ...params.target, at: run.seq },
    caller,
  );
  return {
    to,
    submission: () => promptAgain(runtime, params, run, to, caller),
    // A refused prompt leaves no trace.
    async discard() {
      if ((await runtime.store.sessions({ id: to.id })).length === 0)
        await rm(skillCopyFolder(runtime.home, to.id), { recursive: true, force: true });
    },
  };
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
  const { skill: recorded } = await recordedSkill(runtime.store, run);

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
  const skill =
    params.current_skills && today
      ? today
      : await asRecorded(
          recorded,
          { today, imported, folder: skillCopyFolder(runtime.home, to.id), source },
          params,
          caller,
        );

  const given = Object.entries(view.params).filter(([, { source: from }]) => from !== 'default');
  const values = Object.fromEntries(given.map(([name, { value }]) => [name, value]));
  // What was attached on another machine is sent again as text, but opens no file on this one.
  const attachments = (await attachmentsOf(runtime.store, run, to.fork?.past.state.seq ?? 0)).map((one) =>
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
