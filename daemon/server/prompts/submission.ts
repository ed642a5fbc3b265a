import { resolve } from 'node:path';
import { failure, refusal } from '../../../shared/errors.ts';
import type { Data } from '../../../shared/events/index.ts';
import type { Skill } from '../../../shared/events/skill.ts';
import type { Attachment, TurnOptions } from '../../../shared/events/turn.ts';
import type { JsonObject } from '../../../shared/events/values.ts';
import { PROMPT_BYTES } from '../../../shared/limits.ts';
import type { ParamsOf, TypedAnswer } from '../../../shared/protocol/methods.ts';
import { ruleProblem } from '../../../shared/rules.ts';
import { type Caller, refuseFromTool, userHome } from '../../caller.ts';
import { MASK } from '../../files/mask.ts';
import { expandHome, isFolder, realPath } from '../../files/real-path.ts';
import { recordedConfig } from '../../mcp/config.ts';
import { isInline } from '../../project/read-file.ts';
import type { Recorded } from '../commands.ts';
import { recordedSettings } from './scan-flags.ts';

/** What an `answer` adds to the prompt that stands for it. */
export type Typed = { typed?: TypedAnswer };

export type TurnRequest = ParamsOf<'prompt' | 'rerun' | 'resume'> & Typed;

export type Submission = Pick<ParamsOf<'prompt'>, 'command' | 'text' | 'options' | 'files' | 'stdin' | 'values'> &
  Typed & {
    sent: JsonObject;
    resume?: string;
    rerun?: { skill: Skill; arguments: string; attachments: Attachment[] } & NonNullable<
      Data<'prompt.received'>['rerun']
    >;
  };

export function checkText(text: string): void {
  if (!text.trim()) throw refusal('the prompt is empty. Say what you want done.');
  if (Buffer.byteLength(text) > PROMPT_BYTES)
    throw refusal('the prompt is over the limit of 1 MB. Attach the rest as a file.');
}

export function checkEphemeral(request: TurnRequest, isNew: boolean): void {
  const flag = '--no-session-persistence';
  if (request.detach) throw refusal(`${flag} contradicts --detach: nobody could read the reply. Give one of them.`);
  if (!isNew) throw refusal(`${flag} is for a new session. Leave it out, or add --fork-session to work on a copy.`);
  // Its command id was deleted with it, and it must not run twice.
  if (request.after !== undefined)
    throw failure(`the connection was lost, and with ${flag} the turn's result is gone.`);
}

/** The real path for one that a client typed. */
export const pathFrom = (caller: Caller, given: string): string =>
  realPath(resolve(caller.cwd, expandHome(given, userHome(caller.env))));

function directoryFor(flag: string, given: string, caller: Caller): string {
  const path = pathFrom(caller, given);
  if (isFolder(path)) return path;
  throw refusal(`${flag} needs a directory, and ${path} is none.`);
}

/** The flags with real paths, and no credential but in `settings` and `agents`, which are yet to be read. It refuses a rule that could never match. */
export function checkedOptions(options: TurnOptions, caller: Caller): TurnOptions {
  for (const rule of [options.allowed_tools, options.disallowed_tools, options.tools].flatMap((rules) => rules ?? [])) {
    const problem = ruleProblem(rule);
    if (problem) throw refusal(problem);
  }
  if (options.remember === 'project') refuseFromTool(caller, 'allow anything for a whole project');
  if (options.shell) refuseFromTool(caller, "run a command as the user's own");
  if (options.steer && options.shell) throw refusal('a command cannot join a turn. Give "shell" or "steer", not both.');
  if (options.steer && options.wait)
    throw refusal('--wait contradicts --steer, which answers no question. Give one of them.');
  const { add_dirs, mcp_config, plugin_dirs, settings } = options;
  return {
    ...options,
    ...(add_dirs && { add_dirs: add_dirs.map((path) => directoryFor('--add-dir', path, caller)) }),
    ...(plugin_dirs && { plugin_dirs: plugin_dirs.map((path) => directoryFor('--plugin-dir', path, caller)) }),
    ...(settings !== undefined && !isInline(settings) && { settings: pathFrom(caller, settings) }),
    ...(mcp_config && { mcp_config: mcp_config.map(recordedConfig) }),
  };
}

/** All of a request that its prompt does not otherwise record. Spooled data may be gone when it is sent again. */
export function sentWith(request: TurnRequest): JsonObject {
  const { target, files, stdin, options, typed } = request;
  const rerun = 'run' in request && {
    run: request.run,
    current_skills: 'current_skills' in request ? request.current_skills : undefined,
  };
  const { add_dirs, plugin_dirs, settings } = options ?? {};
  const paths = { add_dirs, plugin_dirs, settings: settings && recordedSettings(settings) };
  const sent = { ...target, files, piped: stdin && true, typed, ...paths, ...rerun };
  return Object.fromEntries(Object.entries(sent).filter(([, value]) => value !== undefined));
}

/** Whether `given` may have been recorded as `kept`, in which each mask stands for any text. */
function mayBe(kept: unknown, given: unknown): boolean {
  if (typeof kept === 'string' && typeof given === 'string' && kept.includes(MASK)) {
    const [first = '', ...rest] = kept.split(MASK);
    let at = first.length;
    for (const piece of rest) {
      at = given.indexOf(piece, at);
      if (at === -1) return false;
      at += piece.length;
    }
    return given.startsWith(first) && given.endsWith(rest.at(-1) ?? '');
  }
  if (!kept || !given || typeof kept !== 'object' || typeof given !== 'object') return kept === given;
  const fields = new Map(Object.entries(given));
  const entries = Object.entries(kept);
  return entries.length === fields.size && entries.every(([name, value]) => mayBe(value, fields.get(name)));
}

/** Whether a request is the one behind a recorded prompt. */
export function isSamePrompt({ event }: Recorded, request: TurnRequest): boolean {
  if (event.type !== 'prompt.received') return false;
  const { text, options, sent = sentWith(request) } = event.data;
  // Paths are in `sent` as they were given. An answer's record also has the flags that it took over.
  const { agents, sandbox } = request.options ?? {};
  const takenOver = { ...(!agents && { agents: {} }), ...(sandbox === undefined && { sandbox: false }) };
  const apart = { add_dirs: [], plugin_dirs: [], settings: '', ...takenOver };
  const now = [
    'text' in request ? request.text.toWellFormed() : text,
    { ...request.options, ...apart },
    sentWith(request),
  ];
  return mayBe([text, { ...options, ...apart }, sent], now);
}
