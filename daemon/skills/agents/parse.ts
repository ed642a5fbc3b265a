// An agent's definition, from the fields of its file or of `--agents`.
import * as z from 'zod/mini';
import { clip } from '../../../shared/escape.ts';
import { Effort, PermissionMode } from '../../../shared/events/values.ts';
import { FRONTMATTER_BYTES } from '../../../shared/limits.ts';
import { nearest } from '../../../shared/nearest.ts';
import { ruleProblem, splitRules } from '../../../shared/rules.ts';
import { type HookOrigin, readHooks } from '../../project/hooks.ts';
import { readSkill, textOf } from '../parse/definition.ts';
import { lineOfKey, type Section, SkillFault } from '../parse/fault.ts';
import { type Fields, isGiven, readBoolean } from '../parse/yaml.ts';
import { lackingTool, respelt, whichAnnalLacks } from '../tool-names.ts';
import type { AgentDefinition } from './definition.ts';

type WrittenAgent = { name: string; description: string; prompt: string; fields: Fields; header: Section };

const UNUSED = ['mcpServers', 'memory', 'isolation', 'initialPrompt'];
/** A limit under a skill's spelling of its key must not go unheeded. */
const KEYS = { tools: ['tools', 'allowed-tools', 'allowedTools'], disallowed: ['disallowedTools', 'disallowed-tools'] };
const List = z.union([z.string(), z.array(z.string())]);
const Turns = z.coerce.number().check(z.int(), z.gte(1));

const OTHER_KEYS = [
  ...UNUSED,
  ...Object.values(KEYS).flat(),
  ...'name model color skills hooks permissionMode maxTurns effort background'.split(' '),
];
const DESCRIPTION = new RegExp(
  String.raw`^description:(.*(?:\n(?!---|["']?(?:${OTHER_KEYS.join('|')})["']? *:).*)*)`,
  'm',
);

/** Published agents let a description run on, unindented, over `<example>`s. That is no YAML, so it is put in quotes. */
function withExamplesQuoted(text: string): string {
  const lines = text.replace(/\r\n?/g, '\n');
  const head = lines.slice(0, Math.min(lines.indexOf('\n---', lines.indexOf('---')) + 1, FRONTMATTER_BYTES));
  const quote = (whole: string, value: string): string =>
    /^(?:Examples?:\s*)?<example>/m.test(value)
      ? `description: ${JSON.stringify(value.trim())}${value.replace(/[^\n]/g, '')}`
      : whole;
  return head.replace(DESCRIPTION, quote) + lines.slice(head.length);
}

export const readAgentFile = (path: string): ReturnType<typeof readSkill> =>
  readSkill(path, undefined, withExamplesQuoted);

/** Null where none of the keys is given. */
function listOf({ fields, header }: WrittenAgent, keys: string[]): string[] | null {
  const given = keys.filter((key) => isGiven(fields, key));
  const lists = given.flatMap((key) => {
    const list = List.safeParse(fields[key]).data;
    if (list !== undefined) return list;
    throw new SkillFault(lineOfKey(header, key), `"${key}" is no list`, 'Separate its names by commas.');
  });
  return given.length > 0 ? lists.flatMap(splitRules) : null;
}

/** Throws a `SkillFault` where a limit cannot be understood. What only grants or tunes is left out, with a warning. */
export function parseAgent(written: WrittenAgent, origin: HookOrigin): AgentDefinition {
  const { name, description, prompt, fields, header } = written;
  const { hooks, problems } = readHooks(fields.hooks, origin);
  const given = (key: string): boolean => isGiven(fields, key);
  function read<T>(key: string, value: T | undefined, expected: string): T | undefined {
    if (value !== undefined || !given(key)) return value;
    problems.push(`"${key}" is ignored, since it is not ${expected}`);
    return undefined;
  }

  if (!/^[^\p{Cc}()]{1,200}$/u.test(name))
    throw new SkillFault(
      lineOfKey(header, 'name'),
      `"${clip(name)}" cannot be an agent's name`,
      'Use letters, digits and hyphens.',
    );
  const disallowed = listOf(written, KEYS.disallowed) ?? [];
  const [fault] = disallowed.flatMap((rule) => ruleProblem(rule) ?? []);
  if (fault) throw new SkillFault(lineOfKey(header, 'disallowedTools'), '"disallowedTools" is malformed', fault);
  // Lists that allow must not add up.
  const tools = listOf(written, KEYS.tools.filter(given).slice(0, 1));
  for (const rule of tools ?? []) {
    const [problem, lacking] = [ruleProblem(rule), lackingTool(rule)];
    if (problem) problems.push(`in "tools", ${problem.slice(0, -1)}`);
    else if (lacking) problems.push(`"tools" names ${whichAnnalLacks(lacking)}`);
  }
  for (const key of UNUSED.filter(given)) problems.push(`Annal does not act on "${key}"`);
  for (const key of Object.keys(fields).filter((key) => !OTHER_KEYS.includes(key))) {
    const meant = nearest(key, OTHER_KEYS);
    if (meant) problems.push(`"${clip(key)}" is ignored: it may be a slip for "${meant}"`);
  }

  const mode = read(
    'permissionMode',
    PermissionMode.safeParse(fields.permissionMode).data,
    `one of ${PermissionMode.options.join(', ')}`,
  );
  const max_turns = read('maxTurns', Turns.safeParse(fields.maxTurns).data, 'a whole number above 0');
  const effort = read(
    'effort',
    Effort.safeParse(textOf(fields.effort)?.toLowerCase()).data,
    `one of ${Effort.options.join(', ')}`,
  );
  const background = read('background', readBoolean(String(fields.background)), 'true or false') ?? false;
  const model = read('model', textOf(fields.model) ?? undefined, 'a name');
  return {
    persona: {
      name,
      tools: tools && !tools.includes('*') ? tools.filter((rule) => !ruleProblem(rule)).map(respelt) : null,
      disallowed_tools: disallowed.map(respelt),
      ...(mode && { mode }),
      ...(max_turns && { max_turns }),
      hooks,
    },
    description: description.replace(/[\s\p{Cc}]+/gu, ' ').trim(),
    prompt: prompt.trim() || null,
    instructed: true,
    model: model === undefined || model.toLowerCase() === 'inherit' ? null : model,
    effort,
    skills: listOf(written, ['skills']) ?? [],
    background,
    warnings: problems.map((problem) => `${origin.source}: ${problem}.`),
  };
}
