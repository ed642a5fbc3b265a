// dist/<build>/ holds one build and never changes, so a running program is not disturbed by the next.
// dist/annal.cjs is a copy of the current build's client, and dist/library.* lead to its library.
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { DIST, digestOf, sourcePaths } from './sources.mjs';

const UNFINISHED = join(DIST, '.unfinished');
/** Some shells and file systems compare times in whole seconds. */
const TIME_GRAIN_MS = 1000;
/** A client that is still open may yet load a chunk of its own build. */
const KEEP_MS = 30 * 60 * 1000;
const KEEP_LATEST = 3;

export async function buildIfChanged() {
  const readAt = new Date(Date.now() - TIME_GRAIN_MS);
  const paths = sourcePaths();
  const build = digestOf(paths);
  if (!existsSync(join(DIST, build))) await writeBuild(build);
  utimesSync(join(DIST, build), new Date(), new Date());
  replace(join(DIST, 'annal.cjs'), () => copyFileSync(join(DIST, build, 'annal.cjs'), UNFINISHED));
  for (const [name, text] of Object.entries(libraryEntries(build)))
    replace(join(DIST, name), () => writeFileSync(UNFINISHED, text));
  writeStamp(paths, readAt);
  return build;
}

function libraryEntries(build) {
  const types = `export * from './${build}/types/client/library/index.js';\n`;
  return {
    'library.cjs': `module.exports = require('./${build}/library.cjs');\n`,
    'library.mjs': `import library from './${build}/library.cjs';\nexport const { connect } = library;\n`,
    'library.d.cts': types,
    'library.d.mts': types,
  };
}

/**
 * A line of shell for your_program.sh, which takes any of these paths as changed if it is newer than the stamp.
 * A folder's time shows that a file came or went. The stamp is dated back, so that an edit during the build counts.
 */
function writeStamp(paths, readAt) {
  const words = paths.map((path) => `'${path.replaceAll("'", "'\\''")}'`);
  replace(join(DIST, '.sources'), () => {
    writeFileSync(UNFINISHED, `unchanged ${words.join(' ')}\n`);
    utimesSync(UNFINISHED, readAt, readAt);
  });
}

async function writeBuild(build) {
  console.error('annal: building');
  const { bundle } = await import('./bundle.mjs');
  const files = await bundle(build);
  replace(join(DIST, build), () => {
    for (const [name, text] of files) {
      mkdirSync(dirname(join(UNFINISHED, name)), { recursive: true });
      writeFileSync(join(UNFINISHED, name), text, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
    }
  });
}

function replace(path, write) {
  rmSync(UNFINISHED, { recursive: true, force: true });
  write();
  renameSync(UNFINISHED, path);
}

export function removeBuilds({ except, evenRecent }) {
  const others = readdirSync(DIST)
    .filter((name) => /^[0-9a-f]{16}$/.test(name) && name !== except)
    .map((name) => ({ name, age: Date.now() - statSync(join(DIST, name)).mtimeMs }))
    .sort((a, b) => a.age - b.age);
  const unwanted = evenRecent ? others : others.slice(KEEP_LATEST).filter(({ age }) => age > KEEP_MS);
  for (const { name } of unwanted) {
    // Moved away first, so that half a build is never taken for a whole one.
    renameSync(join(DIST, name), UNFINISHED);
    rmSync(UNFINISHED, { recursive: true });
  }
}
