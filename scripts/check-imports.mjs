// Checks which way imports point, and that nothing heavy is loaded before it is needed. Biome finds the cycles.
import { readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { dirname, join } from 'node:path';
import { split, startChunks } from './build/bundle.mjs';
import { ROOT, sourcePaths } from './build/sources.mjs';

/** The daemon's parts, lowest first. Each may import those before it, types included. */
const DAEMON_LAYERS = [
  'core/',
  'queues.ts',
  'store/',
  'files/',
  'project/',
  'caller.ts',
  'skills/',
  'models/',
  'tools/process/lifeline.ts',
  'mcp/',
  'tools/',
  'install/',
  'checkpoints/',
  'audit/',
  'server/',
  'main.ts',
].map((part) => `daemon/${part}`);

/** What each folder may import of ours. */
const DIRECTIONS = [
  { folder: 'shared/', mayImport: ['shared/', 'package.json'] },
  { folder: 'client/conversation/', mayImport: ['client/conversation/', 'shared/'] },
  { folder: 'client/connection/', mayImport: ['client/connection/', 'shared/'] },
  { folder: 'client/', mayImport: ['client/', 'shared/'] },
  ...DAEMON_LAYERS.map((folder, index) => ({ folder, mayImport: ['shared/', ...DAEMON_LAYERS.slice(0, index + 1)] })),
];

/** gray-matter and what it brings. Every turn reads the skills' frontmatter. */
const FRONTMATTER = [
  'gray-matter',
  'js-yaml',
  'kind-of',
  'is-extendable',
  'extend-shallow',
  'section-matter',
  'strip-bom-string',
];

/** The packages that a program may load as it starts. Any other must be behind an `await import()`. */
const AT_START = {
  client: ['commander'],
  daemon: ['better-sqlite3', 'fastest-levenshtein', 'ws', 'zod', ...FRONTMATTER],
};

const IMPORT = /^(?:import|export)\b[^;'"`]*?(?:from )?'([^']+)';$|\b(?:import|require)\('([^']+)'\)/gm;
const PURE_BUILTINS = ['node:crypto', 'node:path', 'node:path/posix', 'node:util'];
const CLOCK_OR_CHANCE = /\bDate\.now\(|\bnew Date\(\)|\brandom\w*\(|\bperformance\.now\(|\bprocess\.\w/;

function* directionFaults(file) {
  const text = readFileSync(join(ROOT, file), 'utf8');
  const { folder, mayImport } = DIRECTIONS.find((rule) => file.startsWith(rule.folder)) ?? {};
  if (!folder) return yield `${file} is in no layer. Give its folder a place in DAEMON_LAYERS`;
  const isCore = folder === 'daemon/core/';
  for (const match of text.matchAll(IMPORT)) {
    const name = match[1] ?? match[2];
    if (name.startsWith('.') && !mayImport.some((allowed) => join(dirname(file), name).startsWith(allowed))) {
      yield `${file} imports ${name}, but ${folder} may import only ${mayImport.join(', ')}`;
    }
    if (isCore && isBuiltin(name) && !PURE_BUILTINS.includes(name))
      yield `${file} imports ${name}, but the core is pure`;
  }
  if (isCore && CLOCK_OR_CHANCE.test(text)) yield `${file} has ${text.match(CLOCK_OR_CHANCE)[0]}, but the core is pure`;
}

async function startFaults(program) {
  const { metafile } = await split(program, 'check');
  const inputs = startChunks(program, metafile).flatMap((chunk) => Object.keys(metafile.outputs[chunk].inputs));
  const packages = new Set(inputs.flatMap((input) => input.match(/.*node_modules\/((?:@[^/]+\/)?[^/]+)/)?.[1] ?? []));
  return [...packages]
    .filter((name) => !AT_START[program].includes(name))
    .map((name) => `the ${program} loads ${name} as it starts; use await import() where it is needed`);
}

const sources = sourcePaths().filter((path) => /^(shared|client|daemon)\/.*\.tsx?$/.test(path));
const faults = [
  ...sources.flatMap((file) => [...directionFaults(file)]),
  ...(await Promise.all(Object.keys(AT_START).map(startFaults))).flat(),
];
for (const fault of faults) console.error(fault);
process.exitCode = faults.length > 0 ? 1 : 0;
