// How what a case wants is matched with what was found.
import { messageOf } from '../../shared/errors.ts';
import { unbundled } from '../../shared/installation.ts';
import { isObject } from '../../shared/json.ts';

/** RE2 takes linear time. With JavaScript's own, a case could hang the command past Ctrl-C. */
function regexIn(text: string): import('re2js').RE2JS | null {
  const [, source, flags] = /^\/(.+)\/([ims]*)$/s.exec(text) ?? [];
  if (!source) return null;
  const { RE2JS }: typeof import('re2js') = unbundled()('re2js');
  return RE2JS.compile(flags ? `(?${flags})${source}` : source);
}

export function patternProblem(text: string): string | null {
  try {
    regexIn(text);
    return null;
  } catch (error) {
    return `${messageOf(error)}. Between slashes goes an RE2 expression, which has no look-around.`;
  }
}

/** Text is matched as a part or as `/regex/`, a map by the keys that it has, and null by what is not there. */
export function matches(wanted: unknown, found: unknown): boolean {
  if (wanted === null || found === null || found === undefined) return wanted === (found ?? null);
  if (typeof wanted === 'string') {
    const text = isObject(found) ? JSON.stringify(found) : String(found);
    return text.includes(wanted) || (regexIn(wanted)?.matcher(text).find() ?? false);
  }
  if (!isObject(wanted)) return !isObject(found) && String(wanted) === String(found);
  if (!isObject(found) || (Array.isArray(wanted) && wanted.length !== found.length)) return false;
  return Object.entries(wanted).every(([key, value]) => matches(value, Object.hasOwn(found, key) ? found[key] : null));
}
