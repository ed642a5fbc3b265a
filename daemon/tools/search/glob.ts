import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod/mini';
import { INLINE_CODE_POINTS } from '../../../shared/limits.ts';
import { inspectReading, locate, locateExisting } from '../locate.ts';
import { defineTool, NonEmpty, type ToolContext, textOutcome } from '../tool.ts';
import { globFlags, readingsOf } from './glob-readings.ts';
import { linksMatching, linksUnder, noteOnLinks, ownFiles } from './links.ts';
import { runSearch, type Searcher } from './ripgrep.ts';

const Input = z.object({ pattern: NonEmpty, path: z.optional(z.string()) });
const NO_FILES = 'No files found.';
/** Ignored files stop short of making the result too long to show, which would hide the project's own. */
const ROOM = INLINE_CODE_POINTS - 5000;

/** A pattern's leading folders, as in `../lib/*.ts` or `/etc/*`, say where it searches, so they are what is judged. */
function split({ pattern, path = '' }: z.infer<typeof Input>, context: ToolContext): { folder: string; glob: string } {
  const folderOf = (leading: string): string => (/^~?\//.test(leading) ? leading : join(path, leading));
  const named = /^[^*?]*\//.exec(pattern)?.[0];
  const exists = named !== undefined && existsSync(locate(folderOf(named), context).path);
  const leading = exists ? named : /^[^*?[{\\!]*\//.exec(pattern)?.[0];
  if (!leading) return { folder: path, glob: pattern };
  return { folder: folderOf(leading), glob: `/${pattern.slice(leading.length) || '*'}` };
}

async function* search(glob: string, searcher: Searcher): AsyncGenerator<string> {
  const deep = !/^\/[^/]*$/.test(glob) || glob.includes('**');
  const depth = deep ? [] : ['--max-depth=1'];
  const own = await ownFiles(searcher, depth);
  const links = await linksUnder(searcher, own, deep);
  const folderLinks = new Set(links.filter(({ toFolder }) => toFolder).map(({ file }) => file));
  const ignored: string[] = [];
  let linked: string[] = [];
  let used = 0;
  for (const flags of readingsOf([glob]).map(globFlags)) {
    for await (const file of searcher.lines(['--files', '--no-ignore', '--sortr=modified', ...depth, ...flags])) {
      const name = searcher.show(file);
      if (name === null) continue;
      if (own.has(file)) {
        used += name.length + 1;
        yield name;
      } else ignored.push(name);
    }
    linked = await linksMatching(links, flags, searcher);
    if (used + ignored.length + linked.length > 0) break;
  }

  const rest = linked.flatMap((file) => (folderLinks.has(file) ? [] : (searcher.show(file) ?? []))).concat(ignored);
  if (used + rest.length === 0 && folderLinks.size > 0) yield NO_FILES;
  for (const [index, name] of rest.entries()) {
    used += name.length + 1;
    if (used > ROOM && index >= rest.length - ignored.length) {
      yield `[${rest.length - index} more files match, all of them ignored by git. Narrow the pattern or the path.]`;
      break;
    }
    yield name;
  }
  yield* noteOnLinks(
    links.filter(({ file, toFolder }) => toFolder && (deep || linked.includes(file))),
    searcher,
  );
}

export const glob = defineTool({
  name: 'Glob',
  description:
    'Lists the files under path that match a glob such as src/**/*.ts: newest first, and those that git ignores last. ' +
    'One with no / matches at any depth.',
  traits: { effect: 'reads', before_consent: true },
  takesPath: true,
  input: Input,
  inspect: (input, context) => inspectReading(split(input, context).folder, context),
  async run(input, context) {
    const { folder, glob } = split(input, context);
    const place = await locateExisting(folder, context);
    if (!existsSync(place.path) && existsSync(locate(input.path ?? '', context).path)) return textOutcome(NO_FILES);
    return runSearch(place, (searcher) => search(glob, searcher), NO_FILES, context);
  },
});
