// Looks up on disk what a line's words name. One line has one allowance of looks, and past it nothing is sure.
import { type Dirent, existsSync, lstatSync } from 'node:fs';
import { opendir } from 'node:fs/promises';
import { isAbsolute, join, resolve } from 'node:path';
import type { ShellFile } from '../../../shared/events/tool.ts';
import { globMatcher } from '../../core/permissions/glob.ts';
import { type Pause, pacer } from '../../files/pace.ts';
import { LONGEST_PATH, realPath } from '../../files/real-path.ts';
import type { ToolContext } from '../tool.ts';
import type { Usage } from './options.ts';
import { UNKNOWN } from './words.ts';

const MOST_ENTRIES = 20_000;
const MOST_RECORDED = 1000;
/** What these lead to depends on the process that asks. */
const PER_PROCESS = /^\/(proc|dev)\//;

type Use = ShellFile['use'];

/** Not `resolve`, which would drop `link/..` before the link is followed. */
export const joined = (folder: string, name: string): string => (isAbsolute(name) ? name : `${folder}/${name}`);

export function kindOf(path: string): 'folder' | 'link' | 'file' | null {
  try {
    const stats = lstatSync(path);
    return stats.isDirectory() ? 'folder' : stats.isSymbolicLink() ? 'link' : 'file';
  } catch {
    return null;
  }
}

export class Disk {
  readonly pause: Pause;
  readonly #context: ToolContext;
  #entriesLeft = MOST_ENTRIES;
  #recordsLeft = MOST_RECORDED;

  constructor(context: ToolContext) {
    this.#context = context;
    this.pause = pacer(context.signal);
  }

  /** False once something was passed over. */
  get isWhole(): boolean {
    return this.#entriesLeft >= 0 && this.#recordsLeft >= 0;
  }

  async *#entries(folder: string): AsyncGenerator<Dirent> {
    if (this.#entriesLeft < 0) return;
    for await (const entry of await opendir(folder, { bufferSize: 1024 }).catch(() => [])) {
      // A name that is not UTF-8 cannot be looked up again.
      if (entry.name.includes('\uFFFD')) this.#recordsLeft = Math.min(this.#recordsLeft, -1);
      if (--this.#entriesLeft < 0) return;
      await this.pause();
      yield entry;
    }
  }

  /** No fewer names than Bash would find, in any version or locale. */
  async matches(glob: string, folder: string): Promise<string[]> {
    if (glob.length > LONGEST_PATH) this.#entriesLeft = -1;
    let found = [''];
    for (const [index, segment] of glob.slice(0, LONGEST_PATH).split('/').entries()) {
      const starts = found.map((start) => (index === 0 ? '' : `${start}/`));
      if (!/[*?]/.test(segment.replace(/\\./gs, ''))) {
        found = starts.map((start) => start + segment.replace(/\\(.)/gs, '$1'));
        await this.pause();
        continue;
      }
      const exactly = globMatcher(segment, false);
      const loosely = globMatcher(
        segment.replace(/\\.|[*?]+/gs, (token) => (token[0] === '\\' ? token : '*')),
        false,
      );
      const fits = (name: string): boolean =>
        (name[0] !== '.' || segment[0] === '.') && (/^[ -~]*$/.test(name) ? exactly : loosely)(name);
      found = [];
      for (const start of starts) {
        if (fits('..')) found.push(`${start}..`);
        for await (const { name } of this.#entries(joined(folder, start))) if (fits(name)) found.push(start + name);
      }
    }
    const there: string[] = [];
    for (const name of found) {
      if (kindOf(joined(folder, name))) there.push(name);
      await this.pause();
    }
    return there;
  }

  /** Nothing, if too many are on record already and no rule is about this one. */
  async locate(name: string, folder: string, use: Use): Promise<ShellFile[]> {
    await this.pause();
    const { inSkill, isGated, guards } = this.#context;
    const given = resolve(folder, name.slice(0, LONGEST_PATH)).replaceAll(UNKNOWN, '*');
    const whole = joined(folder, name);
    const isKnown = !whole.includes(UNKNOWN) && whole.length <= LONGEST_PATH && !PER_PROCESS.test(given);
    const path = isKnown ? realPath(whole) : null;
    if (this.#recordsLeft <= 0) {
      const isWanted =
        this.#recordsLeft > -MOST_RECORDED && [given, path ?? given].some((at) => guards.covers(at, use));
      this.#recordsLeft = Math.min(this.#recordsLeft - Number(isWanted), -1);
      if (!isWanted) return [];
    } else this.#recordsLeft--;
    if (path === null || use === 'change') return [{ use, path, given }];
    return [{ use, path, given, ...(inSkill(path) && { in_skill: true }), ...(isGated(path) && { gated: true }) }];
  }

  /** For a file that may be a folder, which is used to the bottom: itself, and a guarded file that is sure to be used. */
  async descend(file: ShellFile, { depth, follows }: Usage): Promise<ShellFile[]> {
    const { path, given, use } = file;
    const { guards } = this.#context;
    if (!depth || path === null || !existsSync(`${path}/`)) return [file];
    const isGuarded = [path, given].some((folder) => guards.reachInto(folder, use));
    const unchecked = { ...file, unchecked: true };
    if (depth === 'history') return [isGuarded ? unchecked : file];
    if (!isGuarded && !follows) return [file];
    let hasLink = false;
    const folders = [''];
    for (const folder of folders) {
      for await (const entry of this.#entries(join(path, folder))) {
        const name = join(folder, entry.name);
        if (isGuarded && [path, given].some((top) => guards.covers(join(top, name), use))) {
          return [unchecked, ...(depth === 'all' ? await this.locate(name, given, use) : [])];
        }
        hasLink ||= entry.isSymbolicLink();
        if (entry.isDirectory()) folders.push(name);
      }
    }
    return [follows && hasLink ? unchecked : file];
  }
}
