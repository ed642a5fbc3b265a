import type { Stats } from 'node:fs';
import { caveatsOf } from './caveats.ts';
import { readSkill } from './parse/definition.ts';
import { SkillFault } from './parse/fault.ts';
import { isGiven } from './parse/yaml.ts';
import { isSame, type Stamp, stampOf } from './survey.ts';

/** What a scan needs to know of a skill. The body is read only when the skill runs. */
export type Summary = {
  description: string;
  alias: string | null;
  modelInvocable: boolean;
  userInvocable: boolean;
  hasHooks: boolean;
  /** What it has that keeps it out of a stack. */
  alone: '"context: fork"' | 'steps' | null;
  /** The variables that hold its secrets. */
  secrets: string[];
  /** The file, line and cause, where the skill is broken. */
  broken: string | null;
  caveats: string[];
  /** About its encoding. */
  cautions: string[];
};

type Cached = { stamp: Stamp; summary: Summary };

const CACHE_CHARACTERS = 16_000_000;
const ENTRY_OVERHEAD = 400;

const cache = new Map<string, Cached>();
let cachedCharacters = 0;

function readSummary(path: string): Summary {
  const read = readSkill(path);
  if (read instanceof SkillFault) {
    const closed = { modelInvocable: false, userInvocable: false, hasHooks: false, alone: null, secrets: [] };
    return { description: '', alias: null, ...closed, broken: read.describe(path), caveats: [], cautions: [] };
  }
  const { description, name, modelInvocable, userInvocable, fork, flow } = read.definition;
  const caveats = caveatsOf(read.definition).map(({ message }) => message);
  return {
    description,
    alias: name?.normalize() ?? null,
    modelInvocable,
    userInvocable,
    hasHooks: isGiven(read.definition.fields, 'hooks'),
    alone: fork ? '"context: fork"' : flow?.steps ? 'steps' : null,
    secrets: flow?.secrets?.map(({ env }) => env) ?? [],
    broken: null,
    caveats,
    cautions: read.cautions,
  };
}

function remember(path: string, cached: Cached, characters: number): void {
  if (cachedCharacters > CACHE_CHARACTERS) {
    cache.clear();
    cachedCharacters = 0;
  }
  cachedCharacters += characters + ENTRY_OVERHEAD;
  cache.set(path, cached);
}

/** Reads the file only if `stats` show that it has changed. */
export function summaryOf(path: string, stats: Stats): Summary {
  const cached = cache.get(path);
  if (cached && isSame(cached.stamp, stats)) return cached.summary;
  const stamp = stampOf(stats);
  // A copy, since a string that was cut from a file keeps the whole file in memory.
  const json = JSON.stringify(readSummary(path));
  const summary: Summary = JSON.parse(json);
  if (stamp) remember(path, { stamp, summary }, json.length);
  return summary;
}
