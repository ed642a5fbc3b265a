import { copyFileSync, existsSync, lstatSync, mkdirSync, realpathSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { install } from './packages.mjs';
import { ROOT } from './sources.mjs';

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
