// The script behind both programs. It loads a build's chunks as Node would, but through V8's code cache.
import {
  accessSync,
  constants,
  existsSync,
  mkdirSync,
  openSync,
  readFileSync,
  readSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { isBuiltin } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { Script } from 'node:vm';
import { annalHome } from '../../shared/home.ts';

/** A stretch of the program's file, whose value is some of its chunks by name. */
type Part = { start: number; length: number; line: number };
type Module = { exports: unknown };
type Chunk = (module: Module, exports: unknown, require: typeof load, filename: string, dirname: string) => void;

declare const BUILD_DIGEST: string;
declare const PROGRAM: 'client' | 'daemon';
declare const PARTS: Record<string, Part>;

const buildFolder = basename(__dirname) === BUILD_DIGEST ? __dirname : join(__dirname, BUILD_DIGEST);
const filename = join(buildFolder, `${PROGRAM}.js`);
// An upgrade may remove this build while the program is still busy, but an open file stays readable.
const file = openSync(filename, 'r');
const cache = cacheFolder();
const chunks: Record<string, Chunk> = {};
const modules = new Map<string, Module>();

function load(name: string): unknown {
  const part = PARTS[name];
  if (!part) return requireOutside(name);
  let module = modules.get(name);
  if (!module) {
    if (!chunks[name]) Object.assign(chunks, compile(part).runInThisContext());
    module = { exports: {} };
    modules.set(name, module);
    chunks[name]?.(module, module.exports, load, filename, buildFolder);
  }
  return module.exports;
}

/** A package that a library merely tries for is absent, as from an install. In a checkout, js-yaml would find esprima. */
function requireOutside(name: string): unknown {
  if (isBuiltin(name) || name.startsWith('/')) return require(name);
  throw Object.assign(new Error(`${name} is not in this build`), { code: 'MODULE_NOT_FOUND' });
}

/** Beside the build, or in ANNAL_HOME where that is read-only. Null if neither will do. */
function cacheFolder(): string | null {
  const name = `${PROGRAM}-${process.version}-${process.arch}`;
  if (attempt(() => accessSync(buildFolder, constants.W_OK) ?? true)) return join(buildFolder, 'cache', name);
  const home = attempt(() => annalHome(process.env));
  return home && existsSync(home) ? join(home, 'code-cache', BUILD_DIGEST, name) : null;
}

/** V8 rejects a cache made by another version of itself or under other flags, and that is then made anew. */
function compile({ start, length, line }: Part): Script {
  const bytes = Buffer.allocUnsafe(length);
  const code = bytes.toString('utf8', 0, readSync(file, bytes, 0, length, start));
  const options = { filename, lineOffset: line };
  if (cache === null) return new Script(code, options);
  const path = join(cache, `${start}.v8`);
  const cachedData = attempt(() => readFileSync(path));
  if (!cachedData) return compileAndSave(() => new Script(code, options), path);
  const script = new Script(code, { ...options, cachedData });
  if (script.cachedDataRejected) attempt(() => rmSync(path));
  return script;
}

/** Compiles every function at once, so that the cache serves every command and not only the first one run. */
function compileAndSave(createScript: () => Script, path: string): Script {
  const { setFlagsFromString } = process.getBuiltinModule('node:v8');
  setFlagsFromString('--no-lazy');
  const script = createScript();
  setFlagsFromString('--lazy');
  const unfinished = `${path}.${process.pid}`;
  attempt(() => {
    mkdirSync(dirname(path), { recursive: true });
    // V8 does not check what it reads, so the file must be whole before it gets its name.
    writeFileSync(unfinished, script.createCachedData(), { flush: true });
    renameSync(unfinished, path);
  });
  attempt(() => rmSync(unfinished, { force: true }));
  return script;
}

/** The cache only saves time, so no trouble with it may stop the program. */
function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

load('./main.cjs');
