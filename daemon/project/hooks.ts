// Reads `hooks` as settings, plugins, skills and agents all write it.
import * as z from 'zod/mini';
import { clip } from '../../shared/escape.ts';
import { type Hook, HookEvent } from '../../shared/events/hook.ts';
import { isObject } from '../../shared/json.ts';
import { LONGEST_TIMER_MS } from '../../shared/limits.ts';
import { nearest } from '../../shared/nearest.ts';
import { ruleProblem } from '../../shared/rules.ts';

export type HookOrigin = Pick<Hook, 'source' | 'root' | 'data'>;

/** Each problem names its entry, and says what became of it. It has no full stop, and does not name the file. */
type ReadHooks = { hooks: Hook[]; problems: string[] };

type Place = HookOrigin & Pick<Hook, 'event' | 'matcher'>;
/** A text is a problem. */
type Finding = Hook | string;

const TOOL_EVENTS: HookEvent[] = ['PreToolUse', 'PermissionRequest', 'PostToolUse', 'PostToolUseFailure'];
const MOST_PROBLEMS = 20;
/** Nothing is lost without these. */
const COSMETIC = /^(statusMessage|description|name|id|powershell|[_$/].*)$/;

// In frontmatter every scalar is a text.
const Switch = z.nullish(z.union([z.boolean(), z.stringbool()], 'true or false'));
const Text = z.string('a text').check(z.regex(/^[^\0]*$/, 'a text'));
const Words = Text.check(z.regex(/\S/, 'a text that is not empty'));
const Texts = z.array(z.union([Text, z.pipe(z.number(), z.transform(String))], 'a text'), 'a list');
const SECONDS = 'a number of seconds, above 0';

const Fields = z.record(z.string(), z.unknown());
const Group = z.object({ matcher: z.nullish(Text), hooks: z.array(z.unknown(), 'a list') }, 'a map with "hooks"');
const common = {
  if: z.nullish(Words),
  timeout: z.nullish(z.coerce.number(SECONDS).check(z.gt(0, SECONDS))),
  onFailure: z.nullish(z.enum(['block', 'continue'], '"block" or "continue"')),
  async: Switch,
  once: Switch,
};
const Entry = z.discriminatedUnion(
  'type',
  [
    z.object({
      ...common,
      type: z.literal('command'),
      command: Words,
      args: z.nullish(Texts),
      shell: z.nullish(z.enum(['bash', 'sh'], '"bash"')),
    }),
    z.object({
      ...common,
      type: z.literal('http'),
      url: Text.check(z.refine((url) => /^https?:\/\//i.test(url) && URL.canParse(url), 'an http or https address')),
      headers: z.nullish(z.record(z.string(), Text, 'a map')),
      allowedEnvVars: z.nullish(Texts),
    }),
    z.object({ ...common, type: z.literal('prompt'), prompt: Words, model: z.nullish(Words) }),
  ],
  'one of the types that Annal runs: command, http or prompt',
);
type Entry = z.infer<typeof Entry>;

function faultOf({ issues: [issue] }: z.core.$ZodError): string {
  return `${issue?.path.length ? `"${clip(issue.path.join('.'))}"` : 'it'} must be ${issue?.message}`;
}

function matcherProblem(matcher: string): string | null {
  try {
    new RegExp(matcher);
    return null;
  } catch {
    return `its matcher "${clip(matcher)}" is no valid regular expression`;
  }
}

function entryProblem(event: HookEvent, entry: Entry): string | null {
  if (entry.type === 'prompt' && entry.async) return 'a prompt hook cannot be async';
  if (entry.type === 'prompt' && event === 'Notification') return 'a prompt hook cannot be on Notification';
  if (!entry.if) return null;
  if (!TOOL_EVENTS.includes(event)) return `"if" is about a tool's call, and ${event} has none`;
  return ruleProblem(entry.if)?.replace(/^(.*)\.$/s, 'in "if", $1') ?? null;
}

function hookOf(entry: Entry, place: Place): Hook {
  const seconds = entry.timeout ?? (place.event === 'SessionEnd' ? 1.5 : 600);
  const hook = {
    ...place,
    ...(entry.if && { if: entry.if }),
    timeout_ms: Math.min(Math.ceil(seconds * 1000), LONGEST_TIMER_MS),
    ...(entry.onFailure === 'block' && { fails_closed: true }),
    ...(entry.async && { async: true }),
    ...(entry.once && { once: true }),
  };
  switch (entry.type) {
    case 'command':
      return { ...hook, type: 'command', command: entry.command, ...(entry.args && { args: entry.args }) };
    case 'http':
      return {
        ...hook,
        type: 'http',
        url: entry.url,
        headers: { ...entry.headers },
        variables: entry.allowedEnvVars ?? [],
      };
    case 'prompt':
      return { ...hook, type: 'prompt', prompt: entry.prompt, ...(entry.model && { model: entry.model }) };
  }
}

const SKIPPED = ' does not run: ';
const skipped = (where: string, why: string): string => where + SKIPPED + why;

/** Whether `readHooks` leaves out one of them. */
export const losesHook = (json: unknown): boolean =>
  readHooks(json, { source: '' }).problems.some((problem) => problem.includes(SKIPPED));

function unreadKeys(where: string, written: unknown, read: object): string[] {
  const keys = Object.keys(written ?? {}).filter((key) => !(key in read) && !COSMETIC.test(key));
  return keys.length > 0 ? [`${where} has "${clip(keys.join('", "'))}", which Annal does not act on`] : [];
}

function readEntry(written: unknown, where: string, place: Place): Finding[] {
  const { data: entry, error } = Entry.safeParse(written);
  if (!entry) return [skipped(where, isObject(written) ? faultOf(error) : 'it must be a map with "type"')];
  const problem = entryProblem(place.event, entry);
  if (problem) return [skipped(where, problem)];
  const futile = entry.async && entry.onFailure === 'block' ? [`${where} is async, and so can block nothing`] : [];
  return [hookOf(entry, place), ...unreadKeys(where, written, entry), ...futile];
}

function readGroup(written: unknown, where: string, place: Omit<Place, 'matcher'>): Finding[] {
  const { data: group, error } = Group.safeParse(written);
  if (!group) return [skipped(where, faultOf(error))];
  const matcher = (group.matcher ?? '').trim().replace(/^\*$/, '');
  const problem = matcherProblem(matcher);
  if (problem) return [skipped(where, problem)];
  const found = group.hooks.flatMap((entry, at) => readEntry(entry, `${where}.hooks[${at}]`, { ...place, matcher }));
  return [...unreadKeys(where, written, group), ...found];
}

function readEvent(name: string, groups: unknown, origin: HookOrigin): Finding[] {
  if (groups === null || COSMETIC.test(name)) return [];
  const [event, where] = [HookEvent.safeParse(name).data, `hooks.${clip(name)}`];
  const meant = event ?? nearest(name, HookEvent.options);
  if (!event) return [skipped(where, `Annal has no such event${meant ? `, though it has ${meant}` : ''}`)];
  if (!Array.isArray(groups)) return [skipped(where, 'it must be a list')];
  return groups.flatMap((group, at) => readGroup(group, `${where}[${at}]`, { ...origin, event }));
}

/** What cannot be understood is left out, with a problem, and spoils no other hook. */
export function readHooks(json: unknown, origin: HookOrigin): ReadHooks {
  const events = Fields.safeParse(json ?? {}).data;
  if (!events) return { hooks: [], problems: [skipped('"hooks"', 'it must be a map of events, such as PreToolUse')] };
  const found = Object.entries(events).flatMap(([name, groups]) => readEvent(name, groups, origin));
  const problems = found.filter((one) => typeof one === 'string');
  const more = problems.splice(MOST_PROBLEMS).length;
  if (more > 0) problems.push(`"hooks" has ${more} more problems`);
  return { hooks: found.filter((one) => typeof one !== 'string'), problems };
}

export const untrustedHooks = (whose: string): string =>
  `The hooks of ${whose} do not run, since this project is not trusted. Run \`annal trust\`.`;

export const disabledHooks = (whose: string): string =>
  `The hooks of ${whose} do not run, since your settings have disableAllHooks.`;
