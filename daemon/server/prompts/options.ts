import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { refusal } from '../../../shared/errors.ts';
import type { TurnOptions } from '../../../shared/events/turn.ts';
import { ruleProblem } from '../../../shared/rules.ts';
import { expandHome, realPath } from '../../files/real-path.ts';
import { userHome } from '../caller.ts';
import type { Caller } from '../method.ts';

function addedDirectory(given: string, caller: Caller): string {
  const path = realPath(resolve(caller.cwd, expandHome(given, userHome(caller.env))));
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
