// Brings a checkout up to date: installs its packages and builds it, each only if needed.
// With --print-client, standard output is the path of that build's client.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildIfChanged, removeBuilds } from './build/dist.mjs';
import { withLock } from './build/lock.mjs';
import { compileIfUnfit, installIfChanged, isNpmsClone, repairGlobalInstall } from './build/packages.mjs';
import { DIST, ROOT } from './build/sources.mjs';

/** A package holds one build, and no native module: whoever installs it compiles their own. */
const forPackage = isNpmsClone || ['pack', 'publish'].includes(process.env.npm_command);

function requireRecentNode() {
  const oldest = JSON.parse(readFileSync('package.json', 'utf8')).engines.node.replace('>=', '');
  if (process.versions.node.localeCompare(oldest, 'en', { numeric: true }) >= 0) return;
  throw new Error(`this is Node ${process.version}. Install Node.js ${oldest} or later.`);
}

async function setUp() {
  repairGlobalInstall();
  installIfChanged();
  if (!forPackage) compileIfUnfit();
  const build = await buildIfChanged();
  removeBuilds({ except: build, evenRecent: forPackage });
  if (process.argv.includes('--print-client')) console.log(join(DIST, build, 'annal.cjs'));
}

try {
  process.chdir(ROOT);
  requireRecentNode();
  await withLock(join(DIST, '.lock'), setUp);
} catch (error) {
  console.error(`annal: ${error.message}`);
  process.exitCode = 1;
}
