import { once } from 'node:events';
import { statSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import type { Readable } from 'node:stream';
import type { ToolOutcome } from '../../shared/events/tool.ts';
import { REPLACED_NOTE } from '../../shared/text.ts';
import { Capture, OVERFLOW_NOTE, shownText } from '../files/capture.ts';
import { regularFileSize } from '../files/sample.ts';
import { withNote } from '../files/show-file.ts';
import { isInside, type Located } from './locate.ts';
import type { Supervision } from './process/supervise.ts';
import type { ToolContext } from './tool.ts';

const TIMEOUT_MS = 120_000;
const COMPLAINT_LENGTH = 2000;
/** Links are not followed. A name with a line break is skipped, as it could pass for another file in the output. */
const COMMON_FLAGS = ['--no-config', '--no-messages', '--hidden', '--glob=!.git', '--glob=!*\n*'];

export type Search = {
  place: Located;
  flags: string[];
  /** Turns ripgrep's lines into the result's. `show` gives a file's name for the model, or null if it is denied. */
  format(lines: AsyncIterable<string>, show: (file: string) => string | null): AsyncIterable<string>;
  whenEmpty: string;
};

async function* linesOf(output: Readable): AsyncGenerator<string> {
  let rest = '';
  for await (const piece of output.setEncoding('utf8')) {
    const lines = (rest + piece).split('\n');
    rest = lines.pop() ?? '';
    yield* lines;
  }
}

/** Files inside the session's directory are named from there. One file's lines come together, so it is judged once. */
function namer({ given, path }: Located, isFolder: boolean, context: ToolContext): (file: string) => string | null {
  let last: { file: string; name: string | null } | undefined;
  return (file) => {
    if (last?.file === file) return last.name;
    const [asGiven, real] = isFolder ? [join(given, file), join(path, file)] : [given, path];
    const denied = context.isDenied(real) || (asGiven !== real && context.isDenied(asGiven));
    last = { file, name: denied ? null : isInside(asGiven, context.cwd) ? relative(context.cwd, asGiven) : asGiven };
    return last.name;
  };
}

async function collect(
  search: Search,
  rgPath: string,
  call: Supervision,
  capture: Capture,
  context: ToolContext,
): Promise<void> {
  const { path } = search.place;
  const isFolder = statSync(path).isDirectory();
  if (!isFolder) regularFileSize(path);
  const args = [...search.flags, ...COMMON_FLAGS, '--', isFolder ? '.' : `./${basename(path)}`];
  // The home holds git's global list of ignored files.
  const ripgrep = call.start(rgPath, args, { cwd: isFolder ? path : dirname(path), env: { HOME: context.userHome } });
  let complaint = '';
  ripgrep.stderr.on('data', (piece: Buffer) => {
    complaint = (complaint + piece).slice(0, COMPLAINT_LENGTH);
  });
  const read = async (): Promise<void> => {
    for await (const line of search.format(linesOf(ripgrep.stdout), namer(search.place, isFolder, context))) {
      capture.write(Buffer.from(`${line}\n`));
      if (capture.overflowed) return call.stop(OVERFLOW_NOTE);
    }
    // Where the tool wanted only the first lines, the rest of the search is of no use.
    if (!ripgrep.stdout.readableEnded) ripgrep.kill();
  };
  const [[status]] = await Promise.all([once(ripgrep, 'close'), read()]);
  // Status 2 with no complaint is a file that could not be opened, which spoils no other.
  if (status === 2 && complaint && !complaint.includes('No files were searched')) throw new Error(complaint.trim());
}

export async function runSearch(search: Search, context: ToolContext): Promise<ToolOutcome> {
  const [{ rgPath }, { supervise }] = await Promise.all([import('@vscode/ripgrep'), import('./process/supervise.ts')]);
  return Capture.during(context, async (capture) => {
    const ending = await supervise(context, TIMEOUT_MS, (call) => collect(search, rgPath, call, capture, context));
    const { text, ...kept } = await capture.finish();
    if ('stopped' in ending) return { ...shownText({ ...kept, text: withNote(text, ending.stopped) }), error: true };
    const found = !kept.spill && text.includes('\uFFFD') ? withNote(text, `[${REPLACED_NOTE}]`) : text;
    return { ...shownText({ ...kept, text: found || search.whenEmpty }), error: false };
  });
}

/** The format of a search whose lines are file names. */
export async function* fileNames(
  lines: AsyncIterable<string>,
  show: (file: string) => string | null,
): AsyncGenerator<string> {
  for await (const line of lines) {
    const name = show(line);
    if (name !== null) yield name;
  }
}
