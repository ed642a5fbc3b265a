import { SQLITE_ADDON } from './packages.mjs';

/** Built-in modules that ws and commander load at once, but seldom or never use here. Each costs milliseconds. */
const SELDOM_USED = /^(node:)?(https|tls|zlib|child_process)$/;
const EAGER_PACKAGES = /node_modules\/(ws|commander)\//;

const source = (text) => ({ namespace: 'shortcut', pluginData: text });

/** An esbuild plugin that spares our dependencies some work at start-up. */
export const shortcuts = {
  name: 'shortcuts',
  setup(build) {
    build.onResolve({ filter: /.*/, namespace: 'shortcut' }, ({ path }) => ({ path, external: true }));
    build.onResolve({ filter: SELDOM_USED }, ({ path, importer }) => {
      if (!EAGER_PACKAGES.test(importer)) return undefined;
      return { path, ...source(`module.exports = new Proxy({}, { get: (_, key) => require('${path}')[key] });`) };
    });
    // better-sqlite3 searches for its addon with `bindings`, which cannot work from a bundle.
    build.onResolve({ filter: /^bindings$/ }, ({ path }) => ({
      path,
      ...source(`module.exports = () => require('${SQLITE_ADDON}');`),
    }));
    build.onLoad({ filter: /.*/, namespace: 'shortcut' }, ({ pluginData }) => ({ contents: pluginData }));
  },
};
