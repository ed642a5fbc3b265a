const BRACKETS = /\\.|\[\[\.\.\.[^\]/]*\]\]|\[[^\]/]*\]?/gs;

/** Not so `[user-id]`, whose range runs backwards, nor `[[...slug]]`. */
function isClass(group: string): boolean {
  const ranges = [...group.slice(1, -1).matchAll(/(.)-(.)/gs)];
  return /^\[[^[\]]+\]$/.test(group) && ranges.every(([, from = '', to = '']) => from <= to);
}

function reading(glob: string, orClass: boolean): string {
  return glob.replace(BRACKETS, (group) => {
    if (group.startsWith('\\')) return group;
    const literal = group.replace(/[[\]{},*?\\]/g, '\\$&');
    return orClass && isClass(group) ? `{${literal},${group}}` : literal;
  });
}

/**
 * The ways to take some globs, of which the first that finds a file is meant. Brackets are part of a name, as in
 * `app/[slug]`, and failing that may be a class, as in `*.[ch]`. A name may be in either Unicode form.
 */
export function readingsOf(globs: string[]): string[][] {
  const read = (orClass: boolean): string[] =>
    globs.flatMap((glob) => {
      // What is left out has no finding to go by.
      const spelled = reading(glob, orClass || glob.startsWith('!'));
      return [...new Set([spelled, spelled.normalize('NFC'), spelled.normalize('NFD')])];
    });
  const [literal, either] = [read(false), read(true)];
  return literal.join() === either.join() ? [literal] : [literal, either];
}

export const globFlags = (globs: string[]): string[] => globs.map((glob) => `--glob=${glob}`);
