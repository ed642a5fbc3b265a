// Brings a checkout up to date: installs its packages and builds it, each only if needed. Prints the client's path.
// With --for-package it leaves one build in dist/, and compiles no native module: the package's installer does that.
import { join } from 'node:path';
import { DIST, ROOT } from './build/digest.mjs';
import { buildIfChanged, removeBuilds } from './build/dist.mjs';
import { withLock } from './build/lock.mjs';
import { compileIfUnfit, installIfChanged } from './build/packages.mjs';

const forPackage = process.argv.includes('--for-package');

try {
  if (Number.parseInt(process.versions.node, 10) < 20) {
    throw new Error(`this is Node ${process.version}. Install Node.js 20 or later.`);
  }
  process.chdir(ROOT);
  await withLock(join(DIST, '.lock'), async () => {
    installIfChanged();
    if (!forPackage) compileIfUnfit();
    const build = await buildIfChanged();
    removeBuilds({ except: build, evenRecent: forPackage });
    if (!forPackage) console.log(join(DIST, build, 'annal.cjs'));
  });
} catch (error) {
  console.error(`annal: ${error.message}`);
  process.exitCode = 1;
}
