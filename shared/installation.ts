import { join, resolve } from 'node:path';
import { version } from '../package.json';

/** Defined by the bundler. Tests that import the sources have none. */
declare const BUILD_DIGEST: string | undefined;
const digest = typeof BUILD_DIGEST === 'string' ? BUILD_DIGEST : null;

export const VERSION: string = version;

/** The digest of the sources that this program was built from. */
export const BUILD: string = digest ?? 'source';

/** Holds `migrations/` and `skills/`. A bundle runs from `dist/<build>/`, and this file from `shared/`. */
export const PACKAGE_ROOT: string = resolve(import.meta.dirname, digest ? '../..' : '..');

/** The script that runs one of this build's two programs. */
export function programPath(name: 'annal' | 'daemon'): string {
  return join(PACKAGE_ROOT, 'dist', BUILD, `${name}.cjs`);
}

/** For a package that is left out of the bundle, since loading it takes about as long as starting Node. */
export const unbundled = (): NodeJS.Require =>
  process.getBuiltinModule('node:module').createRequire(join(PACKAGE_ROOT, 'package.json'));
