import { spawnSync } from 'node:child_process';
import { copyFileSync, existsSync, lstatSync, mkdirSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, join } from 'node:path';
import { ROOT } from './sources.mjs';

const SQLITE_ADDON = 'better-sqlite3/build/Release/better_sqlite3.node';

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
function install(folder, which) {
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

/** npm installs from a git URL by running `prepare` in a temporary clone, and packing that. */
export const isNpmsClone = basename(ROOT).startsWith('git-clone');

/**
 * Under `npm install -g`, the inner npm that prepares the clone inherits `-g`. So it replaces the folder being
 * installed, dependencies and all, with a link to the clone, which is then deleted. This puts that folder back.
 */
export function repairGlobalInstall() {
  const target = join(process.env.npm_config_global_prefix ?? '/', 'lib/node_modules/annal');
  const isLinkedHere = existsSync(target) && lstatSync(target).isSymbolicLink() && isThisFolder(target);
  if (!isNpmsClone || !isLinkedHere) return;
  rmSync(target);
  mkdirSync(target, { recursive: true });
  // Whatever the outer npm was unpacking at that moment came here through the link, in part.
  rmSync(join(ROOT, 'node_modules'), { recursive: true, force: true });
  copyFileSync(join(ROOT, 'package.json'), join(target, 'package.json'));
  install(target, '--omit=dev');
}

const isThisFolder = (path) => realpathSync(path) === realpathSync(ROOT);
