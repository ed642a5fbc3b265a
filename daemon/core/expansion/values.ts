import type { Skill } from '../../../shared/events/skill.ts';
import type { Placeholder } from './placeholders.ts';
import { splitWords } from './words.ts';

export type Bindings = {
  arguments: string;
  /** A flow's confirmed values, with '' for an unset optional. Null outside a flow. */
  params: Record<string, string | string[]> | null;
  /** Whether arguments that no placeholder took are added to the end. */
  append: boolean;
  sessionId: string;
  projectDir: string;
  workDir: string;
  outputDir: string;
  uploads: string[];
};

/** What a skill's placeholders stand for in one run. */
export type Values = {
  variables: Record<string, string>;
  all: string;
  /** For a plugin's skill: the words that an unquoted `$ARGUMENTS` gives in a command. */
  split?: string[];
  words: string[];
  named: Map<string, string | string[]>;
};

export const folderOf = (skill: Pick<Skill, 'path'>): string => skill.path.slice(0, skill.path.lastIndexOf('/'));

export const pluginVariables = (plugin: Skill['plugin']): Record<string, string> =>
  plugin ? { CLAUDE_PLUGIN_ROOT: plugin.root, CLAUDE_PLUGIN_DATA: plugin.data } : {};

/** For text that takes no arguments: replaces `${NAME}` for each of these names. */
export const withFolders = (text: string, folders: Record<string, string>): string =>
  text.replace(/\$\{(CLAUDE_\w+)\}/g, (written, name: string) => folders[name] ?? written);

function assignment([name, given]: [string, string | string[]]): string {
  const value = String(given);
  if (!/\s/.test(value)) return `${name}=${value}`;
  return value.includes('"') ? `${name}='${value}'` : `${name}="${value}"`;
}

function typedValues(skill: Skill, typed: string): Omit<Values, 'variables'> {
  const words = splitWords(typed);
  return { all: typed, words, named: new Map(skill.arguments.map((name, index) => [name, words[index] ?? ''])) };
}

/** What was typed may be stale, so in a flow even `$0` is a confirmed value. */
function confirmedValues(skill: Skill, params: NonNullable<Bindings['params']>): Omit<Values, 'variables'> {
  const named = new Map(Object.entries(params));
  const order = skill.arguments.length > 0 ? skill.arguments : (skill.flow?.params.map(({ name }) => name) ?? []);
  const given = [...named].filter(([, value]) => value.length > 0);
  return { all: given.map(assignment).join(' '), words: order.map((name) => String(named.get(name) ?? '')), named };
}

export function valuesFor(skill: Skill, bindings: Bindings): Values {
  const variables = {
    CLAUDE_SKILL_DIR: folderOf(skill),
    CLAUDE_SESSION_ID: bindings.sessionId,
    CLAUDE_PROJECT_DIR: bindings.projectDir,
    ANNAL_WORK_DIR: bindings.workDir,
    ANNAL_OUTPUT_DIR: bindings.outputDir,
    ...pluginVariables(skill.plugin),
  };
  const { params } = bindings;
  const values = params ? confirmedValues(skill, params) : typedValues(skill, bindings.arguments);
  return { variables, ...values, ...(skill.plugin && { split: splitWords(values.all) }) };
}

/** Undefined where the placeholder is left as written. */
export function textFor({ meaning, written }: Placeholder, values: Values): string | undefined {
  switch (meaning.kind) {
    case 'escape':
      return written.slice(1);
    case 'variable':
      return values.variables[meaning.name];
    case 'arguments':
      return values.all;
    case 'word':
      return values.words[meaning.index];
    case 'named':
      return String(values.named.get(meaning.name) ?? '');
  }
}
