import type { Bindings } from '../../daemon/core/expansion/expand.ts';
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
