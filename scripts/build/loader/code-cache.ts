import { accessSync, constants, existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { Script } from 'node:vm';

/** Beside the build, or in ANNAL_HOME where that is read-only. Null if neither will do. */
export function cacheFolder(buildFolder: string, program: string): string | null {
  const name = `${program}-${process.version}-${process.arch}`;
  const besideBuild = join(buildFolder, 'cache', name);
  if (attempt(() => accessSync(buildFolder, constants.W_OK) ?? true)) return besideBuild;
  const { annalHome }: typeof import('../../../shared/home.ts') = require('../../../shared/home.ts');
  const home = attempt(() => annalHome(process.env));
  return home && existsSync(home) ? join(home, 'code-cache', basename(buildFolder), name) : null;
}

/** V8 rejects a cache made by another version of itself or under other flags, and that is then made anew. */
export function compile(code: string, filename: string, folder: string | null): Script {
  if (folder === null) return new Script(code, { filename });
  const path = join(folder, `${basename(filename)}.v8`);
  const cachedData = attempt(() => readFileSync(path));
  if (!cachedData) return compileAndSave(code, filename, path);
  const script = new Script(code, { filename, cachedData });
  if (script.cachedDataRejected) attempt(() => rmSync(path));
  return script;
}

/** Compiles every function at once, so that the cache serves every command and not only the first one run. */
function compileAndSave(code: string, filename: string, path: string): Script {
  const { setFlagsFromString }: typeof import('node:v8') = require('node:v8');
  setFlagsFromString('--no-lazy');
  const script = new Script(code, { filename });
  setFlagsFromString('--lazy');
  const draft = `${path}.${process.pid}`;
  attempt(() => {
    mkdirSync(dirname(path), { recursive: true });
    // V8 does not check what it reads, so the file must be whole before it gets its name.
    writeFileSync(draft, script.createCachedData(), { flush: true });
    renameSync(draft, path);
  });
  attempt(() => rmSync(draft, { force: true }));
  return script;
}

/** The cache only saves time, so no trouble with it may stop the program. */
function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
