import type { InlineCommand } from '../../daemon/core/expansion/command.ts';
import { expandBody, inlineCommand } from '../../daemon/core/expansion/expand.ts';
import type { Bindings } from '../../daemon/core/expansion/values.ts';
import { RULES_VERSION, rulesOf } from '../../daemon/core/rules.ts';
import type { Skill } from '../../shared/events/skill.ts';

export const skillWith = (body: string, rest: Partial<Skill> = {}): Skill => ({
  name: 's',
  description: '',
  scope: 'project',
  path: '/skills/s/SKILL.md',
  sha256: '',
  blob: '',
  files: [],
  body,
  arguments: [],
  argument_hint: null,
  allowed_tools: [],
  withheld: null,
  model: null,
  fork: false,
  flow: null,
  pinned: false,
  ...rest,
});

export const bindingsWith = (typed: string, rest: Partial<Bindings> = {}): Bindings => ({
  arguments: typed,
  params: null,
  append: true,
  sessionId: 'session',
  projectDir: '/project',
  workDir: '/work-folder',
  outputDir: '/outputs',
  uploads: [],
  ...rest,
});

export function expanded(skill: Skill, bindings: Bindings, outputs: string[], rules = RULES_VERSION): string {
  const text = expandBody(skill, bindings, outputs, rulesOf({ rules }));
  if (typeof text !== 'string') throw new Error(text.problem);
  return text;
}

export function inlineCommands(skill: Skill, bindings: Bindings, rules = RULES_VERSION): InlineCommand[] {
  const commands: InlineCommand[] = [];
  for (;;) {
    const next = inlineCommand(skill, bindings, commands.length, rulesOf({ rules }));
    if (!next) return commands;
    if ('problem' in next) throw new Error(next.problem);
    commands.push(next);
  }
}
