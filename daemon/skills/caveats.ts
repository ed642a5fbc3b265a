import { clip } from '../../shared/escape.ts';
import { Effort } from '../../shared/events/values.ts';
import { ruleProblem, webRuleProblem } from '../../shared/rules.ts';
import { losesHook, readHooks } from '../project/hooks.ts';
import type { Definition } from './parse/definition.ts';
import { lineAt, lineOfKey } from './parse/fault.ts';
import { isGiven } from './parse/yaml.ts';
import { lackingIn, lackingTool, whichAnnalLacks } from './tool-names.ts';

/** Something that a working skill asks for and does not get. A lack is told at each run, and the rest only by the linter. */
type Caveat = { line: number; message: string; fix: string; isLack: boolean };

/** `key` is where the frontmatter asks. */
type Asked = Omit<Caveat, 'line'> & { key: string };

const IGNORED_GUARDS = ['sandbox', 'disallowed-tools'];
const OTHER_TOOL = 'Use another tool, or an MCP server.';
const MOST_CAVEATS = 20;

const lack = (key: string, message: string, fix: string): Asked => ({ key, message, fix, isLack: true });

function* askedIn(definition: Definition): Generator<Asked> {
  for (const key of IGNORED_GUARDS.filter((key) => isGiven(definition.fields, key)))
    yield lack(key, `Annal does not act on "${key}"`, 'Use deny rules in your settings instead.');
  for (const problem of readHooks(definition.fields.hooks, { source: '' }).problems)
    yield lack('hooks', problem, 'Correct or remove it.');
  if (definition.allowed_tools.length > 0 && losesHook(definition.fields.hooks))
    yield lack('hooks', 'allowed-tools grant nothing, since a hook that might guard them does not run', 'Correct it.');
  if (isGiven(definition.fields, 'agent') && !definition.agent)
    yield lack('agent', '"agent" is ignored', 'Give it a name, and add context: fork.');
  if (isGiven(definition.fields, 'effort') && !definition.effort) {
    const fix = `Write one of ${Effort.options.join(', ')}.`;
    yield { key: 'effort', message: '"effort" names no level, and is ignored', fix, isLack: false };
  }
  const key = 'allowed-tools';
  for (const tool of new Set(definition.allowed_tools.map(lackingTool)))
    if (tool) yield lack(key, `${key} names ${whichAnnalLacks(clip(tool))}`, OTHER_TOOL);
  for (const problem of definition.allowed_tools.flatMap((rule) => ruleProblem(rule) ?? webRuleProblem(rule) ?? []))
    yield {
      key,
      message: `a rule in ${key} grants nothing: ${problem}`,
      fix: 'Write it like Bash(git *).',
      isLack: false,
    };
}

export function caveatsOf(definition: Definition): Caveat[] {
  const { header, body, allowed_tools } = definition;
  const asked = [...askedIn(definition)].slice(0, MOST_CAVEATS);
  const named = [...lackingIn(body.text)].filter(([tool]) => !allowed_tools.includes(tool));
  return [
    ...asked.map(({ key, ...caveat }) => ({ ...caveat, line: lineOfKey(header, key) })),
    ...named.map(([tool, at]) => ({
      line: lineAt(body, at),
      message: `the body names ${whichAnnalLacks(tool)}`,
      fix: OTHER_TOOL,
      isLack: true,
    })),
  ];
}
