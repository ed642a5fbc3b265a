// Each program becomes one file of CommonJS chunks, and a small script that loads each chunk when it is needed.
// esbuild splits only ES modules, so it splits first, at every `await import()`, and then converts each chunk.
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { build, transform } from 'esbuild';
import { declarations } from './declarations.mjs';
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
    // ws's own switches, without which it looks for two optional native modules at every start.
    'process.env.WS_NO_BUFFER_UTIL': 'true',
    'process.env.WS_NO_UTF_8_VALIDATE': 'true',
    ...defines,
  },
});

/** The files of a build, as pairs of name and text. */
export async function bundle(digest) {
  try {
    const programs = await Promise.all([
      ...PROGRAMS.map((program) => bundleProgram(program, digest)),
      bundleLibrary(digest),
      bundlePage(),
    ]);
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
    // These find native modules, which pg, pi-tui and better-sqlite3 are never asked to do.
    external: ['pg-native', 'koffi', 'bindings'],
    // jsonc-parser's `main` is UMD, whose inner requires cannot be followed.
    mainFields: ['module', 'main'],
    metafile: true,
  });
}

/** The chunks that a program imports as it starts. */
export function startChunks(folder, { outputs }) {
  const chunks = new Set([`${folder}/main.cjs`]);
  for (const chunk of chunks) {
    const imports = outputs[chunk].imports.filter(({ kind, external }) => kind === 'import-statement' && !external);
    for (const { path } of imports) chunks.add(path);
  }
  return [...chunks];
}

async function bundleProgram({ script, folder }, digest) {
  const { outputFiles, metafile } = await split(folder, digest);
  const chunks = await Promise.all(
    outputFiles.map(async ({ path, text }) => ({ name: basename(path), code: await toCommonJs(text) })),
  );
  const atStart = startChunks(folder, metafile);
  const isAtStart = ({ name }) => atStart.includes(`${folder}/${name}`);
  const later = chunks.filter((chunk) => !isAtStart(chunk));
  const { text, parts } = concatenate([chunks.filter(isAtStart), ...later.map((chunk) => [chunk])]);
  const loader = await build({
    ...options(digest, { PROGRAM: JSON.stringify(folder), PARTS: JSON.stringify(parts) }),
    entryPoints: ['scripts/build/loader.ts'],
    format: 'cjs',
    banner: { js: '#!/usr/bin/env node' },
  });
  const files = [
    [script, loader.outputFiles[0].text],
    [`${folder}.js`, text],
  ];
  return { files, inputs: Object.keys(metafile.inputs) };
}

/** One plain module, since it is loaded once into a program of someone else's. */
async function bundleLibrary(digest) {
  const entry = { entryPoints: ['client/library/index.ts'], format: 'cjs', metafile: true };
  const [{ outputFiles, metafile }, types] = await Promise.all([
    build({ ...options(digest), ...entry }),
    declarations(),
  ]);
  return { files: [['library.cjs', outputFiles[0].text], ...types], inputs: Object.keys(metafile.inputs) };
}

/** What `annal web` gives a browser. */
async function bundlePage() {
  const { outputFiles, metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: { page: 'client/web/page/main.tsx' },
    outdir: 'page',
    bundle: true,
    minify: true,
    write: false,
    metafile: true,
    logLevel: 'error',
    target: 'es2022',
  });
  return { files: outputFiles.map(({ path, text }) => [basename(path), text]), inputs: Object.keys(metafile.inputs) };
}

/** Each group of chunks becomes a part, which is read and compiled as one. `parts` says where each chunk's part is. */
function concatenate(groups) {
  const parts = {};
  const next = { start: 0, line: 0 };
  const texts = groups.map((group) => {
    const functions = group.map(
      ({ name, code }) => `"./${name}": function (module, exports, require, __filename, __dirname) {${code}},\n`,
    );
    const text = `({${functions.join('')}});\n`;
    const length = Buffer.byteLength(text);
    for (const { name } of group) parts[`./${name}`] = { ...next, length };
    next.start += length;
    next.line += text.split('\n').length - 1;
    return text;
  });
  return { text: texts.join(''), parts };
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

const PACKAGE_FOLDER = /^.*node_modules\/(@[^/]+\/)?[^/]+/;

/** The notices of the packages whose code is among a bundle's inputs. Their licences ask that these go with it. */
function licenses(inputs) {
  const folders = new Set(inputs.flatMap((input) => input.match(PACKAGE_FOLDER)?.[0] ?? []));
  return [...folders]
    .sort()
    .map((folder) => notice(join(ROOT, folder)))
    .join(`\n${'-'.repeat(80)}\n\n`);
}

function notice(folder) {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  const texts = files.map((file) => readFileSync(join(folder, file), 'utf8'));
  return [`${name} ${version} (${license})\n`, ...texts].join('\n');
}
