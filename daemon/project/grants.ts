// The rules that were allowed for a whole project. They are kept in ANNAL_HOME, since a cloned file must not grant.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sha256 } from '../files/hash.ts';
import { repositoryOf } from './root.ts';

export const REMEMBERED = 'remembered';

// A file for each, as for trust, so that two daemons cannot undo each other's change.
const folderOf = (home: string, project: string): string => join(home, 'grants', sha256(repositoryOf(project)));

export function grantsOf(home: string, project: string): string[] {
  const folder = folderOf(home, project);
  if (!existsSync(folder)) return [];
  const files = readdirSync(folder).map((name) => ({ name, rule: readFileSync(join(folder, name), 'utf8') }));
  // Half of a rule, as a full disk leaves it, could grant more than the whole.
  return files.flatMap(({ name, rule }) => (name === sha256(rule) ? rule : [])).sort();
}

export function addGrant(home: string, project: string, rule: string): void {
  mkdirSync(folderOf(home, project), { recursive: true });
  writeFileSync(join(folderOf(home, project), sha256(rule)), rule);
}

export function removeGrant(home: string, project: string, rule: string): void {
  rmSync(join(folderOf(home, project), sha256(rule)));
}
