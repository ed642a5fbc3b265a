import { Effort } from '../../shared/events/values.ts';
import { ruleProblem } from '../../shared/rules.ts';
import type { Definition } from './parse/definition.ts';

/** Something that a working skill asks for and does not get. `key` is where its frontmatter asks. */
type Caveat = { key: string; message: string; fix: string };

const LACKING_TOOLS = ['Agent', 'Task', 'WebFetch', 'WebSearch'];
const IGNORED_GUARDS = {
  hooks: 'Annal does not run "hooks", so the skill\'s allowed-tools grant nothing',
  sandbox: 'Annal does not act on "sandbox"',
  'disallowed-tools': 'Annal does not act on "disallowed-tools"',
};

export const declares = ({ fields }: Definition, key: string): boolean => (fields[key] ?? null) !== null;

export const ignoredGuards = (definition: Definition): Caveat[] =>
  Object.entries(IGNORED_GUARDS)
    .filter(([key]) => declares(definition, key))
    .map(([key, message]) => ({ key, message, fix: 'Use deny rules in your settings instead.' }));

function ruleCaveat(rule: string): Caveat[] {
  const key = 'allowed-tools';
  const tool = LACKING_TOOLS.find((name) => rule === name || rule.startsWith(`${name}(`));
  if (tool) return [{ key, message: `${key} names ${tool}, which Annal lacks`, fix: 'Use Bash or an MCP tool.' }];
  const problem = ruleProblem(rule);
  if (problem === null) return [];
  return [{ key, message: `a rule in ${key} grants nothing: ${problem}`, fix: 'Write it like Bash(git *).' }];
}

function effortCaveat(definition: Definition): Caveat[] {
  if (definition.effort || !declares(definition, 'effort')) return [];
  return [
    {
      key: 'effort',
      message: '"effort" names no level, and is ignored',
      fix: `Write one of ${Effort.options.join(', ')}.`,
    },
  ];
}

export const caveatsOf = (definition: Definition): Caveat[] => [
  ...ignoredGuards(definition),
  ...effortCaveat(definition),
  ...definition.allowed_tools.flatMap(ruleCaveat),
];
