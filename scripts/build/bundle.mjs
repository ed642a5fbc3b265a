// Each program becomes CommonJS chunks, one for every `await import()`, and a small script that loads them.
// esbuild splits only ES modules, so it splits first, and then converts each chunk. No module is in two chunks.
import { basename } from 'node:path';
import { build, transform } from 'esbuild';
import { licenses } from './licenses.mjs';
import { shortcuts } from './shortcuts.mjs';
import { ROOT } from './sources.mjs';

const PROGRAMS = [
  { script: 'annal.cjs', folder: 'client' },
  { script: 'daemon.cjs', folder: 'daemon' },
];

const SYNTAX = { platform: 'node', target: 'node20', minifySyntax: true, minifyWhitespace: true, lineLimit: 160 };

const options = (digest, defines) => ({
  ...SYNTAX,
  absWorkingDir: ROOT,
  bundle: true,
  write: false,
  logLevel: 'error',
  define: {
    BUILD_DIGEST: JSON.stringify(digest),
    'import.meta.dirname': '__dirname',
    'import.meta.url': '__filename',
    // Or ws looks for two optional native modules at every start.
    'process.env.WS_NO_BUFFER_UTIL': 'true',
    'process.env.WS_NO_UTF_8_VALIDATE': 'true',
    ...defines,
  },
});

/** The files of a build, as pairs of name and text. */
export async function bundle(digest) {
  try {
    const programs = await Promise.all(PROGRAMS.map((program) => bundleProgram(program, digest)));
    const inputs = programs.flatMap((program) => program.inputs);
    return [...programs.flatMap((program) => program.files), ['THIRD-PARTY-LICENSES.txt', licenses(inputs)]];
  } catch (error) {
    throw error.errors ? new Error('the build failed. Mend the errors above, and try again.') : error;
  }
}

export function split(folder, digest) {
  return build({
    ...options(digest),
    entryPoints: [`${folder}/main.ts`],
    format: 'esm',
    splitting: true,
    outdir: folder,
    outExtension: { '.js': '.cjs' },
    chunkNames: '[name]-[hash]',
    external: ['pg-native', 'koffi'],
    plugins: [shortcuts],
    metafile: true,
  });
}

async function bundleProgram({ script, folder }, digest) {
  const { outputFiles, metafile } = await split(folder, digest);
  const chunks = await Promise.all(
    outputFiles.map(async ({ path, text }) => [`${folder}/${basename(path)}`, await toCommonJs(text)]),
  );
  const loader = await build({
    ...options(digest, { PROGRAM: JSON.stringify(folder) }),
    entryPoints: ['scripts/build/loader/main.ts'],
    format: 'cjs',
    banner: { js: '#!/usr/bin/env node' },
  });
  return { files: [[script, loader.outputFiles[0].text], ...chunks], inputs: Object.keys(metafile.inputs) };
}

async function toCommonJs(text) {
  const { code } = await transform(text, {
    ...SYNTAX,
    format: 'cjs',
    supported: { 'dynamic-import': false },
    logLevel: 'error',
    banner: '"use strict";',
  });
  return code;
}
