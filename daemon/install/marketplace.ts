// Finds a plugin in a source, through its marketplace if it has one.
import { join, relative } from 'node:path/posix';
import { type ParseError, parse } from 'jsonc-parser';
import * as z from 'zod/mini';
import { refusal } from '../../shared/errors.ts';
import { JsonObject } from '../../shared/events/values.ts';
import { MB } from '../../shared/limits.ts';
import { decodeText } from '../../shared/text.ts';
import { MANIFEST, MARKETPLACE, PARTS } from '../skills/plugins/plugin.ts';
import { folderName, keyOf } from './lock.ts';
import { type Installer, nameOf, noSuch, type Offer, take, withTree } from './offers.ts';
import { checkedFolder, parseRepository, type Source } from './source.ts';
import { isUnder, readFiles, type Tree } from './tree.ts';

const plain = (path: string): string => relative('/', join('/', path));

const text = z.optional(z.string());
const Elsewhere = z.object({ source: z.string(), repo: text, url: text, path: text, ref: text, sha: text });
const Listed = z.looseObject({ name: z.string(), source: z.optional(z.union([z.string(), Elsewhere])) });
type Listed = z.infer<typeof Listed>;
const Marketplace = z.object({ metadata: z.optional(z.object({ pluginRoot: text })), plugins: z.array(Listed) });

async function readManifest<T>(tree: Tree, path: string, schema: z.ZodMiniType<T>): Promise<T | undefined> {
  const [file] = await readFiles(
    tree,
    tree.entries.filter((entry) => entry.path === path),
  );
  if (!file) return undefined;
  if (file.bytes.length > 4 * MB) throw refusal(`the source's ${path} is over the limit of 4 MB.`);
  const faults: ParseError[] = [];
  const { data, error } = schema.safeParse(parse(decodeText(file.bytes), faults, { allowTrailingComma: true }));
  if (faults.length > 0) throw refusal(`the source's ${path} is not valid JSON.`);
  if (error)
    throw refusal(
      `in the source's ${path}, ${error.issues[0]?.path.join('.') || 'the content'} is missing or of the wrong type.`,
    );
  return data;
}

/** Those of its marketplace, and the source itself if it has a manifest. A `source` that is text is from `within`. */
export async function pluginsIn(tree: Tree, source: Source): Promise<Listed[]> {
  const market = await readManifest(tree, join(source.within, MARKETPLACE), Marketplace);
  const own = await readManifest(tree, join(source.within, MANIFEST), z.object({ name: text }));
  const root = market?.metadata?.pluginRoot ?? '.';
  const listed = (market?.plugins ?? []).map(({ source = './', ...plugin }) => {
    // Some marketplaces repeat their `pluginRoot` in each source.
    const isWhole = typeof source !== 'string' || isUnder(plain(source), plain(root));
    return { ...plugin, source: isWhole ? source : `${root}/${source}` };
  });
  const name = own && (own.name ?? nameOf(source.within, source));
  return name && !listed.some((plugin) => plugin.name === name) ? [...listed, { name, source: './' }] : listed;
}

/** A marketplace may only point to another repository. One that is not on this machine may not point to one that is. */
function repositoryOf(
  name: string,
  { source: type, repo, url, path = '', ref, sha }: z.infer<typeof Elsewhere>,
  from: Source,
): Source {
  const address = repo ?? url;
  if (!address || !['github', 'url', 'git-subdir'].includes(type))
    throw refusal(
      `the plugin ${name} comes from ${type}, which Annal does not fetch from. Get it, and name its folder.`,
    );
  const found = parseRepository(`${address}#${sha ?? ref ?? ''}`);
  if (found.shown.startsWith('file:') && from.type !== 'local' && !from.shown.startsWith('file:'))
    throw refusal(
      `${from.shown} says that the plugin ${name} is on this machine, at ${found.shown}. If it is, name that.`,
    );
  return { ...found, within: checkedFolder(path) };
}

const PLUGIN_FILE =
  /^(\.claude-plugin\/plugin\.json|\.mcp\.json|hooks\/hooks\.json|SKILL\.md|(skills|commands|agents|bin)\/.*)$/s;

/** The marketplace is not installed, so the parts that it names go into the plugin's manifest. */
async function takeListed(tree: Tree, folder: string, listed: Listed): ReturnType<typeof take> {
  const taken = await take(
    tree,
    folder,
    tree.entries.filter(({ path }) => isUnder(path, folder)),
  );
  const parts = PARTS.filter((part) => listed[part]);
  if (parts.length === 0) {
    if (taken.files.some(({ path }) => PLUGIN_FILE.test(path))) return taken;
    throw refusal(`there is no plugin in the folder ./${folder} of the source, where ${listed.name} should be.`);
  }
  // Several plugins may share a folder. With `strict: false`, each has only the parts that it names.
  const own = (await readManifest(tree, join(folder, MANIFEST), JsonObject)) ?? { name: listed.name, strict: false };
  const named = Object.fromEntries(parts.map((part) => [part, [own[part] ?? [], listed[part]].flat()]));
  const bytes = Buffer.from(`${JSON.stringify({ ...own, ...named }, null, 2)}\n`);
  const others = taken.files.filter(({ path }) => path !== MANIFEST);
  return { ...taken, files: [...others, { path: MANIFEST, bytes, executable: false }] };
}

export async function takePlugin(tree: Tree, source: Source, asked: string, installer: Installer): Promise<Offer> {
  const plugins = await pluginsIn(tree, source);
  // A plugin needs no manifest, and then the user names it.
  const listed =
    plugins.length === 0
      ? { name: folderName(asked) }
      : plugins.find(({ name }) => folderName(name) === folderName(asked));
  if (!listed)
    throw noSuch(
      'plugin',
      asked,
      source.shown,
      plugins.map(({ name }) => name),
    );
  const { name, source: place = '' }: Listed = listed;
  const offer = {
    kind: 'plugin',
    name: folderName(name),
    key: keyOf('plugin', name),
    pluginPath: source.within || '.',
  } as const;
  if (typeof place === 'string')
    return { ...offer, ...(await takeListed(tree, checkedFolder(`${source.within}/${place}`), listed)) };
  const other = repositoryOf(name, place, source);
  const taken = await withTree(other, installer, (tree) => takeListed(tree, other.within, listed));
  return { ...offer, ...taken, notes: [`The marketplace has it fetched from ${other.shown}.`, ...taken.notes] };
}
