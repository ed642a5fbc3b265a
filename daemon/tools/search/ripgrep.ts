import { once } from 'node:events';
import { statSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import type { Readable } from 'node:stream';
import type { ToolOutcome } from '../../../shared/events/tool.ts';
import { REPLACED_NOTE } from '../../../shared/text.ts';
import { Capture, OVERFLOW_NOTE, shownText } from '../../files/capture.ts';
import { type Pause, pacer } from '../../files/pace.ts';
import { isInside, realPath } from '../../files/real-path.ts';
import { regularFileSize } from '../../files/sample.ts';
import { withNote } from '../../files/show-file.ts';
import type { Located } from '../locate.ts';
import type { Supervision } from '../process/supervise.ts';
import type { ToolContext } from '../tool.ts';

const TIMEOUT_MS = 120_000;
const COMPLAINT_LENGTH = 2000;
/** Links are not followed. A name with a line break is skipped, as it could pass for another file in the output. */
const COMMON_FLAGS = ['--no-config', '--no-messages', '--hidden', '--glob=!.git', '--glob=!*\n*'];

/** One search, which may run ripgrep several times. Files are named as `./name`, from `folder`. */
export type Searcher = {
  folder: string;
  /** False if one file in it is searched. */
  isFolder: boolean;
  /** An empty folder that goes with the call. */
  scratch: string;
  lines(flags: string[], folder?: string): AsyncIterable<string>;
  /** A file's name for the model, or null if it is denied. */
  show(file: string, isLink?: boolean): string | null;
  pause: Pause;
};

async function* linesOf(output: Readable, pause: Pause): AsyncGenerator<string> {
  let rest = '';
  for await (const piece of output.setEncoding('utf8')) {
    const lines = (rest + piece).split('\n');
    rest = lines.pop() ?? '';
    for (const line of lines) {
      yield line;
      await pause();
    }
  }
}

/** Files inside the session's directory are named from there. One file's lines come together, so it is judged once. */
function namer({ given, path }: Located, isFolder: boolean, context: ToolContext): Searcher['show'] {
  let last: { file: string; name: string | null } | undefined;
  return (file, isLink) => {
    if (last?.file === file) return last.name;
    const [asGiven, real] = isFolder ? [join(given, file), join(path, file)] : [given, path];
    const denied = [...new Set([real, asGiven, isLink ? realPath(real) : real])].some(context.isDenied);
    last = { file, name: denied ? null : isInside(asGiven, context.cwd) ? relative(context.cwd, asGiven) : asGiven };
    return last.name;
  };
}

function searcherFor(place: Located, rgPath: string, call: Supervision, context: ToolContext): Searcher {
  const { path } = place;
  const isFolder = statSync(path).isDirectory();
  if (!isFolder) regularFileSize(path);
  const folder = isFolder ? path : dirname(path);
  const pause = pacer(call.over);

  async function* lines(flags: string[], cwd = folder): AsyncGenerator<string> {
    const args = [...flags, ...COMMON_FLAGS, '--', isFolder ? '.' : `./${basename(path)}`];
    // The home holds git's global list of ignored files.
    const ripgrep = call.start(rgPath, args, { cwd, env: { HOME: context.userHome } });
    const closed = once(ripgrep, 'close').catch(() => []);
    let complaint = '';
    ripgrep.stderr.on('data', (piece: Buffer) => {
      complaint = (complaint + piece).slice(0, COMPLAINT_LENGTH);
    });
    try {
      yield* linesOf(ripgrep.stdout, pause);
    } finally {
      // Where the tool wanted only the first lines, the rest of the search is of no use.
      if (!ripgrep.stdout.readableEnded) ripgrep.kill();
    }
    const [status] = await closed;
    // Status 2 with no complaint is a file that could not be opened, which spoils no other.
    if (status === 2 && complaint && !complaint.includes('No files were searched')) throw new Error(complaint.trim());
  }
  return { folder, isFolder, scratch: call.folder, lines, show: namer(place, isFolder, context), pause };
}

/** `search` gives the lines of the result. */
export async function runSearch(
  place: Located,
  search: (searcher: Searcher) => AsyncIterable<string>,
  whenEmpty: string,
  context: ToolContext,
): Promise<ToolOutcome> {
  const [{ rgPath }, { supervise }] = await Promise.all([import('@vscode/ripgrep'), import('../process/supervise.ts')]);
  return Capture.during(context, async (capture) => {
    const ending = await supervise(context, TIMEOUT_MS, async (call) => {
      for await (const line of search(searcherFor(place, rgPath, call, context))) {
        capture.write(Buffer.from(`${line}\n`));
        if (capture.overflowed) return call.stop(OVERFLOW_NOTE);
      }
    });
    const { text, ...kept } = await capture.finish();
    if ('stopped' in ending) return { ...shownText({ ...kept, text: withNote(text, ending.stopped) }), error: true };
    const found = !kept.spill && text.includes('\uFFFD') ? withNote(text, `[${REPLACED_NOTE}]`) : text;
    return { ...shownText({ ...kept, text: found || whenEmpty }), error: false };
  });
}

export async function listFiles(lines: AsyncIterable<string>): Promise<Set<string>> {
  const files = new Set<string>();
  for await (const file of lines) files.add(file);
  return files;
}
