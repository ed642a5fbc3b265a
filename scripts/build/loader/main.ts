// The script behind both programs. It loads a build's chunks as Node would, but through V8's code cache.
import { openSync, readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { cacheFolder, compile } from './code-cache.ts';

declare const BUILD_DIGEST: string;
declare const PROGRAM: 'client' | 'daemon';

const buildFolder = basename(__dirname) === BUILD_DIGEST ? __dirname : join(__dirname, BUILD_DIGEST);
const chunkFolder = join(buildFolder, PROGRAM);
const cache = cacheFolder(buildFolder, PROGRAM);
const modules = new Map<string, { exports: unknown }>();

// An upgrade may remove this build while the daemon is still busy, but an open file stays readable.
const names = PROGRAM === 'daemon' ? readdirSync(chunkFolder) : [];
const opened = new Map(names.map((name) => [`./${name}`, openSync(join(chunkFolder, name), 'r')]));

function load(name: string): unknown {
  if (!name.startsWith('./')) return require(name);
  let module = modules.get(name);
  if (!module) {
    const path = join(chunkFolder, name);
    const code = readFileSync(opened.get(name) ?? path, 'utf8');
    const script = compile(`(function (module, exports, require, __filename, __dirname) {${code}\n})`, path, cache);
    module = { exports: {} };
    modules.set(name, module);
    script.runInThisContext()(module, module.exports, load, path, buildFolder);
  }
  return module.exports;
}

load('./main.cjs');
