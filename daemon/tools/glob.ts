import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod/mini';
import { inspectReading, locate } from './locate.ts';
import { fileNames, runSearch } from './ripgrep.ts';
import { defineTool, NonEmpty, textOutcome } from './tool.ts';

const Input = z.object({ pattern: NonEmpty, path: z.optional(z.string()) });
const NO_FILES = 'No files found.';

/** A pattern's leading folders, as in `../lib/*.ts` or `/etc/*`, say where it searches, so they are what is judged. */
function split({ pattern, path = '' }: z.infer<typeof Input>): { folder: string; glob: string } {
  const leading = /^[^*?[{\\!]*\//.exec(pattern)?.[0];
  if (!leading) return { folder: path, glob: pattern };
  const folder = /^~?\//.test(leading) ? leading : join(path, leading);
  return { folder, glob: `/${pattern.slice(leading.length) || '*'}` };
}

export const glob = defineTool({
  name: 'Glob',
  description:
    'Lists the files under path that match a glob such as src/**/*.ts, newest first. One with no / matches at any depth.',
  traits: { effect: 'reads', before_consent: true },
  takesPath: true,
  input: Input,
  inspect: (input, context) => inspectReading(split(input).folder, context),
  async run(input, context) {
    const { folder, glob } = split(input);
    const place = locate(folder, context);
    if (!existsSync(place.path) && existsSync(locate(input.path ?? '', context).path)) return textOutcome(NO_FILES);
    const flags = ['--files', '--no-ignore', '--sortr=modified', `--glob=${glob}`];
    return runSearch({ place, flags, format: fileNames, whenEmpty: NO_FILES }, context);
  },
});
