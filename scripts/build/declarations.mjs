// The library's types, written by tsc from the sources.
import { execFile } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { ROOT } from './sources.mjs';

const PUBLIC = /^(client\/library|shared)\/.*\.d\.ts$/;

/** Pairs of name and text. They are marked as CommonJS, which both kinds of module can import. */
export async function declarations() {
  const folder = mkdtempSync(join(tmpdir(), 'annal-types-'));
  const tsc = join(ROOT, 'node_modules/typescript/bin/tsc');
  try {
    await promisify(execFile)(process.execPath, [tsc, '-p', 'client/library', '--outDir', folder], { cwd: ROOT });
    const names = readdirSync(folder, { recursive: true }).filter((name) => PUBLIC.test(name));
    const files = names.map((name) => [`types/${name}`, readFileSync(join(folder, name), 'utf8')]);
    return [...files, ['types/package.json', '{ "type": "commonjs" }\n']];
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
