import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { failure } from '../../../shared/errors.ts';
import { PACKAGE_ROOT } from '../../../shared/installation.ts';

export type Dialect = 'sqlite' | 'postgres';
type Migration = { version: number; script: string };

const folderOf = (dialect: Dialect): string => join(PACKAGE_ROOT, 'migrations', dialect);

export const readScript = (dialect: Dialect, name: string): string =>
  readFileSync(join(folderOf(dialect), name), 'utf8');

/** The migrations that a database at `version` lacks, in order. `label` names it if it has to be refused. */
export function migrationsAfter(dialect: Dialect, version: number, label: string): Migration[] {
  const names = readdirSync(folderOf(dialect))
    .filter((name) => /^\d+-.*\.sql$/.test(name))
    .sort();
  if (version > names.length) {
    throw failure(
      `${label} was written by a newer Annal (schema ${version}; this one knows ${names.length}), and was left untouched. Upgrade Annal to use it.`,
    );
  }
  return names
    .slice(version)
    .map((name, index) => ({ version: version + index + 1, script: readScript(dialect, name) }));
}
