import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { refusal } from '../../../shared/errors.ts';
import type { Data } from '../../../shared/events/index.ts';
import type { Skill } from '../../../shared/events/skill.ts';
import type { Attachment, TurnOptions } from '../../../shared/events/turn.ts';
import { PROMPT_BYTES } from '../../../shared/limits.ts';
import type { ParamsOf, Target } from '../../../shared/protocol/methods.ts';
import { ruleProblem } from '../../../shared/rules.ts';
import { type Caller, userHome } from '../../caller.ts';
import { maskerFor } from '../../files/mask.ts';
import { expandHome, realPath } from '../../files/real-path.ts';
import type { EventStore } from '../../store/event-store.ts';
import { findSession } from '../../store/lookup.ts';
import type { Recorded } from '../commands.ts';

export type Submission = Pick<ParamsOf<'prompt'>, 'command' | 'text' | 'options' | 'files' | 'stdin'> & {
  rerun?: { skill: Skill; arguments: string; attachments: Attachment[] } & NonNullable<
    Data<'prompt.received'>['rerun']
  >;
};

type Request = ParamsOf<'prompt' | 'rerun'>;

export function checkText(text: string): void {
  if (!text.trim()) throw refusal('the prompt is empty. Say what you want done.');
  if (Buffer.byteLength(text) > PROMPT_BYTES)
    throw refusal('the prompt is over the limit of 1 MB. Attach the rest as a file.');
}

/** The real path for one that a client typed. */
export const pathFrom = (caller: Caller, given: string): string =>
  realPath(resolve(caller.cwd, expandHome(given, userHome(caller.env))));

function addedDirectory(given: string, caller: Caller): string {
  const path = pathFrom(caller, given);
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return path;
  throw refusal(`--add-dir needs a directory, and ${path} is none.`);
}

/** Refuses a rule that could never match, and gives added directories by their real paths. */
export function checkedOptions(options: TurnOptions, caller: Caller): TurnOptions {
  for (const rule of [...(options.allowed_tools ?? []), ...(options.disallowed_tools ?? [])]) {
    const problem = ruleProblem(rule);
    if (problem) throw refusal(problem);
  }
  return options.add_dirs
    ? { ...options, add_dirs: options.add_dirs.map((path) => addedDirectory(path, caller)) }
    : options;
}

/** Spooled data may be gone by now, so of piped data only that there was some is compared. */
function hasSameAttachments(
  attachments: readonly Attachment[],
  { files = [], stdin }: Request,
  caller: Caller,
): boolean {
  const flagged = files.map((file) => pathFrom(caller, file));
  const isPiped = stdin !== undefined && !('text' in stdin && stdin.text === '');
  return (
    flagged.every((path) => attachments.some(({ file }) => file?.real_path === path)) &&
    attachments.every(({ file, mention }) => !file || mention !== null || flagged.includes(file.real_path)) &&
    isPiped === attachments.some(({ file }) => file === null)
  );
}

/** `-c` and `--answer` may lead elsewhere by now, so they fit any session. */
async function hasSameTarget(store: EventStore, session: string, seen: number, target: Target): Promise<boolean> {
  const named = target.fork ? target.id : (target.resume ?? target.id);
  if (named !== undefined) return (await findSession(store, named)).id === session;
  return seen === 0 || Boolean(target.continue || target.answer);
}

/** Whether a request is the one behind a recorded prompt: its words or run, its flags, attachments and session. */
export async function isSamePrompt(
  store: EventStore,
  { session, event }: Recorded,
  request: Request,
  caller: Caller,
): Promise<boolean> {
  if (event.type !== 'prompt.received') return false;
  const { text, options, attachments, rerun, seen } = event.data;
  const masker = maskerFor(caller.env);
  const saysTheSame =
    'run' in request
      ? rerun?.run.startsWith(request.run.toLowerCase()) === true
      : !rerun && text === masker.text(request.text.toWellFormed()) && hasSameAttachments(attachments, request, caller);
  return (
    saysTheSame &&
    isDeepStrictEqual(options, masker.json(checkedOptions(request.options ?? {}, caller))) &&
    hasSameTarget(store, session, seen, request.target ?? {})
  );
}
