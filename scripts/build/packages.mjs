import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { ROOT } from './sources.mjs';

export const SQLITE_ADDON = 'better-sqlite3/build/Release/better_sqlite3.node';

/** Set by an npm that runs us, these would change what we install, or where. */
const OUTER_INSTALL = /^npm_config_(global|location|prefix|global_prefix|local_prefix|dry_run|include|allow_scripts)$/i;

const packagesIn = (lockFile) => (existsSync(lockFile) ? JSON.parse(readFileSync(lockFile, 'utf8')).packages : {});

export function installIfChanged() {
  const installed = packagesIn('node_modules/.package-lock.json');
  const wanted = Object.entries(packagesIn('package-lock.json')).filter(([path, { optional }]) => path && !optional);
  if (wanted.every(([path, { version }]) => installed[path]?.version === version)) return;
  console.error('annal: installing packages');
  install(ROOT, '--include=dev');
}

/** Unlike `npm ci`, this keeps what is already there. It runs no install script: only better-sqlite3 needs one. */
export function install(folder, which) {
  npm(folder, ['install', which, '--include=optional', '--no-save', '--ignore-scripts', '--no-audit', '--no-fund']);
}

export function compileIfUnfit() {
  try {
    createRequire(import.meta.url)(SQLITE_ADDON);
  } catch {
    console.error(`annal: building better-sqlite3 for Node ${process.version}, which can take a few minutes`);
    npm(ROOT, ['rebuild', 'better-sqlite3', '--ignore-scripts=false']);
  }
}

function npm(cwd, args) {
  const inherited = Object.entries(process.env).filter(([name]) => !OUTER_INSTALL.test(name));
  // JOBS is how many files node-gyp compiles at once.
  const env = { JOBS: 'max', ...Object.fromEntries(inherited) };
  const { status, error } = spawnSync('npm', args, { cwd, env, stdio: ['ignore', process.stderr, process.stderr] });
  if (error) throw new Error(`cannot run npm (${error.code}). Install it, or put it on PATH.`);
  if (status !== 0) throw new Error(`npm ${args[0]} failed. Mend what it reports above, and try again.`);
}
