import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { failure, messageOf, refusal } from '../../shared/errors.ts';
import { RESERVED_NAMES } from './catalog.ts';
import { isValidName, NAME_RULE } from './lint.ts';

const template = (name: string): string => `---
name: "${name}"
description: Say what this skill does and when to use it. The model chooses skills by this line.
argument-hint: "[what to work on]"
---

Write the steps for the model here. Files that you put beside this one are named to it.

Work on: $ARGUMENTS
`;

const firstCase = (name: string): string => `# Run this with: annal test ${name}
turns:
  - say: /${name} the first example
    # What the model answers, so that no key is needed. With --model, a live one answers.
    model:
      - Done.
    expect:
      exit: 0
      sent: "Work on: the first example"
`;

/** Writes a new skill and its first test where Claude Code finds it too, and returns the path of its file. */
export function scaffoldSkill(cwd: string, name: string): string {
  if (!isValidName(name)) throw refusal(`"${name}" is not a valid skill name. ${NAME_RULE}`);
  if (RESERVED_NAMES.includes(name)) throw refusal(`/${name} is Annal's own command. Choose another name.`);
  const folder = join(cwd, '.claude/skills', name);
  if (existsSync(folder)) throw refusal(`${folder} already exists. Edit that skill, or choose another name.`);
  const path = join(folder, 'SKILL.md');
  try {
    mkdirSync(join(folder, 'tests'), { recursive: true });
    writeFileSync(join(folder, 'tests/first.yaml'), firstCase(name));
    writeFileSync(path, template(name), { flag: 'wx' });
  } catch (error) {
    throw failure(`Cannot write ${path}: ${messageOf(error)}`);
  }
  return path;
}
