import { globMatcher } from './glob.ts';

export type Places = { cwd: string; home: string };

export type GuardPlaces = Places & { everyRoad: boolean };

/** A glob, and the folder that it starts from. */
type Anchored = { base: string; glob: string };

const CACHED_GLOBS = 500;
/** A search judges every file that it finds, so compiling each time would cost more than the search. */
const compiled = new Map<string, (path: string) => boolean>();

/** `path` as seen from `folder`: empty for the folder itself, null for a path outside it. */
export function pathWithin(folder: string, path: string): string | null {
  const prefix = folder.endsWith('/') ? folder : `${folder}/`;
  return `${path}/`.startsWith(prefix) ? path.slice(prefix.length) : null;
}

/** The narrow reading, for allow rules: `src/*` stops at one level, while `src` takes all that is below it. */
export function grantsPath(pattern: string, path: string, places: Places): boolean {
  const { base, glob } = anchor(pattern, places);
  const endsInWildcard = /(?<!\\)[*?][^/]*$/.test(glob);
  return matches({ base, glob }, path, false) || (!endsInWildcard && matches({ base, glob: below(glob) }, path, false));
}

/**
 * The wide reading, for deny and ask rules. Letter case is ignored, as macOS ignores it; `/etc` is also taken as an
 * absolute path; and a name with no folder is guarded outside the session's directory too.
 */
export function guardsPath(pattern: string, path: string, places: GuardPlaces): boolean {
  return guardReadings(pattern, path, places).some(({ base, glob }) =>
    [glob, below(glob)].some((glob) => matches({ base: base.toLowerCase(), glob }, path.toLowerCase(), true)),
  );
}

const fixedPart = ({ base, glob }: Anchored): string =>
  `${base}/${glob.replace(/[^/]*[\\*?[{].*/s, '')}`.replace(/\/+/g, '/').replace(/(?<=.)\/$/, '');

/** The paths that a deny pattern names, or below which its wildcards begin. */
export const guardedPlaces = (pattern: string, places: GuardPlaces): string[] =>
  guardReadings(pattern, places.cwd, places).map(fixedPart);

/** Whether a deny or ask pattern could match something in this folder, going by what precedes its first wildcard. */
export function guardsWithin(pattern: string, folder: string, places: GuardPlaces): boolean {
  return guardReadings(pattern, folder, places).some((reading) => {
    const [one, other] = [fixedPart(reading).toLowerCase(), folder.toLowerCase()];
    return pathWithin(one, other) !== null || pathWithin(other, one) !== null;
  });
}

/** `./.env`, `secrets/**` and `./secrets/`: a single name, from the session's directory. */
const ONE_NAME = /^(\.\/)?(?!(\.\.?|~)(\/|$))[^/]+(\/(\*\*)?)?$/;

function guardReadings(pattern: string, path: string, places: GuardPlaces): Anchored[] {
  const { base, glob } = anchor(pattern, places);
  const isFloating = base === places.cwd && glob.startsWith('**/');
  const fromRoot = /^\/[^/]/.test(pattern) || (isFloating && pathWithin(places.cwd, path) === null);
  const atAnyDepth = places.everyRoad && !isFloating && ONE_NAME.test(pattern);
  return [{ base, glob: atAnyDepth ? `**/${glob}` : glob }, ...(fromRoot ? [{ base: '/', glob }] : [])];
}

const below = (glob: string): string => (glob === '' ? '**' : `${glob}/**`);

function anchor(pattern: string, { cwd, home }: Places): Anchored {
  if (pattern.startsWith('//')) return descend('/', pattern);
  if (pattern === '~' || pattern.startsWith('~/')) return descend(home, pattern.slice(1));
  // As in .gitignore, a name with no folder before it is found at any depth.
  const isBareName = /^[^/]+\/?$/.test(pattern) && !/^\.\.?\/?$/.test(pattern);
  return descend(cwd, isBareName ? `**/${pattern}` : pattern);
}

function descend(folder: string, pattern: string): Anchored {
  let base = folder;
  const segments: string[] = [];
  for (const segment of pattern.split('/')) {
    if (segment !== '..') segments.push(...(segment === '' || segment === '.' ? [] : [segment]));
    else if (segments.pop() === undefined) base = base.replace(/\/[^/]*$/, '') || '/';
  }
  return { base, glob: segments.join('/') };
}

function matches({ base, glob }: Anchored, path: string, anyCase: boolean): boolean {
  const relative = pathWithin(base, path);
  if (relative === null) return false;
  if (relative === '' || glob === '') return relative === glob || glob === '**';
  const key = `${anyCase}:${glob}`;
  const matcher = compiled.get(key) ?? globMatcher(glob, anyCase);
  if (compiled.size >= CACHED_GLOBS) compiled.clear();
  compiled.set(key, matcher);
  return matcher(relative);
}
