import { join } from 'node:path';
import { SQLITE_ADDON } from './packages.mjs';

const atFirstUse = (name) => `new Proxy({}, { get: (_, key) => require('${name}')[key] })`;

/** Imports of our dependencies, and what takes their place. A built-in module costs milliseconds to load. */
const REPLACEMENTS = [
  { importer: '/commander/lib/command.js', name: 'node:child_process', value: atFirstUse('node:child_process') },
  { importer: '/ws/lib/permessage-deflate.js', name: 'zlib', value: atFirstUse('zlib') },
  { importer: '/ws/lib/websocket.js', name: 'https', value: atFirstUse('https') },
  { importer: '/ws/lib/websocket.js', name: 'tls', value: atFirstUse('tls') },
  // Wanted for native masking, which only some versions of Node have and ws does without.
  { importer: '/ws/lib/buffer-util.js', name: 'http', value: '{}' },
  {
    importer: '/ws/lib/sender.js',
    name: 'crypto',
    value: `{ randomFillSync: (...args) => require('crypto').randomFillSync(...args) }`,
  },
  // `bindings` searches for the addon from its caller's file, which cannot work in a bundle.
  { importer: '/better-sqlite3/lib/database.js', name: 'bindings', value: `() => require('${SQLITE_ADDON}')` },
];

/** An esbuild plugin that spares our dependencies some work at start-up. */
export const shortcuts = {
  name: 'shortcuts',
  setup(build) {
    const namespace = 'shortcut';
    build.onResolve({ filter: /.*/, namespace }, ({ path }) => ({ path, external: true }));
    build.onLoad({ filter: /.*/, namespace }, ({ pluginData }) => ({ contents: `module.exports = ${pluginData};` }));
    for (const { importer, name, value } of REPLACEMENTS) {
      build.onResolve({ filter: new RegExp(`^${name}$`) }, (found) =>
        found.importer.endsWith(importer) ? { path: name, namespace, pluginData: value } : undefined,
      );
    }
    // Leaves out the parts of ws that a program does not name.
    build.onResolve({ filter: /^\.\/lib\/[\w-]+\.js$/ }, ({ path, importer, resolveDir }) =>
      importer.endsWith('/ws/wrapper.mjs') ? { path: join(resolveDir, path), sideEffects: false } : undefined,
    );
  },
};
