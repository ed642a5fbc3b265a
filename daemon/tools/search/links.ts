// ripgrep passes over symbolic links without a word, so they are looked for here.
import { mkdir, opendir, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { listFiles, type Searcher } from './ripgrep.ts';

const NOT_WALKED = new Set(['.git', 'node_modules']);
const MOST_LINKS = 1000;
/** A folder with none of the project's files may hold just links, but is more often the top of a large ignored tree. */
const OTHER_FOLDERS = 200;
const NAMED_LINKS = 10;

type Link = { file: string; toFolder: boolean };

/** The files that git does not ignore. */
export const ownFiles = (searcher: Searcher, flags: string[] = []): Promise<Set<string>> =>
  listFiles(searcher.lines(['--files', '--glob=!node_modules', ...flags]));

/** The links below the searched folder that lead to something, and that no rule hides. */
export async function linksUnder(
  { folder, isFolder, show, pause }: Searcher,
  own: Set<string>,
  deep = true,
): Promise<Link[]> {
  const ownFolders = new Set(['.']);
  for (const file of own) {
    for (let above = dirname(file); !ownFolders.has(above); above = dirname(above)) ownFolders.add(above);
    await pause();
  }
  const links: Link[] = [];
  const folders = isFolder ? ['.'] : [];
  let others = 0;
  for (const parent of folders) {
    for await (const entry of await opendir(join(folder, parent), { bufferSize: 1024 }).catch(() => [])) {
      await pause();
      if (NOT_WALKED.has(entry.name) || entry.name.includes('\n')) continue;
      const file = `${parent}/${entry.name}`;
      if (deep && entry.isDirectory() && (ownFolders.has(file) || others++ < OTHER_FOLDERS)) folders.push(file);
      const target = entry.isSymbolicLink() && (await stat(join(folder, file)).catch(() => null));
      if (target && show(file, true) !== null) links.push({ file, toFolder: target.isDirectory() });
      if (links.length === MOST_LINKS) return links;
    }
  }
  return links;
}

/** Each link gets an empty stand-in, so that one program decides what a glob matches. */
export async function linksMatching(links: Link[], flags: string[], searcher: Searcher): Promise<string[]> {
  if (links.length === 0) return [];
  const folder = join(searcher.scratch, 'links');
  for (const { file } of links) {
    await mkdir(dirname(join(folder, file)), { recursive: true });
    await writeFile(join(folder, file), '');
  }
  return [...(await listFiles(searcher.lines(['--files', '--no-ignore', '--sort=path', ...flags], folder)))];
}

export function* noteOnLinks(links: Link[], { show }: Searcher): Generator<string> {
  if (links.length === 0) return;
  const names = links.slice(0, NAMED_LINKS).map(({ file }) => show(file));
  const more = links.length > NAMED_LINKS ? ' and more' : '';
  yield `[Symbolic links were not followed: ${names.join(', ')}${more}. To search one, give it as path.]`;
}
