import type { Stats } from 'node:fs';
import { caveatsOf } from './caveats.ts';
import { readSkill } from './parse/definition.ts';
import { SkillFault } from './parse/fault.ts';

/** What a scan needs to know of a skill. The body is read only when the skill runs. */
export type Summary = {
  description: string;
  alias: string | null;
  modelInvocable: boolean;
  userInvocable: boolean;
  fork: boolean;
  /** The file, line and cause, where the skill is broken. */
  broken: string | null;
  caveats: string[];
  /** About its encoding. */
  cautions: string[];
};

type Cached = Pick<Stats, 'ino' | 'size' | 'mtimeMs' | 'ctimeMs'> & { summary: Summary };

const CACHE_CHARACTERS = 16_000_000;
const ENTRY_OVERHEAD = 400;

const cache = new Map<string, Cached>();
let cachedCharacters = 0;

function readSummary(path: string): Summary {
  const read = readSkill(path);
  if (read instanceof SkillFault) {
    const closed = { modelInvocable: false, userInvocable: false, fork: false };
    return { description: '', alias: null, ...closed, broken: read.describe(path), caveats: [], cautions: [] };
  }
  const { description, name, modelInvocable, userInvocable, fork } = read.definition;
  const caveats = caveatsOf(read.definition).map(({ message }) => message);
  return {
    description,
    alias: name?.normalize() ?? null,
    modelInvocable,
    userInvocable,
    fork,
    broken: null,
    caveats,
    cautions: read.cautions,
  };
}

/** A second edit within one tick of the file system's clock leaves the same times, so a fresh file is not cached. */
function hasSettled({ ctimeMs }: Stats): boolean {
  const tick = ctimeMs % 1000 === 0 ? 2000 : 20;
  return Date.now() - ctimeMs > tick;
}

function remember(path: string, { ino, size, mtimeMs, ctimeMs }: Stats, summary: Summary): void {
  const json = JSON.stringify(summary);
  if (cachedCharacters > CACHE_CHARACTERS) {
    cache.clear();
    cachedCharacters = 0;
  }
  cachedCharacters += json.length + ENTRY_OVERHEAD;
  // A copy, since a string that was cut from a file keeps the whole file in memory.
  cache.set(path, { ino, size, mtimeMs, ctimeMs, summary: JSON.parse(json) });
}

const isUnchanged = (cached: Cached, now: Stats): boolean =>
  cached.ctimeMs === now.ctimeMs &&
  cached.mtimeMs === now.mtimeMs &&
  cached.size === now.size &&
  cached.ino === now.ino;

/** Reads the file only if `stats` show that it has changed. */
export function summaryOf(path: string, stats: Stats): Summary {
  const cached = cache.get(path);
  if (cached && isUnchanged(cached, stats)) return cached.summary;
  const settled = hasSettled(stats);
  const summary = readSummary(path);
  if (settled) remember(path, stats, summary);
  return summary;
}
